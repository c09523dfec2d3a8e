// The baseline of time_reachable.py: the same search as one hand-written kernel, with a barrier for each
// level.
#include <hip/hip_runtime.h>

#include <hip/hip_cooperative_groups.h>
#include <torch/csrc/stable/library.h>
#include <torch/csrc/stable/ops.h>
#include <torch/csrc/stable/tensor.h>

namespace {

using torch::headeronly::ScalarType;
using torch::stable::Tensor;

constexpr int block_size = 1024;

struct search {
    const std::int64_t* starts;
    const std::int64_t* targets;
    const std::int64_t* seeds;
    std::int64_t seed_count;
    int* reached;
    int* queue_size;
    int* queue;
};

__global__ void __launch_bounds__(block_size) search_by_levels(search all) {
    const auto lane = static_cast<int>(blockIdx.x * block_size + threadIdx.x);
    const auto lanes = static_cast<int>(gridDim.x * block_size);
    const auto meet = [] { gridDim.x == 1 ? __syncthreads() : cooperative_groups::this_grid().sync(); };
    const auto reach = [&](std::int64_t vertex) {
        if (atomicExch(&all.reached[vertex], 1) == 0)
            all.queue[atomicAdd(all.queue_size, 1)] = static_cast<int>(vertex);
    };

    if (lane == 0) *all.queue_size = 0;
    meet();
    for (int index = lane; index < all.seed_count; index += lanes) reach(all.seeds[index]);
    for (int done = 0;;) {
        meet();
        const int level_end = *all.queue_size;
        if (level_end == done) return;
        meet();
        for (int index = done + lane; index < level_end; index += lanes) {
            const int from = all.queue[index];
            const std::int64_t last = all.starts[from + 1];
            for (std::int64_t link = all.starts[from]; link < last; ++link) reach(all.targets[link]);
        }
        done = level_end;
    }
}

/// It trusts its arguments. All `blocks` must fit on the GPU at once.
Tensor reachable(const Tensor& row_starts, const Tensor& columns, const Tensor& seeds, std::int64_t blocks) {
    const std::int64_t vertices = row_starts.numel() - 1;
    Tensor result = torch::stable::new_zeros(row_starts, {vertices}, ScalarType::Int);
    const Tensor workspace = torch::stable::new_empty(row_starts, {vertices + 1}, ScalarType::Int);
    search all{row_starts.const_data_ptr<std::int64_t>(),
               columns.const_data_ptr<std::int64_t>(),
               seeds.const_data_ptr<std::int64_t>(),
               seeds.numel(),
               result.mutable_data_ptr<int>(),
               workspace.mutable_data_ptr<int>(),
               workspace.mutable_data_ptr<int>() + 1};

    void* handle = nullptr;
    TORCH_ERROR_CODE_CHECK(aoti_torch_get_current_cuda_stream(row_starts.get_device_index(), &handle));
    const auto stream = static_cast<hipStream_t>(handle);
    const auto* const kernel = reinterpret_cast<const void*>(search_by_levels);
    const dim3 grid(static_cast<unsigned>(blocks));
    void* arguments[] = {&all};
    const hipError_t code =
        blocks == 1 ? hipLaunchKernel(kernel, grid, dim3(block_size), arguments, 0, stream)
                    : hipLaunchCooperativeKernel(kernel, grid, dim3(block_size), arguments, 0, stream);
    STD_TORCH_CHECK(code == hipSuccess, hipGetErrorString(code));
    return result;
}

}  // namespace

STABLE_TORCH_LIBRARY(plain_kernel, library) {
    library.def("reachable(Tensor row_starts, Tensor columns, Tensor seeds, int blocks) -> Tensor");
}

STABLE_TORCH_LIBRARY_IMPL(plain_kernel, CUDA, library) { library.impl("reachable", TORCH_BOX(&reachable)); }
