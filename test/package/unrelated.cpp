// Getting hipthreads must not change how the user's other targets are built.
#if defined(NDEBUG) || defined(__HIP__) || defined(__NVCC__) || __has_include(<hip/thread>)
#error "hipthreads changed the flags of another target"
#endif

int main() {}
