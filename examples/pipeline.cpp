// A pipeline of GPU threads over bounded queues: one makes numbers, three square them, and one adds up the
// squares. Their names are for reports and traces.
#include <hip/condition_variable>
#include <hip/future>
#include <hip/mutex>
#include <hip/thread>

#include <iostream>

class bounded_queue {
public:
    __device__ void push(long value) {
        hip::unique_lock lock(mutex_);
        not_full_.wait(lock, [this] { return pushed_ - popped_ < capacity; });
        values_[pushed_++ % capacity] = value;
        not_empty_.notify_one();
    }

    /// False if the queue is empty and `stop` was requested.
    __device__ bool pop(long& value, const hip::stop_token& stop = {}) {
        hip::unique_lock lock(mutex_);
        if (!not_empty_.wait(lock, stop, [this] { return pushed_ != popped_; })) return false;
        value = values_[popped_++ % capacity];
        not_full_.notify_one();
        return true;
    }

private:
    static constexpr unsigned capacity = 8;

    hip::mutex mutex_;
    hip::condition_variable not_full_;
    hip::condition_variable_any not_empty_;
    long values_[capacity] = {};
    unsigned pushed_ = 0;
    unsigned popped_ = 0;
};

// In global memory: one thread cannot reach another's stack.
__device__ bounded_queue numbers;
__device__ bounded_queue squares;

__device__ long sum_of_squares(long count) {
    hip::this_thread::set_name("adder");
    const hip::jthread maker([count] {
        hip::this_thread::set_name("maker");
        for (long number = 1; number <= count; ++number) numbers.push(number);
    });
    hip::jthread squarers[3];
    for (hip::jthread& squarer : squarers) {
        squarer = hip::jthread([](const hip::stop_token& stop) {
            hip::this_thread::set_name("squarer");
            for (long number = 0; numbers.pop(number, stop);) squares.push(number * number);
        });
    }
    long sum = 0;
    for (long taken = 0, square = 0; taken < count && squares.pop(square); ++taken) sum += square;
    return sum;  // Each jthread is now asked to stop, and joined.
}

int main() try {
    constexpr long count = 500;
    const long sum = hip::async([] __device__() -> long { return sum_of_squares(count); }).get();
    std::cout << "the first " << count << " squares add up to " << sum << '\n';
    return sum == count * (count + 1) * (2 * count + 1) / 6 ? 0 : 1;
} catch (const std::exception& error) {
    std::cerr << "pipeline: " << error.what() << '\n';
    return 1;
}
