#pragma once

#include <thrust/device_ptr.h>
#include <cub/cub.cuh>
#include <cuda/atomic>
#include <cuda/std/chrono>
#include <cuda/std/functional>
#include <cuda/std/utility>
