// How whole programs end. The programs are in programs/.
#include <set>

#include "support/process.h"
#include "support/temporary_folder.h"

namespace {

/// On AMD, some ROCm versions abort the process.
constexpr bool survives_a_trap = backend != "amd";

void check_one_fatal_report(const std::string& output, const std::string& kind, const std::string& file) {
    INFO(output);
    CHECK(occurrences(output, "hipThreads FATAL: ") == 1);
    CHECK_THAT(output,
               contains("hipThreads FATAL: " + kind + ": ") && contains(file + ':') && contains("\n  at "));
}

}  // namespace

TEST_CASE("of many erring lanes one reports, with no archive and with no rdc", "[fatal]") {
    for (const std::string program : {"headers_only", "without_rdc"}) {
        CHECK_THAT(succeeds(program), contains("counted 200"));
        check_one_fatal_report(fails(program + " misuse"), "unlock_not_owned", "headers_only.cpp");
    }
}

TEST_CASE("a deadlock is fatal, in threads and with the headers alone", "[fatal][deadlock]") {
    for (const auto& [command, file] : {std::pair("headers_only deadlock", "headers_only.cpp"),
                                        std::pair("scenarios deadlock_in_threads", "fatal.cpp")}) {
        const std::string output = fails(command);
        check_one_fatal_report(output, "deadlock", file);
        // The exception of a join repeats the text.
        const std::string report = output.substr(0, output.find("stopped for misuse"));
        CHECK(occurrences(report, " wants mutex ") == 2);
        CHECK(occurrences(report, " \"even\" holds mutex ") == (file == std::string("fatal.cpp") ? 1 : 0));
    }
}

TEST_CASE("of many erring threads one reports, and the host's join throws", "[fatal]") {
    const std::string output = fails("scenarios misuse_in_many_threads");
    check_one_fatal_report(output, "unlock_not_owned", "fatal.cpp");
    if (!survives_a_trap) return;
    CHECK_THAT(output, contains("threw: ") && contains("stopped for misuse, unlock_not_owned"));
    // A program that logs only the exception gets the cure too.
    CHECK_THAT(output.substr(output.find("stopped for misuse")), contains("unlock it once"));
}

TEST_CASE("each way to hand over a local's address is named, also if the compiler hides it", "[fatal]") {
    const std::string output = succeeds("scenarios hidden_pointers_to_a_local");
    const std::string reports = "recorded: ";
    const std::size_t recorded = std::stoul(output.substr(output.find(reports) + reports.size()));
    CHECK(occurrences(output, "WARNING: private_address") + recorded == 11);
    CHECK(occurrences(output, "addresses.cpp:") == occurrences(output, "WARNING"));
}

TEST_CASE("a number that equals a local's address arrives unchanged, with a warning for a line at most",
          "[fatal]") {
    const std::string output = succeeds("scenarios hidden_numbers");
    CHECK_THAT(output, contains("arrived: 30, recorded: 0"));
    CHECK(occurrences(output, "WARNING") <= 10);
}

TEST_CASE("old addresses in the library's own memory cause no warning", "[fatal]") {
    CHECK_THAT(succeeds("scenarios old_addresses_in_thread_storage"), !contains("WARNING"));
}

TEST_CASE("extern __shared__ in a thread is an error that says so", "[gpu_only]") {
    const std::string output = fails("scenarios extern_shared_in_a_thread");
    check_one_fatal_report(output, "not_a_block", "fatal.cpp");
    CHECK_THAT(output, contains("extern __shared__"));
}

TEST_CASE("hip::dynamic_shared in a thread is an error on every back end", "[fatal]") {
    check_one_fatal_report(fails("scenarios dynamic_shared_in_a_thread"), "not_a_block", "fatal.cpp");
}

TEST_CASE("a call with no value to return traps in test mode too", "[fatal]") {
    const std::string output = fails("scenarios no_value_in_test_mode");
    check_one_fatal_report(output, "invalid_future_state", "fatal.cpp");
    CHECK_THAT(output, !contains("got ") && contains(" \"reader\", fiber 0"));
}

TEST_CASE("after a trap or a fault every join throws, and so does the next spawn", "[fatal]") {
    const std::string trapped = fails("scenarios trap_in_a_thread");
    const std::string faulted = fails("scenarios memory_fault_in_a_thread");
    CHECK_THAT(trapped + faulted, !contains("joined"));
    if (survives_a_trap) CHECK(occurrences(trapped, "threw: hipThreads: ") == 3);
    CHECK_THAT(trapped, !contains("HIPTHREADS_STACK_SIZE"));
    // On the CPU a fault is a signal.
    if (backend == "nvidia") CHECK(occurrences(faulted, "threw: hipThreads: ") == 3);
}

