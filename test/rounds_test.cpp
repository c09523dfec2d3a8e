// parallel_while, and the place that an algorithm is given.
#include <hip/mutex>
#include <hip/parallel>

#include <random>

#include "support/algorithms.h"

namespace rounds {

/// Round r has sizes[r] items. Each adds to its value from another item's of the round before, and so
/// depends on plain writes of another block.
class chain {
public:
    explicit chain(std::vector<unsigned> sizes)
        : sizes_(std::move(sizes)),
          longest_(*std::max_element(sizes_.begin(), sizes_.end()) + 1),
          sizes_on_device_(sizes_.size()),
          values_(2 * longest_ + 1) {
        HIPTHREADS_CHECK(hipMemcpy(sizes_on_device_.data(), sizes_.data(), sizes_.size() * sizeof(unsigned),
                                   hipMemcpyHostToDevice));
        HIPTHREADS_CHECK(hipMemset(values_.data(), 0, values_.size() * sizeof(u64)));
        HIPTHREADS_CHECK(hipStreamSynchronize(nullptr));
    }

    struct next {
        /// It keeps a running sum of what each round's last item wrote.
        __host__ __device__ unsigned operator()(u64 round) const {
            if (round != 0) values[2 * longest] += values[round % 2 * longest + sizes[round - 1] - 1];
            return sizes[round];
        }

        const unsigned* sizes;
        u64* values;
        u64 longest;
    };

    struct step {
        __host__ __device__ void operator()(u64 round, unsigned item) const {
            const u64* const before = values + round % 2 * longest;
            values[(round + 1) % 2 * longest + item] +=
                3 * before[(item * 7ULL + 300) % longest] + values[2 * longest] + item + 1;
        }

        u64* values;
        u64 longest;
    };

    template <class... Place> void run(Place... place) const {
        hip::parallel_while(place..., next{sizes_on_device_.data(), values_.data(), longest_},
                            step{values_.data(), longest_});
    }

    /// Against that many runs in order on the host.
    bool is_right(int runs = 1) const {
        std::vector<u64> expected(values_.size());
        const next first{sizes_.data(), expected.data(), longest_};
        const step each{expected.data(), longest_};
        for (int run = 0; run < runs; ++run) {
            for (u64 round = 0, count = 0; (count = first(round)) != 0; ++round) {
                for (unsigned item = 0; item < count; ++item) each(round, item);
            }
        }
        std::vector<u64> found(values_.size());
        HIPTHREADS_CHECK(
            hipMemcpy(found.data(), values_.data(), found.size() * sizeof(u64), hipMemcpyDeviceToHost));
        return found == expected;
    }

private:
    std::vector<unsigned> sizes_;
    u64 longest_;
    hip::device_buffer<unsigned> sizes_on_device_;
    hip::device_buffer<u64> values_;
};

}  // namespace rounds

TEST_CASE("each round runs each of its items once, and sees the rounds before", "[rounds]") {
    const watch device;
    using sizes = std::vector<unsigned>;
    for (const sizes& each : {sizes{0}, sizes{1, 0}, sizes{33, 1, 256, 257, 2000, 1, 1, 700, 0}}) {
        const rounds::chain chain(each);
        chain.run();
        CHECK(chain.is_right());
    }
}

TEST_CASE("rounds of random sizes and of millions of items agree with a serial run", "[rounds][large]") {
    const watch device;
    for (unsigned seed = 1; seed <= 3; ++seed) {
        std::mt19937 random(seed);
        std::vector<unsigned> sizes(20);
        for (unsigned& size : sizes) size = 1 + random() % (1U << random() % 15);
        if (seed == 3) sizes[7] = 2'000'003;
        sizes.back() = 0;
        const rounds::chain chain(sizes);
        chain.run();
        CHECK(chain.is_right());
    }
}

TEST_CASE("rounds follow their stream, return at once, and run on several streams together", "[rounds]") {
    const watch device;
    const host_signals signals;
    std::vector<hip::unique_stream> streams;
    std::vector<rounds::chain> chains;
    // Together they have more blocks than fit.
    for (int index = 0; index < 3; ++index) {
        streams.emplace_back(hipStreamNonBlocking);
        chains.emplace_back(std::vector<unsigned>{900, 5, 600, 0});
    }
    chains[0].run();  // CUDA would wait for the running kernels to load this one.
    launch(1, 1, [release = signals.to_device()] __device__ { release->await(); }, streams[0].get());
    for (int index = 0; index < 3; ++index) chains[index].run(hip::on(streams[index].get()));
    CHECK(hipStreamQuery(streams[0].get()) == hipErrorNotReady);
    signals.to_device()->set();
    HIPTHREADS_CHECK(hipDeviceSynchronize());
    for (int index = 0; index < 3; ++index) CHECK(chains[index].is_right(index == 0 ? 2 : 1));
}

TEST_CASE("a workspace may be dirty and unaligned, and one that is too small throws", "[rounds]") {
    const watch device;
    const hip::device_buffer<char> memory(513);
    HIPTHREADS_CHECK(hipMemset(memory.data(), 0xab, memory.size()));
    const rounds::chain chain({300, 2, 0});
    CHECK_THROWS_WITH(chain.run(hip::on(nullptr).workspace(memory.data(), 100)),
                      contains("needs at least 512"));
    CHECK_THROWS_AS(chain.run(hip::on(nullptr).workspace(nullptr, 512)), std::length_error);
    for (int run = 0; run < 2; ++run) chain.run(hip::on(nullptr).workspace(memory.data() + 1, 512));
    CHECK(chain.is_right(2));
}

TEST_CASE("a round's items lock beside a parked holder, and a negative count ends the loop", "[rounds]") {
    const watch device;
    on_device<guarded<hip::mutex>> state;
    const hip::jthread holder([s = state.get()] __device__ {
        const hip::lock_guard held(s->mutex);
        s->step.add();
        hip::this_thread::sleep_for(10ms);
        s->value += 1000;
    });
    hip::parallel_while(
        [s = state.get()] __device__(int round) {
            s->step.await();
            return 40 - 30 * round;
        },
        [s = state.get()] __device__(int, int) { hip::with_lock(s->mutex, [s] { ++s->value; }); });
    CHECK(state->value == 1050);
}
