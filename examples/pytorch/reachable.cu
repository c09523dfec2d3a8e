// A PyTorch operator that runs a worklist: it marks the vertices of a graph that some seeds lead to.
//
// It uses only PyTorch's stable interface, which is the same for CUDA and for ROCm. It links no archive.
#include <hip/parallel>

#include <torch/csrc/stable/accelerator.h>
#include <torch/csrc/stable/library.h>
#include <torch/csrc/stable/ops.h>
#include <torch/csrc/stable/tensor.h>

namespace {

using torch::headeronly::ScalarType;
using torch::stable::Tensor;
using vertex = std::int64_t;

/// ROCm's PyTorch has this function under the same name.
hipStream_t current_stream(int device) {
    void* stream = nullptr;
    TORCH_ERROR_CODE_CHECK(aoti_torch_get_current_cuda_stream(device, &stream));
    return static_cast<hipStream_t>(stream);
}

const std::int64_t* indices_in(const Tensor& tensor, const char* name, int device) {
    STD_TORCH_CHECK(tensor.scalar_type() == ScalarType::Long && tensor.dim() == 1 && tensor.is_contiguous(),
                    name, " must be a contiguous vector of int64");
    STD_TORCH_CHECK(tensor.is_cuda() && tensor.get_device_index() == device,
                    "all three tensors must be on one GPU, but ", name, " is not");
    return tensor.const_data_ptr<std::int64_t>();
}

/// The links of vertex `v` lead to `columns[row_starts[v]]` and on, up to the start of the next row.
Tensor reachable(const Tensor& row_starts, const Tensor& columns, const Tensor& seeds) {
    const int device = row_starts.get_device_index();
    const std::int64_t* const starts = indices_in(row_starts, "row_starts", device);
    const vertex* const targets = indices_in(columns, "columns", device);
    const vertex* const first_seed = indices_in(seeds, "seeds", device);
    const std::int64_t vertices = row_starts.numel() - 1;
    const std::int64_t links = columns.numel();
    STD_TORCH_CHECK(vertices >= 0, "row_starts must have one entry more than there are vertices");

    const torch::stable::accelerator::DeviceGuard guard(device);
    Tensor result = torch::stable::new_zeros(row_starts, {vertices}, ScalarType::Int);
    int* const reached = result.mutable_data_ptr<int>();

    // Each vertex is added at most once. The workspace may be released while the kernel runs, because PyTorch
    // hands it out again only to later work on the same stream.
    const std::size_t bytes = hip::workspace_size<vertex>(static_cast<std::size_t>(vertices));
    const Tensor workspace =
        torch::stable::new_empty(row_starts, {static_cast<std::int64_t>(bytes)}, ScalarType::Byte);
    const auto place = hip::on(current_stream(device)).workspace(workspace.mutable_data_ptr(), bytes);

    const auto visit = [=] __device__(vertex from, hip::feeder<vertex> & more) {
        CUDA_KERNEL_ASSERT(0 <= from && from < vertices);
        const std::int64_t first = starts[from];
        const std::int64_t last = starts[from + 1];
        CUDA_KERNEL_ASSERT(0 <= first && last <= links);
        atomicExch(&reached[from], 1);  // Only a seed is not marked yet.
        for (std::int64_t link = first; link < last; ++link) {
            const vertex to = targets[link];
            CUDA_KERNEL_ASSERT(0 <= to && to < vertices);
            if (atomicExch(&reached[to], 1) == 0) more.add(to);
        }
    };
    hip::parallel_for_each(place, first_seed, first_seed + seeds.numel(), visit);
    return result;
}

}  // namespace

STABLE_TORCH_LIBRARY(graph_search, library) {
    library.def("reachable(Tensor row_starts, Tensor columns, Tensor seeds) -> Tensor");
}

// ROCm's PyTorch calls its GPUs CUDA devices too.
STABLE_TORCH_LIBRARY_IMPL(graph_search, CUDA, library) { library.impl("reachable", TORCH_BOX(&reachable)); }
