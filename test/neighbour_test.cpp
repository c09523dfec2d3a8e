// Whole programs with threads beside kernels, streams and shared libraries. They are in programs/.
#include "support/process.h"

namespace {

/// Where the vendor's runtime cannot let it finish, a stall report must name the cure.
void check_finishes_or_names(const std::string& scenario, const std::string& cure) {
    // The kernel's own wait must not count as a stall while the first thread is on its way.
    const std::string output =
        run("scenarios " + scenario, "HIPTHREADS_STALL_SECONDS=3 HIPTHREADS_STALL_FATAL=1").output;
    if (backend == "nvidia") {
        CHECK_THAT(output, contains("finished") || (contains("STALL") && contains(cure)));
    } else {
        CHECK_THAT(output, contains("finished"));
    }
}

}  // namespace

TEST_CASE("linked libraries each run their own callable of one name", "[libraries]") {
    CHECK_THAT(succeeds("linked_plugins"), contains("49 77\n49 77\n22 14\n"));
}

TEST_CASE("so do a program, a linked library, and one that is opened and closed", "[libraries]") {
    CHECK(occurrences(succeeds("scenarios libraries_opened_and_closed"), "21 49 77\n") == 3);
}

TEST_CASE("a mutex excludes the threads of another library", "[libraries]") {
    CHECK_THAT(succeeds("scenarios locks_between_libraries", "HIPTHREADS_SWEEP=1"),
               contains("excluded\ncounted 40\n"));
}

TEST_CASE("a program with a running thread ends beside a library that it opened later", "[libraries]") {
    CHECK_THAT(succeeds("scenarios exit_beside_a_library_opened_later"), !contains("hipThreads"));
}

TEST_CASE("a library's threads work after the program has reset the device", "[libraries]") {
    CHECK(occurrences(succeeds("scenarios reset_behind_a_library"), "42\n") == 2);
}

TEST_CASE("storage grows while another library makes its first thread, frees or shuts down", "[libraries]") {
    CHECK_THAT(succeeds("scenarios crowds_beside_calls_of_a_library"), !contains("hipThreads"));
}

TEST_CASE("a thread that stays held is named, with the cure", "[neighbour]") {
    CHECK_THAT(fails("scenarios kernel_that_waits_for_a_later_thread", fatal_stall),
               contains("STALL: the thread made at ") && contains("neighbours.cpp:") &&
                   contains("hip::unordered") && contains("hardware queues"));
}

TEST_CASE("a thread behind others that start one after another is no stall", "[neighbour]") {
    CHECK_THAT(succeeds("scenarios threads_between_many_kernels", fatal_stall), !contains("STALL"));
}

TEST_CASE("a scheduler or a pool that gets no room says so", "[neighbour][large]") {
    CHECK_THAT(fails("scenarios full_gpu_that_waits_for_a_thread", fatal_stall),
               contains("no room to start") && contains("launch fewer blocks"));
    CHECK_THAT(fails("scenarios full_gpu_that_waits_for_more_workers", fatal_stall),
               contains("no room to grow") && contains(" threads ready, and "));
}

TEST_CASE("a thread starts while streams are blocked behind a kernel that waits for it", "[neighbour]") {
    check_finishes_or_names("many_blocked_streams", "CUDA_DEVICE_MAX_CONNECTIONS");
    check_finishes_or_names("first_thread_behind_a_blocked_stream", "hardware_concurrency() before");
}

TEST_CASE("threads of more streams than there are queues meet, or the report names the cure", "[neighbour]") {
    const std::string scenario = "scenarios threads_of_many_streams_meet";
    const std::string setting = backend == "cpu"   ? "HIPTHREADS_CPU_QUEUES"
                                : backend == "amd" ? "GPU_MAX_HW_QUEUES"
                                                   : "CUDA_DEVICE_MAX_CONNECTIONS";
    const std::string patient = "HIPTHREADS_STALL_SECONDS=3 HIPTHREADS_STALL_FATAL=1 ";
    CHECK_THAT(fails(scenario, patient + setting + "=4"),
               contains("join_on") && contains("raise " + setting));
    CHECK_THAT(succeeds(scenario, patient + setting + "=16"), contains("finished"));
}

TEST_CASE("threads have a pool while the streams that wait for them block every queue", "[neighbour]") {
    CHECK_THAT(succeeds("scenarios pool_behind_many_joined_streams"), !contains("STALL"));
}

TEST_CASE("the scheduler shares no queue with the user's streams, even if priorities are ignored",
          "[shared_queues]") {
    for (const std::string scenario : {"many_blocked_streams", "first_thread_behind_a_blocked_stream"})
        CHECK_THAT(succeeds("scenarios " + scenario, "HIPTHREADS_CPU_QUEUES=1"), contains("finished"));
}

TEST_CASE("threads see a copy into a texture, and start beside CUDA's own free", "[cuda]") {
    CHECK(std::stoi(succeeds("scenarios texture_after_a_copy")) == 0);
    CHECK_THAT(succeeds("scenarios burst_before_a_direct_free"), contains("1000 ended"));
    CHECK_THAT(succeeds("scenarios spawn_beside_a_direct_free"), !contains("STALL"));
}

TEST_CASE("a channel's destructor returns even if no worker becomes free", "[neighbour]") {
    CHECK_THAT(succeeds("scenarios channel_destroyed_while_no_worker_is_free", "HIPTHREADS_WORKERS=1"),
               !contains("hipThreads"));
}

TEST_CASE("a free that waits for a thread in a sleep loop is reported, with the cure", "[neighbour]") {
    CHECK_THAT(fails("scenarios free_beside_a_sleep_loop", fatal_stall),
               contains("STALL") && contains("hipFree") && contains("hip::atomic_wait"));
}

TEST_CASE("a kernel from a file without rdc is first launched while a thread waits for the host",
          "[neighbour]") {
    CHECK_THAT(succeeds("scenarios first_launch_beside_a_wait_for_the_host"), !contains("STALL"));
    check_finishes_or_names("first_launch_beside_a_sleep_loop", "hip::atomic_wait");
}

TEST_CASE("a program that does not recurse takes at most 1.5 GiB, and each of its threads has its stack",
          "[neighbour]") {
    const std::string output = succeeds("without_recursion");
    CHECK_THAT(output, contains("fib 6765\n") && contains("chain 5000\n") && contains("sum 32640\n") &&
                           contains("callbacks 1\n"));
    if (backend == "nvidia") CHECK(std::stol(output.substr(output.find("MiB taken: ") + 11)) <= 1536);
}

TEST_CASE("the user's stack limit is kept, or on NVIDIA given back by shutdown", "[neighbour]") {
    const std::string output = succeeds("scenarios stack_limit_around_threads");
    CHECK_THAT(output, contains(backend == "nvidia" ? "with threads: 20480\n" : "with threads: 4096\n"));
    CHECK_THAT(output, contains("after shutdown: 4096\n"));
    // CUDA keeps the code, and its room for streams. Elsewhere other programs change what is free.
    // failure_test.cpp counts the CPU's allocations.
    if (backend == "nvidia") CHECK(std::stol(output.substr(output.find("MiB kept: ") + 10)) < 64);
}