TEST_CASE("after a kernel's trap a channel closes and goes, and does not hold up a reset", "[fatal]") {
    const std::string output = fails("scenarios reset_after_a_trap_beside_a_channel");
    if (survives_a_trap) CHECK_THAT(output, contains("refused 0"));
}

TEST_CASE("after a trap a host that waits on a channel throws", "[fatal]") {
    for (const std::string scenario :
         {"trap_while_the_host_receives", "trap_in_a_kernel_while_the_host_sends"}) {
        const std::string output = fails("scenarios " + scenario);
        if (survives_a_trap) CHECK_THAT(output, contains("threw: hipThreads: ") && !contains("received"));
    }
}

TEST_CASE("a joinable handle on the host terminates the program", "[fatal]") {
    CHECK_THAT(fails("scenarios joinable_handle_on_the_host"),
               contains("fatal.cpp:") && contains("while joinable"));
}

TEST_CASE("running out of storage or stack names the setting", "[resources]") {
    const std::string little = "HIPTHREADS_THREAD_STORAGE=1048576 HIPTHREADS_WORKERS=2";
    const std::string on_device = fails("scenarios endless_spawning_on_the_device", little);
    check_one_fatal_report(on_device, "out_of_resources", "fatal.cpp");
    CHECK_THAT(on_device, contains("raise HIPTHREADS_THREAD_STORAGE"));
    CHECK_THAT(fails("scenarios endless_spawning_on_the_host", little),
               contains("raise HIPTHREADS_THREAD_STORAGE"));

    for (const std::string scenario : {"endless_spawning_of_large_tasks", "endless_worklist"}) {
        CHECK_THAT(fails("scenarios " + scenario, little),
                   contains("out_of_resources") && contains("raise HIPTHREADS_THREAD_STORAGE"));
    }

    const std::string parked = fails("scenarios endless_parking", little);
    check_one_fatal_report(parked, "out_of_resources", "fatal.cpp");
    CHECK_THAT(parked, contains("raise HIPTHREADS_THREAD_STORAGE"));

    const std::string too_deep = fails("scenarios endless_recursion");
    check_one_fatal_report(too_deep, "out_of_resources", "fatal.cpp");
    CHECK_THAT(too_deep, contains("raise HIPTHREADS_STACK_SIZE"));
}

TEST_CASE("a workspace that is used up is reported at the user's line, with the cure", "[resources]") {
    for (const std::string scenario : {"worklist_beyond_its_workspace", "recursion_beyond_its_workspace"}) {
        const std::string output = fails("scenarios " + scenario);
        check_one_fatal_report(output, "out_of_resources", "fatal.cpp");
        CHECK_THAT(output, contains("give the call a larger one"));
    }
}

TEST_CASE("the algorithms need no archive and no rdc, and work again after a reset", "[lifetime]") {
    for (const std::string program : {"headers_only", "without_rdc"})
        CHECK_THAT(succeeds(program + " algorithms"), contains("30 nodes\n30 nodes\ncounted 100"));
    CHECK_THAT(succeeds("waiting_loop"), contains("42\n"));
}

TEST_CASE("an overrun of the stack names the setting, before the join returns", "[resources]") {
    for (const std::string scenario : {"overrun_in_place", "overrun_in_one_fiber", "overrun_before_parking",
                                       "argument_larger_than_the_stack"}) {
        CHECK_THAT(fails("scenarios " + scenario),
                   contains("raise HIPTHREADS_STACK_SIZE") && !contains("joined"));
    }
}

TEST_CASE("when the device's memory runs out, that is reported", "[full_device]") {
    const std::string output = fails("scenarios endless_parking_on_a_full_device");
    check_one_fatal_report(output, "out_of_resources", "fatal.cpp");
    CHECK_THAT(output, contains("the device has no memory left") && !contains("cudaFree"));
}

TEST_CASE("a million parked threads take under 2 KiB each, or 4 with AMD's scalar registers",
          "[full_device]") {
    CHECK(std::stoi(succeeds("scenarios bytes_of_a_parked_thread")) < (backend == "amd" ? 4096 : 2048));
}

