// These threads stay on the device and answer the host's questions. While there is none, the GPU is free.
//
// Most questions come in batches, and an urgent one has a channel of its own, so that it need not wait its
// turn.
#include <hip/channel>
#include <hip/parallel>

#include <algorithm>
#include <iostream>
#include <numeric>
#include <vector>

struct answer {
    unsigned start;
    unsigned steps;
};

/// Counts the steps of the Collatz sequence, down to 1.
__host__ __device__ answer answer_to(unsigned start) {
    unsigned steps = 0;
    for (unsigned long long number = start; number != 1; ++steps)
        number = number % 2 == 0 ? number / 2 : 3 * number + 1;
    return {start, steps};
}

struct server {
    static constexpr std::size_t batch = 8;

    __device__ void operator()() const {
        unsigned starts[batch];
        answer found[batch];
        // The loop ends once both channels are closed and empty.
        while (hip::select(urgent.receiving(starts[0]), questions.receiving(starts[0])) != hip::all_closed) {
            std::size_t count = 1;
            while (count < batch && questions.try_receive(starts[count])) ++count;
            for (std::size_t index = 0; index < count; ++index) found[index] = answer_to(starts[index]);
            answers.send_n(found, count);
        }
    }

    hip::channel_port<unsigned> urgent;
    hip::channel_port<unsigned> questions;
    hip::channel_port<answer> answers;
};

int main() try {
    constexpr unsigned count = 100;
    // The channels are destroyed before the group. That closes them, so the servers end after an exception
    // too.
    hip::thread_group servers;
    hip::channel<unsigned> urgent(1, hip::flow::to_device);
    hip::channel<unsigned> questions(count, hip::flow::to_device);
    hip::channel<answer> answers(16, hip::flow::to_host);
    for (int index = 0; index < 4; ++index)
        servers.run(server{urgent.port(), questions.port(), answers.port()});

    std::vector<unsigned> starts(count - 1);
    std::iota(starts.begin(), starts.end(), 1U);
    questions.send_n(starts.data(), starts.size());
    urgent.send(count);

    std::vector<answer> all(count);
    for (std::size_t received = 0; received < count;)
        received += answers.receive_n(all.data() + received, count - received);
    std::sort(all.begin(), all.end(), [](answer a, answer b) { return a.start < b.start; });
    for (unsigned start = 1; start <= count; ++start) {
        if (all[start - 1].steps != answer_to(start).steps)
            throw std::logic_error("the host counts otherwise");
    }
    const answer longest =
        *std::max_element(all.begin(), all.end(), [](answer a, answer b) { return a.steps < b.steps; });
    std::cout << "up to " << count << ", the longest way is from " << longest.start << ": " << longest.steps
              << " steps\n";
} catch (const std::exception& error) {
    std::cerr << "service: " << error.what() << '\n';
    return 1;
}
