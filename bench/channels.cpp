// These cases time channels against a bare ring, and against launches.
#include <hip/channel>
#include <hip/parallel>

#include <numeric>

#include "launches.h"

namespace bench {

/// This is the floor: a ticket for each wave, and a turn in each slot. It cannot close, try or park.
struct bare_ring {
    static constexpr unsigned capacity = 65'536;

    struct slot {
        unsigned turn;
        unsigned value;
    };

    alignas(128) unsigned sent;
    alignas(128) unsigned received;
    alignas(128) slot places[capacity];
};

constexpr unsigned items_each = 4000;

__global__ void pass_through(bare_ring* ring, unsigned long long* total) {
    using namespace hip::detail;
    const bool sends = blockIdx.x % 2 != 0;
    unsigned long long sum = 0;
    for (unsigned item = 0; item < items_each; ++item) {
        const unsigned first =
            threadIdx.x == 0 ? atomicAdd(sends ? &ring->sent : &ring->received, blockDim.x) : 0;
        const unsigned ticket =
            static_cast<unsigned>(platform::broadcast(low_bits(blockDim.x), first, 0)) + threadIdx.x;
        bare_ring::slot& own = ring->places[ticket % bare_ring::capacity];
        const unsigned turn = 2 * (ticket / bare_ring::capacity) + (sends ? 0 : 1);
        while (load<order::acquire, scope::device>(own.turn) != turn) {
        }
        if (sends) own.value = item;
        sum += sends ? 0 : own.value;
        store<order::release, scope::device>(own.turn, turn + 1);
    }
    atomicAdd(total, sum);
}

struct channel_user {
    __device__ void operator()(bool sends) const {
        unsigned long long sum = 0;
        for (unsigned item = 0, value = 0; item < items_each; ++item, sum += value)
            sends ? port.send(item) : port.receive(value);
        atomicAdd(total, sum);
    }

    hip::channel_port<unsigned> port;
    unsigned long long* total;
};

void compare_with_bare_ring(benchmark::State& state, unsigned width) {
    const unsigned pairs = std::min(1024U, hip::wthread::hardware_concurrency() / 2);
    const double items = 1.0 * pairs * width * items_each;
    const auto time_items = [&](auto pass) {
        return median_of(3, [&] {
            const auto total = zeroed<unsigned long long>();
            const auto ring = zeroed<bare_ring>();
            const double seconds = seconds_for([&] { pass(ring.data(), total.data()); });
            require(read(total.data()) == 1ULL * pairs * width * items_each * (items_each - 1) / 2,
                    "each item arrives once");
            return seconds / items;
        });
    };
    const auto by_ring = [&](bare_ring* ring, unsigned long long* total) {
        hipLaunchKernelGGL(pass_through, dim3(2 * pairs), dim3(width), 0, nullptr, ring, total);
        HIPTHREADS_CHECK(hipStreamSynchronize(nullptr));
    };
    const hip::channel<unsigned> channel(bare_ring::capacity);
    const auto by_channel = [&](bare_ring* /*ring*/, unsigned long long* total) {
        std::vector<hip::wthread> threads;
        while (threads.size() < 2 * pairs)
            threads.emplace_back(hip::unordered, width, channel_user{channel.port(), total},
                                 threads.size() % 2 != 0);
        for (hip::wthread& thread : threads) thread.join();
    };
    compare(state, [&] { return time_items(by_ring); }, [&] { return time_items(by_channel); });
}

void channel_narrow(benchmark::State& state) { compare_with_bare_ring(state, 1); }
void channel_waves(benchmark::State& state) { compare_with_bare_ring(state, wave_size()); }

double time_round_trip() {
    hip::channel<int> questions(16, hip::flow::to_device);
    hip::channel<int> answers(16, hip::flow::to_host);
    const hip::jthread server([in = questions.port(), out = answers.port()] __device__ {
        for (int number = 0; in.receive(number);) out.send(-number);
    });
    const hip::scope_exit dismiss([&] { questions.close(); });
    int question = 0;
    int sum = 0;
    const double seconds = median_seconds(2001, [&] {
        int answer = 0;
        questions.send(++question);
        answers.receive(answer);
        sum += question + answer;
    });
    require(sum == 0, "each answer is to its question");
    return seconds;
}

void channel_round_trip(benchmark::State& state) { compare(state, time_one_launch, time_round_trip); }

constexpr int batch = 256;

/// `ask(questions, answers)` gets a batch answered. Returns the seconds for each batch.
template <class Ask> double time_batches(int* questions, int* answers, Ask ask) {
    int first = 0;
    return median_of(2001, [&] {
        std::iota(questions, questions + batch, first += batch);
        const double seconds = seconds_for(ask);
        require(std::equal(questions, questions + batch, answers,
                           [](int question, int answer) { return answer == -question; }),
                "each answer is to its question");
        return seconds;
    });
}

__global__ void answer_batch(const int* questions, int* answers) {
    answers[threadIdx.x] = -questions[threadIdx.x];
}

double time_batch_by_kernel() {
    const hip::pinned_buffer<int> questions(batch);
    const hip::pinned_buffer<int> answers(batch);
    const hip::unique_stream stream(hipStreamNonBlocking);
    return time_batches(questions.data(), answers.data(), [&] {
        hipLaunchKernelGGL(answer_batch, dim3(1), dim3(batch), 0, stream.get(), questions.data(),
                           answers.data());
        HIPTHREADS_CHECK(hipStreamSynchronize(stream.get()));
    });
}

double time_batch_by_channel() {
    hip::channel<int> down(4 * batch, hip::flow::to_device);
    hip::channel<int> up(4 * batch, hip::flow::to_host);
    const hip::jthread server(wave_size(), [in = down.port(), out = up.port()] __device__ {
        int numbers[8];
        while (const std::size_t count = in.receive_n(numbers, 8)) {
            for (int& number : numbers) number = -number;
            out.send_n(numbers, count);
        }
    });
    const hip::scope_exit dismiss([&] { down.close(); });
    int questions[batch];
    int answers[batch];
    return time_batches(questions, answers, [&] {
        down.send_n(questions, batch);
        for (std::size_t count = 0; count < batch;) count += up.receive_n(answers + count, batch - count);
    });
}

void channel_host(benchmark::State& state) { compare(state, time_batch_by_kernel, time_batch_by_channel); }

BENCH_CASE(channel_narrow);
BENCH_CASE(channel_waves);
BENCH_CASE(channel_round_trip);
BENCH_CASE(channel_host);

}  // namespace bench
