#pragma once

#include <mpi.h>

#include <hip/guards>

#include <iostream>

/// Runs `work(rank, ranks)` on the GPU of this process's node-local rank. An exception ends the whole job,
/// whose other ranks would wait for this one.
template <class Work> void run_mpi_job(Work work) {
    int provided = 0;
    int rank = 0;
    int ranks = 0;
    MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);

    MPI_Comm node = MPI_COMM_NULL;
    int rank_on_node = 0;
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, rank, MPI_INFO_NULL, &node);
    MPI_Comm_rank(node, &rank_on_node);
    MPI_Comm_free(&node);
    try {
        int devices = 0;
        HIPTHREADS_CHECK(hipGetDeviceCount(&devices));
        HIPTHREADS_CHECK(hipSetDevice(rank_on_node % devices));
        work(rank, ranks);
    } catch (const std::exception& error) {
        std::cerr << "rank " << rank << ": " << error.what() << '\n';
        MPI_Abort(MPI_COMM_WORLD, 1);
    }
    MPI_Finalize();
}
