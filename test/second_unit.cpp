// See misuse_test.cpp.
#ifdef NDEBUG
#undef NDEBUG
#else
#define NDEBUG
#endif

#include <hip/mutex>

__device__ void misuse_in_second_unit() HIPTHREADS_UNANALYSED {
    hip::mutex mutex;
    mutex.unlock();
}
