"""Builds reachable.cu at the first import, for the GPU that this PyTorch uses."""

# mypy: disable-error-code="import"

from pathlib import Path

import torch
from torch.utils import cpp_extension

HERE = Path(__file__).resolve().parent
HIPTHREADS = HERE.parent.parent


def load(name: str) -> None:
    """Compiles a .cu file of this folder, and registers its operators."""
    # PyTorch declares the function for its current stream only with USE_CUDA.
    # The headers are not in extra_include_paths, where ROCm's PyTorch would
    # translate them from CUDA.
    flags = ["-O3", "-DUSE_CUDA", f"-I{HIPTHREADS}/include"]
    if torch.version.hip is None:
        flags += ["--extended-lambda", f"-I{HIPTHREADS}/src/backend/nvidia/include"]
    source = str(HERE / f"{name}.cu")
    cpp_extension.load(name, [source], extra_cuda_cflags=flags, is_python_module=False)


def describe_result(
    row_starts: torch.Tensor, columns: torch.Tensor, seeds: torch.Tensor
) -> torch.Tensor:
    """Tells torch.compile the shape and type of the result."""
    return row_starts.new_empty(row_starts.shape[0] - 1, dtype=torch.int32)


load("reachable")
torch.library.register_fake("graph_search::reachable", describe_result)
reachable = torch.ops.graph_search.reachable
