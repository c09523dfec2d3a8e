// clang-format off
#include <hip/coordination>
#include <hip/future>
#include <hip/shared_mutex>
#include <hip/thread>
#include "cccl.h"
#include "beside_cccl.h"