TEST_CASE("all that a thread owns survives its moves between workers", "[parking]") {
    for (const std::string program : {"moves", "moves_unoptimised"}) {
        const std::string output = succeeds(program, "HIPTHREADS_WORKERS=8");
        CHECK_THAT(output, contains("moved at width 32\n") && contains("0 checks failed"));
        for (const std::string width : {"1", "7", "32"})
            CHECK_THAT(output,
                       contains("printed " + width + " 0.25\n") && contains("printed " + width + " 0.50\n"));
    }
}

TEST_CASE("a kernel that cannot see the scheduler wakes parked threads", "[parking]") {
    CHECK_THAT(succeeds("scenarios woken_from_another_module", "HIPTHREADS_SWEEP=1"),
               contains("all were woken"));
}

TEST_CASE("a thread whose other fibers are in __syncthreads parks, or the stall report says why not",
          "[parking]") {
    const std::string scenario = "scenarios waiting_beside_syncthreads";
    if (backend == "nvidia") {
        CHECK_THAT(fails(scenario, fatal_stall), contains(" 3 queued") && contains("of them cannot park"));
    } else {
        CHECK_THAT(succeeds(scenario), contains("finished"));
    }
}

TEST_CASE("a stall report groups the waiters by line", "[stall]") {
    const std::string output = fails("scenarios lost_notify", fatal_stall);
    CHECK_THAT(output, contains("hipThreads STALL: ") && contains(" 0 queued") && contains("hangs.cpp:"));
    CHECK_THAT(output, contains("100 threads wait on a condition variable") &&
                           contains("1 thread waits for a semaphore"));
    CHECK(occurrences(output, "\n") < 10);
}

TEST_CASE("a stall report does not follow the global locale", "[stall]") {
    const std::string output = fails("scenarios stall_under_another_locale", fatal_stall);
    const std::size_t start = output.find("hangs.cpp:");
    const std::string place = output.substr(start, output.find('\n', start) - start);
    // The program itself prints it first.
    CHECK(occurrences(output, place) == 2);
    CHECK_THAT(output, contains("for 0.3 s"));
}

TEST_CASE("a stall report counts the wide threads at a barrier that cannot complete", "[stall]") {
    CHECK_THAT(
        fails("scenarios barrier_with_a_member_too_few", std::string(fatal_stall) + "HIPTHREADS_WORKERS=2"),
        contains("7 threads wait at a barrier") && contains("more members") && !contains("cannot park"));
}

TEST_CASE("a stall is printed once, and the program may go on", "[stall]") {
    CHECK(occurrences(succeeds("scenarios stall_that_a_kernel_ends", "HIPTHREADS_STALL_SECONDS=0.2"),
                      "STALL") == 1);
}

TEST_CASE("sleeps, timed waits, a join on a running thread and a wait for the host are no stall", "[stall]") {
    CHECK_THAT(succeeds("scenarios long_waits_that_end", fatal_stall), !contains("STALL"));
}

TEST_CASE("heartbeats do not hide a stall", "[stall]") {
    CHECK_THAT(fails("scenarios lost_notify_beside_heartbeats", fatal_stall),
               contains("STALL") && contains("1 thread waits on a condition variable") &&
                   contains(": \"consumer\"\n") && contains("3 threads only slept or timed out"));
}

TEST_CASE("threads that wake each other, work or sleep once are no stall", "[stall]") {
    CHECK_THAT(
        succeeds("scenarios threads_that_get_somewhere", std::string(fatal_stall) + "HIPTHREADS_WORKERS=1"),
        !contains("STALL"));
}

TEST_CASE("an idle group neither hides a stall nor causes one", "[stall]") {
    CHECK_THAT(fails("scenarios channel_that_is_never_closed", fatal_stall),
               contains("1 thread waits on a channel") && contains("should it have been closed?"));
    CHECK_THAT(succeeds("scenarios idle_group_beside_a_heartbeat", fatal_stall), !contains("STALL"));
}

TEST_CASE("a host that joins a server which waits for that host is told so", "[stall]") {
    CHECK_THAT(fails("scenarios join_of_a_server_that_is_never_closed", fatal_stall),
               contains("1 thread waits on a channel") && contains("close the channel"));
    CHECK_THAT(succeeds("scenarios join_of_a_server_that_another_host_thread_feeds", fatal_stall),
               !contains("STALL"));
}

TEST_CASE("an idle server does not hide another thread's stall", "[stall]") {
    CHECK_THAT(fails("scenarios stall_beside_an_idle_server", fatal_stall),
               contains("1 thread waits for a semaphore"));
}

