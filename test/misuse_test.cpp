// The reporter's test mode, the recorder and the matchers.
#include <hip/mutex>

#include <sstream>

#include "support/comma_locale.h"
#include "support/device_test.h"
#include "support/threads.h"

/// In second_unit.cpp, which is compiled with the other setting of NDEBUG.
__device__ void misuse_in_second_unit();

namespace {

constexpr unsigned misuse_line = __LINE__ + 4;

__device__ void unlock_a_free_mutex() {
    hip::mutex mutex;
    mutex.unlock();
}

unsigned misuse_count() {
    unsigned count = 0;
    HIPTHREADS_CHECK(hipMemcpyFromSymbol(&count, HIP_SYMBOL(hip::__hipthreads_misuse_count), sizeof count));
    return count;
}

bool is_test_mode() {
    bool is_on = false;
    HIPTHREADS_CHECK(
        hipMemcpyFromSymbol(&is_on, HIP_SYMBOL(hip::__hipthreads_misuse_nonfatal), sizeof is_on));
    return is_on;
}

}  // namespace

TEST_CASE("a failed device check reaches the host", "[misuse]") {
    in_kernel(1, 3, [] __device__ { DEVICE_CHECK(threadIdx.x == 1); });
    const failed_checks failed = take_failures();
    CHECK(failed.count == 2);
    CHECK(failed.first_line == __LINE__ - 3);
}

TEST_CASE("a report names the caller's place, block, lane and thread", "[misuse]") {
    watch device;
    in_kernel(3, 40, [] __device__ {
        if (blockIdx.x == 2 && threadIdx.x == 37) unlock_a_free_mutex();
    });
    const hip::misuse_report report = device.expect(misuse::unlock_not_owned);
    CHECK(report.line == misuse_line);
    CHECK_THAT(report.function, contains("unlock_a_free_mutex"));
    CHECK((report.block.x == 2 && report.lane == 37 && report.thread == 0));

    hip::wthread thread([] __device__ { unlock_a_free_mutex(); });
    std::ostringstream id;
    id << thread.get_id();
    thread.join();
    CHECK(std::to_string(device.expect(misuse::unlock_not_owned).thread) == id.str());
}

TEST_CASE("a thread's name is copied, cut between characters, and not passed on", "[misuse]") {
    watch device;
    in_thread([] __device__ {
        char text[] = "worker 7";
        hip::this_thread::set_name(text);
        text[0] = '-';
        hip::this_thread::sleep_for(1ms);
        unlock_a_free_mutex();
        hip::wthread(unlock_a_free_mutex).join();
        char long_text[81] = {};
        for (int index = 0; index < 80; ++index) long_text[index] = "\xc3\xa9"[index % 2];
        hip::this_thread::set_name(long_text);
        unlock_a_free_mutex();
    });
    const std::vector<hip::misuse_report> reports = device.recorder.reports();
    device.expect(misuse::unlock_not_owned, 3);
    CHECK(reports[0].thread_name == "worker 7");
    CHECK(reports[1].thread_name.empty());
    CHECK(reports[2].thread_name.size() == 62);

    in_one_lane([] __device__ { hip::this_thread::set_name("lane"); });
    device.expect(misuse::no_runtime);
}

TEST_CASE("two translation units and the archive share one counter, with and without NDEBUG", "[misuse]") {
    const unsigned before = misuse_count();
    const hip::misuse_recorder recorder;
    in_one_lane([] __device__ {
        unlock_a_free_mutex();
        misuse_in_second_unit();
        const hip::wthread checked_in_the_archive([] {});
    });
    CHECK(misuse_count() == before + 3);
    CHECK(recorder.count(misuse::unlock_not_owned) == 2);
    CHECK(recorder.count(misuse::no_runtime) == 1);
}

TEST_CASE("device code may use the test-mode variables itself", "[misuse]") {
    in_one_lane([] __device__ {
        hip::__hipthreads_misuse_nonfatal = true;
        hip::__hipthreads_misuse_count = 0;
        unlock_a_free_mutex();
        DEVICE_CHECK(hip::__hipthreads_misuse_count == 1);
        hip::__hipthreads_misuse_nonfatal = false;
    });
    CHECK(take_failures().count == 0);
}

TEST_CASE("recorders nest, clear, and restore the mode", "[misuse]") {
    const auto misuse_once = [] __device__ { unlock_a_free_mutex(); };
    REQUIRE_FALSE(is_test_mode());
    {
        hip::misuse_recorder outer;
        in_one_lane(misuse_once);
        {
            const hip::misuse_recorder inner;
            in_one_lane(misuse_once);
            CHECK(inner.count() == 1);
        }
        CHECK(is_test_mode());
        CHECK(outer.count() == 2);
        outer.clear();
        CHECK(outer.reports().empty());
        in_one_lane(misuse_once);
        CHECK(outer.reports().size() == 1);
    }
    CHECK_FALSE(is_test_mode());
}

TEST_CASE("a recorder keeps 1,024 reports and counts all", "[misuse]") {
    const hip::misuse_recorder recorder;
    in_kernel(5, 256, [] __device__ { unlock_a_free_mutex(); });
    CHECK(recorder.count() == 1280);
    const std::vector<hip::misuse_report> reports = recorder.reports();
    REQUIRE(reports.size() == 1024);
    CHECK(reports.back().line == misuse_line);
    CHECK_THAT(Catch::Detail::stringify(recorder), contains("and 1260 more"));
}

TEST_CASE("the matchers tell kinds and counts apart, and a failure lists the reports", "[misuse]") {
    const hip::misuse_recorder recorder;
    CHECK_THAT(recorder, hip::reported_nothing() && !hip::reported(misuse::unlock_not_owned));
    in_kernel(1, 2, [] __device__ { unlock_a_free_mutex(); });
    CHECK_THAT(recorder,
               hip::reported(misuse::unlock_not_owned) && hip::reported_only(misuse::unlock_not_owned, 2));
    CHECK_THAT(recorder, !hip::reported_nothing() && !hip::reported(misuse::deadlock));
    CHECK_THAT(recorder, !hip::reported_only(misuse::unlock_not_owned));
    CHECK_THAT(Catch::Detail::stringify(recorder),
               contains("2 misuse reports") && contains("misuse_test.cpp:" + std::to_string(misuse_line)));
}

TEST_CASE("a printed report does not follow the stream's locale", "[misuse]") {
    const hip::misuse_recorder recorder;
    in_kernel(1, 32, [] __device__ { unlock_a_free_mutex(); });
    const comma_locale locale;
    std::ostringstream text;
    text << recorder;
    CHECK_THAT(text.str(), contains("32 misuse reports") && contains("and 12 more") &&
                               contains("misuse_test.cpp:" + std::to_string(misuse_line)));
}
