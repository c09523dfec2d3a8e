// clang-format off
#include "cccl.h"
#include "beside_cccl.h"
