#include <hip/mutex>
#include <hip/thread>

#include "../../examples/word_count/mpi_job.h"

struct unlock_if {
    __device__ void operator()(bool errs) const HIPTHREADS_UNANALYSED {
        hip::mutex mutex;
        if (errs) mutex.unlock();
    }
};

int main() {
    run_mpi_job([](int rank, int /*ranks*/) {
        hip::wthread(unlock_if(), rank == 1).join();
        MPI_Barrier(MPI_COMM_WORLD);
    });
}
