// HIPTHREADS_TRACE. The programs are in programs/traces.cpp.
#include "support/trace.h"

#include <fstream>

#include "support/process.h"
#include "support/temporary_folder.h"

namespace {

/// Over an earlier run's file, which must be replaced.
template <class Run> trace trace_of(Run run, const std::string& command, const std::string& settings = {}) {
    const temporary_folder folder;
    std::ofstream(folder / "trace.json") << std::string(100'000, '?');
    run(command, "HIPTHREADS_TRACE='" + folder / "trace.json' " + settings);
    return trace(folder / "trace.json");
}

std::string last_words_of(const trace& seen, const std::string& thread) {
    const std::vector<trace::slice> runs = trace::named(seen.runs, thread);
    REQUIRE_FALSE(runs.empty());
    return runs.back().arguments.get<std::string>("then");
}

}  // namespace

TEST_CASE("a trace shows who made and woke each thread, and where and how long it waited", "[trace]") {
    const trace seen = trace_of(succeeds, "scenarios traced_concert", GENERATE("", "HIPTHREADS_WORKERS=1"));
    const std::string odd_name = "a \"\\\n é 🧵 ";
    CHECK(seen.processes == std::vector<std::string>{"device 0"});
    CHECK(seen.arrows("spawn") == std::map<std::string, int>{{"host > conductor", 1},
                                                             {"conductor > listener", 40},
                                                             {"conductor > " + odd_name, 1}});
    CHECK(seen.arrows("wake")["conductor > listener"] == 40);

    const std::vector<trace::slice> waits =
        trace::named(seen.waits, "waits on a condition variable at traces.cpp:19");
    CHECK(waits.size() == 40);
    const trace::slice sleep = trace::named(seen.waits, "sleeps at traces.cpp:44").at(0);
    // A sleep fixes its deadline a moment before its wait begins, but within the same run.
    const std::vector<trace::slice> runs = trace::named(seen.runs, "conductor");
    const auto falls_asleep = std::find_if(runs.begin(), runs.end(), [&](const trace::slice& run) {
        return run.start <= sleep.start && sleep.start <= run.end;
    });
    REQUIRE(falls_asleep != runs.end());
    CHECK(sleep.end - falls_asleep->start >= 500'000'000);
    for (const trace::slice& each : waits) CHECK(each.end >= sleep.end);
    for (const std::string& thread : {std::string("conductor"), std::string("listener"), odd_name})
        CHECK(last_words_of(seen, thread) == "ends");
}

TEST_CASE("a trace has arrows from ordinary kernels", "[trace]") {
    const trace seen = trace_of(succeeds, "scenarios traced_kernel");
    CHECK(seen.arrows("spawn")["kernels > of a kernel"] == 1);
    CHECK(seen.arrows("wake")["kernels > of a kernel"] == 1);
}

TEST_CASE("each shutdown and each library adds to the trace", "[trace]") {
    const trace seen = trace_of(succeeds, "scenarios traced_shutdowns");
    CHECK(seen.arrows("spawn") == std::map<std::string, int>{{"host > before", 1}, {"host > after", 1}});
    CHECK(trace_of(succeeds, "linked_plugins").processes.size() >= 2);
}

TEST_CASE("each run in a trace has a length, whatever the clocks say", "[trace]") {
    const trace seen = trace_of(succeeds, "scenarios traced_in_no_time");
    CHECK(seen.runs.size() == 3);
    for (const trace::slice& each : seen.runs) CHECK(each.end - each.start == 1);
}

TEST_CASE("a full trace keeps the newest events, and counts the rest", "[trace]") {
    const trace seen =
        trace_of(succeeds, "scenarios traced_hundred", "HIPTHREADS_TRACE_EVENTS=16 HIPTHREADS_WORKERS=1");
    // Two starts, 101 names and two ends; and an end for each thread that was posted too early and taken
    // back.
    CHECK_THAT(seen.processes.at(0), Catch::Matchers::Matches(R"(device 0 \((89|90|91) events dropped\))"));
    CHECK(last_words_of(seen, "newest") == "ends");
}

TEST_CASE("a trace is written at exit, before a trap, and at a fatal stall", "[trace]") {
    CHECK_THAT(last_words_of(trace_of(succeeds, "scenarios traced_thread_at_exit"), "sleeper"),
               contains("sleeps at traces.cpp:"));
    const trace trapped = trace_of(fails, "scenarios traced_misuse_in_a_thread");
    CHECK(last_words_of(trapped, "culprit") == "still runs");
    CHECK(trapped.processes.size() == 2);  // The other library's too.
    CHECK(trace::named(trace_of(fails, "scenarios traced_misuse_in_a_kernel").runs, "bystander").size() == 1);

    const trace stalled = trace_of(fails, "scenarios traced_stall", fatal_stall);
    CHECK(stalled.processes.size() == 2);
    REQUIRE(stalled.waits.size() == 1);
    CHECK_THAT(stalled.waits[0].name, contains("waits at a latch at traces.cpp:"));
    CHECK(stalled.waits[0].arguments.get("unfinished", false));
    CHECK(stalled.waits[0].end - stalled.waits[0].start >= 100'000'000);
}

TEST_CASE("a trace's path takes the rank, and a bad one is an error at the first spawn", "[trace]") {
    const temporary_folder folder;
    succeeds("scenarios traced_hundred", "PMI_RANK=3 HIPTHREADS_TRACE=" + folder / "%r.json");
    CHECK(trace(folder / "3.json").processes == std::vector<std::string>{"rank 3, device 0"});
    for (const std::string& path : {folder / "missing/trace.json", folder / "", std::string("/dev/full")}) {
        CHECK_THAT(fails("scenarios traced_hundred", "HIPTHREADS_TRACE=" + path),
                   contains("threw: hipThreads: cannot write to HIPTHREADS_TRACE, '" + path + "': "));
    }
}
