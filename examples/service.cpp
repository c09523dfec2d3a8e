// Threads that stay on the device and answer the host's questions. While there is none, the GPU is free.
#include <hip/channel>
#include <hip/parallel>

#include <future>
#include <iostream>

struct answer {
    unsigned long long start;
    unsigned steps;
};

/// Of the Collatz sequence, down to 1.
__host__ __device__ unsigned steps_from(unsigned long long number) {
    unsigned steps = 0;
    for (; number != 1; ++steps) number = number % 2 == 0 ? number / 2 : 3 * number + 1;
    return steps;
}

int main() try {
    constexpr unsigned count = 100;
    hip::channel<unsigned long long> questions(16, hip::flow::to_device);
    hip::channel<answer> answers(16, hip::flow::to_host);

    hip::thread_group servers;
    const hip::scope_exit dismiss([&] { questions.close(); });
    const auto serve = [in = questions.port(), out = answers.port()] __device__ {
        for (unsigned long long start = 0; in.receive(start);) out.send({start, steps_from(start)});
    };
    for (int index = 0; index < 4; ++index) servers.run(serve);

    // The channels are short, so one host thread asks while another listens.
    std::future<void> asking = std::async(std::launch::async, [&] {
        for (unsigned start = 1; start <= count; ++start) questions.send(start);
    });
    answer longest{};
    unsigned right = 0;
    for (unsigned index = 0; index < count; ++index) {
        answer next{};
        right += answers.receive(next) && next.steps == steps_from(next.start) ? 1 : 0;
        if (next.steps > longest.steps) longest = next;
    }
    asking.get();
    std::cout << "up to " << count << ", the longest way is from " << longest.start << ": " << longest.steps
              << " steps\n";
    return right == count ? 0 : 1;
} catch (const std::exception& error) {
    std::cerr << "service: " << error.what() << '\n';
    return 1;
}