TEST_CASE("a hang in an ordinary kernel is reported once, with its line and its likely cause", "[stall]") {
    const std::string start = "hipThreads STALL: an ordinary kernel has been waiting for 0.3 s\n";
    CHECK_THAT(fails("scenarios kernel_after_one_that_kept_a_mutex", fatal_stall),
               contains(start) && contains("hangs.cpp:") && contains("did a kernel end while it held it?"));
    CHECK_THAT(fails("scenarios atomically_after_a_kernel_that_kept_a_mutex", fatal_stall),
               contains(start) && contains("hangs.cpp:") && contains("waits for a mutex"));
    CHECK_THAT(fails("scenarios atomically_with_a_function_that_waits", fatal_stall),
               contains(start) && contains("hangs.cpp:") && contains("waits at a latch"));
    const std::string at_barrier = fails("scenarios barrier_over_too_many_blocks", fatal_stall);
    CHECK(occurrences(at_barrier, start) == 1);
    CHECK_THAT(at_barrier,
               contains("waits at a barrier") && contains("000 blocks, that may not be resident"));

    const std::string patient = "HIPTHREADS_STALL_SECONDS=0.6";
    CHECK_THAT(succeeds("scenarios kernel_that_sees_slow_arrivals", patient), !contains("STALL"));
    CHECK(occurrences(succeeds("scenarios kernel_that_sees_a_late_arrival", patient), "STALL") == 1);
}

TEST_CASE("print_threads lists the threads by state and line, with their names", "[listing]") {
    CHECK(occurrences(succeeds("scenarios listing_of_no_threads"), "hipThreads THREADS: there are none\n") ==
          3);

    const std::string output = succeeds("scenarios listing_beside_a_busy_thread");
    const std::string half = output.find("500000 each") != std::string::npos ? "500000" : "10";
    CHECK_THAT(output, contains("\n  " + half + " threads wait at a latch") &&
                           contains(": \"seventh\" and ") && contains("\n  " + half + " threads sleep at ") &&
                           contains("\n  1 thread runs, made at ") && contains(": \"spinner\"\n"));
    CHECK(occurrences(output, "listings.cpp:") == 3);

    CHECK(occurrences(succeeds("scenarios listings_of_threads_that_move"), "hipThreads THREADS: ") == 10);
}

TEST_CASE("a bad setting names the variable and what it accepts", "[settings]") {
    for (const std::string setting :
         {"HIPTHREADS_WORKERS=0", "HIPTHREADS_WORKERS=4x", "HIPTHREADS_VCORES_PER_WGP=-1",
          "HIPTHREADS_STACK_SIZE=16", "HIPTHREADS_THREAD_STORAGE=1", "HIPTHREADS_STALL_SECONDS=nan",
          "HIPTHREADS_STALL_FATAL=yes", "HIPTHREADS_RESIDENT_WORKERS=0", "HIPTHREADS_CPU_WAVE_SIZE=48",
          "HIPTHREADS_SWEEP=no", "HIPTHREADS_CPU_SEED=99999999999999999999"}) {
        const std::size_t equals = setting.find('=');
        CHECK_THAT(
            fails("scenarios one_thread", setting),
            contains(setting.substr(0, equals) + " is '" + setting.substr(equals + 1) + "', but must be "));
    }
}

TEST_CASE("the settings choose the number of workers", "[settings]") {
    CHECK_THAT(succeeds("scenarios count_workers", "HIPTHREADS_WORKERS=3"), contains("3 workers\n"));
    if (backend != "cpu") return;
    CHECK_THAT(succeeds("scenarios count_workers", "HIPTHREADS_VCORES_PER_WGP=1"), contains("4 workers\n"));
    CHECK_THAT(succeeds("scenarios count_workers"), contains("8 workers\n"));
    CHECK_THAT(succeeds("scenarios count_workers", "HIPTHREADS_WORKERS=5000"), contains("14 workers\n"));
}

TEST_CASE("hip::configure sets the settings between runtimes, and a variable wins", "[settings]") {
    const temporary_folder folder;
    const std::string paths =
        "LOG_TO_CONFIGURE=" + folder / "log" + " TRACE_TO_CONFIGURE=" + folder / "trace";
    const std::string output = fails("scenarios configured_from_code", paths + " HIPTHREADS_WORKERS=");
    CHECK_THAT(output, contains("at first 3\nthrew: hipThreads: hip::configure was refused") &&
                           contains("hip::options::stack_size is 1, but must be ") && contains("then 2\n"));
    CHECK_THAT(read_file(folder / "log"), contains("STALL: every started thread has been waiting for 0.2 s"));
    CHECK_THAT(read_file(folder / "trace"), contains("stuck"));
    CHECK_THAT(fails("scenarios configured_from_code", paths + " HIPTHREADS_WORKERS=4"),
               contains("at first 4\n") && contains("then 4\n"));
}

