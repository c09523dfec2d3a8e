// thread_group and spawner.
#include <hip/coordination>
#include <hip/parallel>

#include <set>

#include "support/device_test.h"
#include "support/threads.h"

namespace groups {

struct brancher {
    __device__ void operator()(int depth) const {
        hip::this_thread::yield();
        ended->add();
        for (int child = 0; depth != 0 && child < 2; ++child) more.run(*this, depth - 1);
    }

    hip::spawner more;
    signal_word* ended;
};

struct long_argument {
    unsigned words[200];
};

struct lane_ids {
    unsigned long long of[2 * 96] = {};
};

}  // namespace groups

static_assert(std::is_trivially_copyable_v<hip::spawner>);

TEST_CASE("a group waits for its threads and for those that they add, on either side, again and again",
          "[group]") {
    using namespace groups;
    const watch device;
    on_device<signal_word> ended;
    {
        hip::thread_group group;
        group.wait();
        group.run(4, [e = ended.get()] __device__ { e->add(); });
        group.wait();
        CHECK(ended->get() == 4);
        group.run(brancher{group.spawner(), ended.get()}, 3);
        group.wait();
        CHECK(ended->get() == 4 + 15);
        group.run(brancher{group.spawner(), ended.get()}, 2);
    }
    CHECK(ended->get() == 4 + 15 + 7);

    in_thread([e = ended.get()] __device__ {
        e->set(0);
        {
            hip::thread_group group;
            group.run(3, brancher{group.spawner(), e}, 1);
            group.wait();
            DEVICE_CHECK(e->get() == 3 * 3);
            group.run(brancher{group.spawner(), e}, 2);
        }
        DEVICE_CHECK(e->get() == 3 * 3 + 7);
    });
}

TEST_CASE("a group's wait returns after its threads' arguments are destroyed", "[group]") {
    const watch device;
    const on_device<int> live;
    in_thread([count = live.get()] __device__ {
        hip::thread_group group;
        for (int width = 1; width < 5; ++width) group.run(width, [](const counted&) {}, counted(count));
        group.wait();
        DEVICE_CHECK(atomicAdd(count, 0) == 0);
    });
}

TEST_CASE("any lanes of a kernel make threads, which block and have ids of their own", "[group]") {
    using namespace groups;
    const watch device;
    on_device<lane_ids> ids;
    hip::thread_group group;
    for (int round = 0; round < 2; ++round) {
        const on_device<hip::latch> all{hip::latch(2 * 64 + 2 * 32 / 8 * 2)};
        launch(2, 96, [more = group.spawner(), met = all.get(), seen = ids.get()] __device__ {
            const unsigned lane = blockIdx.x * blockDim.x + threadIdx.x;
            if (threadIdx.x % 3 != 0) {
                more.run([=] {
                    seen->of[lane] = hip::detail::caller().id;
                    met->arrive_and_wait();
                });
            } else if (threadIdx.x % 24 == 0) {
                long_argument given{};
                given.words[199] = lane;
                const auto check = [=](const long_argument& got) {
                    DEVICE_CHECK(got.words[199] == lane);
                    met->arrive_and_wait();
                };
                more.run(2, check, given);
            }
        });
        group.wait();
        const lane_ids& found = *ids;
        CHECK(std::set<unsigned long long>(std::begin(found.of), std::end(found.of)).size() == 2 * 64 + 1);
    }
}

TEST_CASE("a kernel's threads start with no call of the host's, and an idle group holds up nothing",
          "[group]") {
    const watch device;
    on_device<signal_word> answered;
    hip::thread_group group;
    const hip::spawner more = group.spawner();
    HIPTHREADS_CHECK(hipDeviceSynchronize());
    in_one_lane([more, answer = answered.get()] __device__ {
        more.run([answer] { answer->add(); });
        answer->await();
    });
    CHECK(answered->get() == 1);
    CHECK_THROWS_WITH(hip::shutdown(), contains("thread_group"));
}

TEST_CASE("a million lanes each make a thread", "[group][large]") {
    const watch device;
    const unsigned blocks = is_large_gpu() ? 8192 : 40;
    on_device<signal_word> ended;
    hip::thread_group group;
    launch(blocks, 128,
           [more = group.spawner(), e = ended.get()] __device__ { more.run([e] { e->add(); }); });
    group.wait();
    CHECK(ended->get() == blocks * 128);
}

TEST_CASE("misuse of a group or a spawner is reported, and leaves it able to end", "[group]") {
    watch device;
    hip::thread_group group;
    in_one_lane([more = group.spawner()] __device__ {
        int local = 0;
        more.run([](const int* /*address*/) { DEVICE_CHECK(false); }, &local);
    });
    CHECK(device.expect(misuse::private_address).line == __LINE__ - 2);
    in_one_lane([more = group.spawner()] __device__ { more.run(0, [] {}); });
    device.expect(misuse::invalid_width);
    in_one_lane([] __device__ {
        hip::spawner().run([] {});
        const hip::thread_group in_kernel;
    });
    device.expect(misuse::no_runtime, 2);
}
