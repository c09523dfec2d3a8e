# mypy: disable-error-code="import,misc"

from pathlib import Path

from spack.package import conflicts, depends_on, requires, version
from spack_repo.builtin.build_systems.cmake import CMakePackage
from spack_repo.builtin.build_systems.cuda import CudaPackage
from spack_repo.builtin.build_systems.rocm import ROCmPackage


class Hipthreads(CMakePackage, CudaPackage, ROCmPackage):
    """C++ threads, locks and algorithms inside HIP kernels.

    With neither +rocm nor +cuda, this builds the CPU back end.
    """

    # Spack clones the repository that this recipe is in.
    git = Path(__file__).resolve().parents[5].as_uri()

    version("main", branch="main")

    depends_on("cxx", type="build")
    depends_on("cmake@3.25:", type="build")
    depends_on("hip@7:", when="+rocm")
    depends_on("rocprim", when="+rocm")
    depends_on("cuda@13:", when="+cuda")
    depends_on("boost@1.74: +context +shared", when="~cuda ~rocm")

    requires("platform=linux")
    conflicts("+cuda +rocm", msg="An installed tree holds one back end.")
    conflicts("cuda_arch=none", when="+cuda", msg="Name your GPUs in cuda_arch.")

    def cmake_args(self) -> list[str]:
        spec = self.spec
        options: dict[str, object] = {
            "HIPTHREADS_BACKEND": "cpu",
            "HIPTHREADS_BUILD_TESTS": False,
            "HIPTHREADS_BUILD_EXAMPLES": False,
            "HIPTHREADS_BUILD_BENCHMARKS": False,
            "HIPTHREADS_WARNINGS_AS_ERRORS": False,
        }
        if spec.satisfies("+rocm"):
            options["HIPTHREADS_BACKEND"] = "amd"
            options["CMAKE_HIP_ARCHITECTURES"] = spec.variants["amdgpu_target"].value
            options["CMAKE_HIP_COMPILER"] = f"{spec['llvm-amdgpu'].prefix}/bin/clang++"
        elif spec.satisfies("+cuda"):
            options["HIPTHREADS_BACKEND"] = "nvidia"
            options["CMAKE_CUDA_ARCHITECTURES"] = spec.variants["cuda_arch"].value
            options["CMAKE_CUDA_COMPILER"] = spec["cuda"].prefix.bin.nvcc
        return [self.define(name, value) for name, value in options.items()]