TEST_CASE("reports carry the rank, and are copied to the log", "[settings]") {
    const temporary_folder folder;
    for (const std::string launcher : {"OMPI_COMM_WORLD_RANK", "PMI_RANK", "SLURM_PROCID"}) {
        const std::string output = fails("scenarios misuse_in_many_threads",
                                         launcher + "=7 HIPTHREADS_LOG=" + folder / (launcher + "-%r.log"));
        CHECK_THAT(output, contains("hipThreads FATAL: rank 7: unlock_not_owned"));
        CHECK_THAT(read_file(folder / (launcher + "-7.log")),
                   contains("hipThreads FATAL: rank 7: unlock_not_owned"));
    }
    CHECK_THAT(fails("scenarios one_thread", "HIPTHREADS_LOG=" + folder / "missing/log"),
               contains("cannot write to HIPTHREADS_LOG") && contains("missing/log"));
}

TEST_CASE("blocking launches and a missing GPU are clear errors", "[lifetime]") {
    for (const std::string variable : {"HIP_LAUNCH_BLOCKING", "CUDA_LAUNCH_BLOCKING"}) {
        CHECK_THAT(fails("scenarios one_thread", variable + "=1"),
                   contains(variable) && contains("unset it"));
    }
    if (backend == "cpu") return;  // See failure_test.cpp.
    CHECK_THAT(fails("scenarios one_thread", "HIP_VISIBLE_DEVICES=-1 CUDA_VISIBLE_DEVICES=-1"),
               contains("no usable GPU was found"));
}

TEST_CASE("threads are made before main and in static destructors, or that is a clear error", "[lifetime]") {
    const std::string output = succeeds("scenarios one_thread", "SPAWN_OUTSIDE_MAIN=1");
    CHECK_THAT(output, contains("in main: 42"));
    for (const std::string when : {"before main: ", "after main: "}) {
        CHECK_THAT(output, contains(when + "42") ||
                               contains(when + (backend == "cpu" ? "42" : "threw: hipThreads: ")));
    }
}

TEST_CASE("HIP does not shut down under a launch of the runtime's", "[lifetime]") {
    CHECK_THAT(succeeds("scenarios exit_beside_a_late_launch", "HIPTHREADS_RESIDENT_WORKERS=1"),
               contains("the launch was waited for"));
}

TEST_CASE("a program ends while threads run", "[lifetime]") {
    for (const std::string scenario :
         {"return_with_a_thread_running", "exit_with_a_thread_running", "static_handle_at_exit",
          "static_handle_beside_a_running_thread", "return_with_a_wait_for_the_host"}) {
        CHECK_THAT(succeeds("scenarios " + scenario), !contains("hipThreads"));
    }
}

TEST_CASE("a program ends with its status and its output while a thread prints, or never calls the library",
          "[lifetime]") {
    for (const std::string scenario : {"exit_with_a_thread_printing", "exit_with_a_thread_spinning"}) {
        const outcome ended = run("scenarios " + scenario);
        CHECK(ended.status == 3);
        CHECK_THAT(ended.output, contains("no line end"));
    }
}

TEST_CASE("a shutdown at exit waits for a thread that was paused", "[lifetime]") {
    CHECK_THAT(succeeds("scenarios shutdown_at_exit"), contains("the thread wrote 2"));
}

TEST_CASE("what a thread printed is not lost at exit", "[lifetime]") {
    CHECK_THAT(succeeds("scenarios print_and_return"), contains("printed by a thread"));
    CHECK_THAT(succeeds("scenarios print_while_a_static_destructor_joins"),
               contains("printed after the stop"));
}

TEST_CASE("a forked child exits in silence, cannot make threads, and leaves the trace to its parent",
          "[lifetime]") {
    const temporary_folder folder;
    const std::string output =
        succeeds("scenarios fork_and_exit", "HIPTHREADS_TRACE=" + folder / "trace.json");
    CHECK(occurrences(output, "the child's status: 0\n") == 2);
    CHECK_THAT(output,
               contains("in the child: threw: ") && contains("forked") && contains("in the parent: 42"));
    CHECK(occurrences(read_file(folder / "trace.json"), "\"name\":\"before the fork\"") == 1);
}

