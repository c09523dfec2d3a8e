#pragma once

#include <cub/cub.cuh>
#include <cuda/atomic>
#include <cuda/std/chrono>
#include <cuda/std/functional>
#include <cuda/std/utility>
