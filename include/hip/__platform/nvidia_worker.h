// With this header code on NVIDIA finds that it runs on a worker. It also has the block's barriers for a
// thread of any width.
#pragma once

#include <cuda_runtime.h>
#include <hip/__platform/types.h>

#ifdef __CUDACC__
namespace hipthreads::detail::platform {

__device__ inline u32 start_of_shared_memory() {
    u32 start = 0;
#if __CUDA_ARCH__ >= 800
    // The system's own kilobyte comes first.
    asm("mov.u32 %0, %%reserved_smem_offset_cap;" : "=r"(start));
#endif
    return start;
}

__device__ inline u32 total_shared_size() {
    u32 total;
    asm("mov.u32 %0, %%total_smem_size;" : "=r"(total));
    return total;
}

__device__ inline u32 dynamic_shared_size() {
    u32 size;
    asm("mov.u32 %0, %%dynamic_smem_size;" : "=r"(size));
    return size;
}

/// The block is not found by blockIdx, which the compiler takes for a constant.
__device__ inline worker_block& own_worker_block() {
    return *static_cast<worker_block*>(
        __cvta_shared_to_generic(start_of_shared_memory() + total_shared_size() - worker_block_room));
}

/// The platform_word of a worker that is up.
inline constexpr u64 worker_mark = 0x6869'7074'6872'6473;

/// The workers are laid out along z. With that, ordinary kernels rule themselves out by their shape.
__device__ inline bool is_worker() {
    return gridDim.z != 1 && dynamic_shared_size() == scheduler_shared_size &&
           own_worker_block().platform_word == worker_mark;
}

__device__ inline u32 own_fibers() { return static_cast<u32>(own_worker_block().fibers); }

/// All of a thread's fibers call this. It returns those for which `predicate` holds.
__device__ inline u32 sync_and_vote(int predicate) {
    __syncwarp(own_fibers());
    return __ballot_sync(own_fibers(), predicate);
}

}  // namespace hipthreads::detail::platform

// The hardware's barrier waits for all 32 lanes of a worker, and so for ever in a narrower thread. Only code
// that is built with rdc can run in a thread. The names are global, for callers that qualify them.
#ifdef __CUDACC_RDC__
__device__ __forceinline__ void hipthreads_syncthreads() {
    using namespace hipthreads::detail::platform;
    is_worker() ? __syncwarp(own_fibers()) : __syncthreads();
}
__device__ __forceinline__ int hipthreads_syncthreads_count(int predicate) {
    using namespace hipthreads::detail::platform;
    return is_worker() ? __popc(sync_and_vote(predicate)) : __syncthreads_count(predicate);
}
__device__ __forceinline__ int hipthreads_syncthreads_and(int predicate) {
    using namespace hipthreads::detail::platform;
    return is_worker() ? sync_and_vote(predicate) == own_fibers() : __syncthreads_and(predicate);
}
__device__ __forceinline__ int hipthreads_syncthreads_or(int predicate) {
    using namespace hipthreads::detail::platform;
    return is_worker() ? sync_and_vote(predicate) != 0 : __syncthreads_or(predicate);
}

#define __syncthreads() hipthreads_syncthreads()
#define __syncthreads_count(...) hipthreads_syncthreads_count(__VA_ARGS__)
#define __syncthreads_and(...) hipthreads_syncthreads_and(__VA_ARGS__)
#define __syncthreads_or(...) hipthreads_syncthreads_or(__VA_ARGS__)
#endif
#endif