TEST_CASE("threads work after hipDeviceReset", "[lifetime]") {
    CHECK(occurrences(succeeds("scenarios reset_between_uses"), ": 42\n") == 3);
}

TEST_CASE("a reset after a trap that no join saw leaves working threads or a clear error", "[lifetime]") {
    if (!survives_a_trap) return;
    const std::string output = succeeds("scenarios reset_after_a_trap_that_no_join_saw");
    CHECK_THAT(output, contains("trapped\n"));
    // CUDA may refuse a new context to a process that has trapped.
    const std::string when = "after the reset: ";
    CHECK_THAT(output,
               contains(when + "42") || contains(when + (backend == "cpu" ? "42" : "threw: hipThreads: ")));
}

TEST_CASE("a reset is refused while a handle is live, and nothing is lost", "[lifetime]") {
    CHECK_THAT(
        succeeds("scenarios reset_with_a_live_handle"),
        contains("hipDeviceReset was refused") && contains("refused\nkept: 42\nafter the reset: 42\n"));
}

TEST_CASE("the interleaving depends on the seed alone", "[seed]") {
    std::set<std::string> orders;
    for (const std::string seed : {"1", "2", "3"}) {
        const std::string order = succeeds("scenarios order_of_locking", "HIPTHREADS_CPU_SEED=" + seed);
        CHECK(succeeds("scenarios order_of_locking", "HIPTHREADS_CPU_SEED=" + seed) == order);
        orders.insert(order);
    }
    CHECK(orders.size() == 3);
}

TEST_CASE("a search over seeds finds a planted lost wake-up, and its seed fails again", "[seed]") {
    const auto run_with = [](int seed) {
        return run("scenarios planted_lost_wake_up",
                   fatal_stall + ("HIPTHREADS_CPU_SEED=" + std::to_string(seed)));
    };
    int passing = -1;
    int failing = -1;
    for (int seed = 0; seed < 300 && (passing < 0 || failing < 0); ++seed) {
        (run_with(seed).status == 0 ? passing : failing) = seed;
    }
    REQUIRE((passing >= 0 && failing >= 0));
    for (int again = 0; again < 2; ++again) {
        CHECK_THAT(run_with(failing).output, contains("STALL") && contains("on a condition variable"));
        CHECK(run_with(passing).status == 0);
    }
}

TEST_CASE("the torture passes, and fails with a lock that does not exclude", "[torture]") {
    CHECK_THAT(succeeds("torture 1 4000", "HIPTHREADS_STALL_SECONDS=1"),
               contains("no invariant was broken") && !contains("hipThreads"));
    CHECK_THAT(fails_or_races("torture 1 4000 no-exclusion"), contains("invariant broken"));
}

TEST_CASE("a hang that is planted in the torture gets the right report", "[torture]") {
    CHECK_THAT(fails("torture 1 4000 no-notify", fatal_stall),
               contains("STALL") && contains("on a condition variable") && !contains("FATAL"));
    check_one_fatal_report(fails("torture 1 4000 two-orders"), "deadlock", "player.h");
}

TEST_CASE("the torture passes on one worker", "[torture]") {
    CHECK_THAT(succeeds("torture 2 1000", "HIPTHREADS_WORKERS=1"), contains("no invariant was broken"));
}

TEST_CASE("the torture passes under a seed", "[seed]") {
    for (const std::string seed : {"1", "2"}) {
        CHECK_THAT(succeeds("torture 3 1000", "HIPTHREADS_WORKERS=3 HIPTHREADS_CPU_SEED=" + seed),
                   contains("no invariant was broken"));
    }
}

TEST_CASE("the torture fails with a lock that does not order memory", "[weak_memory]") {
    CHECK_THAT(
        fails_or_races(backend == "cpu" ? "torture 1 4000 no-ordering" : "torture 1 2000000 no-ordering"),
        contains("invariant broken") || contains("ThreadSanitizer: data race"));
}

TEST_CASE("ThreadSanitizer finds a race between threads, and none under a mutex", "[race]") {
    CHECK_THAT(fails_or_races("scenarios planted_race"),
               contains("ThreadSanitizer: data race") && contains("balance"));
    CHECK_THAT(succeeds("scenarios race_cured_by_a_mutex"), !contains("ThreadSanitizer"));
}
