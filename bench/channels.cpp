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

/// The host keeps `in_flight` batches under way. `ask(place, questions)` and `await(place, answers)` are
/// given the batch's place among those. Returns the seconds for each batch.
template <class Ask, class Await> double time_batches(int in_flight, Ask ask, Await await) {
    constexpr int batches = 1000;
    std::vector<int> questions(std::size_t{batches} * batch);
    std::iota(questions.begin(), questions.end(), 1);
    return median_of(5, [&] {
        std::vector<int> answers(questions.size());
        const double seconds = seconds_for([&] {
            for (int next = 0; next < batches + in_flight; ++next) {
                if (next >= in_flight)
                    await(next % in_flight, answers.data() + std::ptrdiff_t{next - in_flight} * batch);
                if (next < batches) ask(next % in_flight, questions.data() + std::ptrdiff_t{next} * batch);
            }
        });
        std::sort(answers.begin(), answers.end(), std::greater<>());
        require(std::equal(questions.begin(), questions.end(), answers.begin(),
                           [](int question, int answer) { return answer == -question; }),
                "each question has one answer");
        return seconds / batches;
    });
}

__global__ void answer_batch(int* numbers) { numbers[threadIdx.x] = -numbers[threadIdx.x]; }

double time_batches_by_kernel(int in_flight) {
    const hip::pinned_buffer<int> numbers(std::size_t{batch} * in_flight);
    std::vector<hip::unique_stream> streams;
    while (streams.size() < static_cast<std::size_t>(in_flight)) streams.emplace_back(hipStreamNonBlocking);
    const auto own = [&](int place) { return numbers.data() + std::ptrdiff_t{place} * batch; };
    const auto ask = [&](int place, const int* questions) {
        std::copy_n(questions, batch, own(place));
        hipLaunchKernelGGL(answer_batch, dim3(1), dim3(batch), 0, streams[place].get(), own(place));
    };
    return time_batches(in_flight, ask, [&](int place, int* answers) {
        HIPTHREADS_CHECK(hipStreamSynchronize(streams[place].get()));
        std::copy_n(own(place), batch, answers);
    });
}

struct batch_server {
    __device__ void operator()() const {
        int numbers[8];
        while (const std::size_t count = in.receive_n(numbers, batch / hip::this_thread::get_width())) {
            for (int& number : numbers) number = -number;
            out.send_n(numbers, count);
        }
    }

    hip::channel_port<int> in;
    hip::channel_port<int> out;
};

double time_batches_by_channel(int in_flight) {
    hip::channel<int> down(std::size_t{16} * batch, hip::flow::to_device);
    hip::channel<int> up(std::size_t{16} * batch, hip::flow::to_host);
    hip::thread_group servers;
    const hip::scope_exit dismiss([&] { down.close(); });
    for (int server = 0; server < in_flight; ++server)
        servers.run(wave_size(), batch_server{down.port(), up.port()});
    return time_batches(
        in_flight, [&](int /*place*/, const int* questions) { down.send_n(questions, batch); },
        [&](int /*place*/, int* answers) {
            for (std::size_t count = 0; count < batch;) count += up.receive_n(answers + count, batch - count);
        });
}

/// The argument is the number of batches that are under way at once, on both sides.
void channel_host(benchmark::State& state) {
    const auto in_flight = static_cast<int>(state.range());
    compare(
        state, [&] { return time_batches_by_kernel(in_flight); },
        [&] { return time_batches_by_channel(in_flight); });
}

BENCH_CASE(channel_narrow);
BENCH_CASE(channel_waves);
BENCH_CASE(channel_round_trip);
BENCH_CASE(channel_host)->Arg(1)->Arg(8);

}  // namespace bench
