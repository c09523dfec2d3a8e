#ifdef __CUDACC_RDC__
#error "hipthreads changed how a program compiles its own kernels"
#endif

__global__ void own_kernel() {}
