// A local's address in holders whose members g++ and nvcc cannot tell apart. Warnings go to the output.
#include <hip/channel>
#include <hip/future>
#include <hip/misuse>
#include <hip/parallel>

#include <cstdint>
#include <optional>

#include "scenario.h"

namespace hidden {

// `Word` is a pointer, which is misuse, or a number, which is not. The holders have a real pointer too, as
// those with only numbers leave no doubt.

template <class Word> struct with_constructor {
    __device__ explicit with_constructor(Word given) : word(given) {}
    __device__ with_constructor(const with_constructor& other)
        : word(other.word) {}  // NOLINT(*-equals-default)
    with_constructor& operator=(const with_constructor&) = delete;

    Word word;
};

template <class Word> struct __attribute__((packed)) packed {
    char tag;
    Word word;
    const int* other;
};

template <class Word> struct large {
    Word word;
    const int* others[100];
};

/// Counts the words that arrive as they were sent. It keeps their complement, which is no address.
struct receiver {
    template <class Word> __device__ void take(Word word) const {
        std::uintptr_t bits = 0;
        memcpy(&bits, static_cast<const void*>(&word), sizeof bits);
        if (~bits == complement) atomicAdd(arrived, 1U);
    }
    template <class Holder> __device__ void operator()(const Holder& holder) const { take(holder.word); }

    unsigned* arrived;
    std::uintptr_t complement;
};

template <class Word> __device__ HIPTHREADS_OUTLINED Word as_word(const int* address) {
    return reinterpret_cast<Word>(address);
}

__device__ inline void join_if_made(hip::wthread thread) {
    if (thread.joinable()) thread.join();
}

template <class Word> __device__ void add_to_worklist(unsigned* arrived, const large<Word>* empty) {
    hip::parallel_for_each(
        empty, empty + 1, [arrived](const large<Word>& item, hip::feeder<large<Word>>& more) {
            const int own = 0;
            // The second pointer carries the complement to the lane that gets the item.
            if (item.others[0] == nullptr) {
                more.add(
                    {as_word<Word>(&own), {reinterpret_cast<const int*>(~as_word<std::uintptr_t>(&own))}});
            } else {
                receiver{arrived, reinterpret_cast<std::uintptr_t>(item.others[0])}(item);
            }
        });
}

/// Hands the address over in ten ways, each from a line of its own.
template <class Word>
__device__ void hand_over(unsigned* arrived, hip::channel_port<large<Word>> port, const large<Word>* empty) {
    const int local = 0;
    const Word word = as_word<Word>(&local);
    const receiver take{arrived, ~as_word<std::uintptr_t>(&local)};
    const large<Word> holder{word, {}};

    join_if_made(hip::wthread(take, with_constructor<Word>(word)));
    join_if_made(hip::wthread(take, packed<Word>{1, word, nullptr}));
    join_if_made(hip::wthread(take, holder));
    join_if_made(hip::wthread([take, holder] { take(holder); }));
    join_if_made(hip::wthread([take](std::optional<packed<Word>> maybe) { take(*maybe); },
                              std::optional<packed<Word>>({1, word, nullptr})));

    hip::promise<large<Word>> promise;
    promise.set_value(holder);
    join_if_made(
        hip::wthread([take](hip::future<large<Word>> own) { take(own.get()); }, promise.get_future()));

    hip::packaged_task<void()> task([take, holder] { take(holder); });
    join_if_made(hip::wthread(std::move(task)));

    const hip::stop_source source;
    const hip::stop_callback callback(source.get_token(), [take, holder] { take(holder); });
    join_if_made(hip::wthread([source] { source.request_stop(); }));

    large<Word> received{};
    if (port.send(holder) && port.receive(received)) take(received);

    add_to_worklist(arrived, empty);
}

/// With nvcc, the second pointer of a lambda may be the padded end of the member before it.
__device__ inline void capture_beside_others(unsigned* arrived) {
    const int local = 0;
    const auto* const address = as_word<const int*>(&local);
    const unsigned count = *arrived;
    join_if_made(
        hip::wthread([arrived, address, count] { atomicAdd(arrived, address == nullptr ? count : 0); }));
}

template <class Word> void run(int rounds) {
    const hip::misuse_recorder recorder;
    const hip::channel<large<Word>> items(1, hip::flow::on_device);
    const on_device<large<Word>> empty;
    on_device<unsigned> arrived;
    in_thread([rounds, count = arrived.get(), port = items.port(), first = empty.get()] __device__ {
        for (int round = 0; round < rounds; ++round) hand_over<Word>(count, port, first);
        if (std::is_pointer_v<Word>) capture_beside_others(count);
    });
    HIPTHREADS_CHECK(hipDeviceSynchronize());
    std::printf("arrived: %u, recorded: %zu\n", *arrived, recorder.count(hip::misuse::private_address));
}

/// Its copies leave the padding as they find it.
struct flag {
    flag() = default;
    __device__ flag(const flag& other) : is_set(other.is_set) {}  // NOLINT(*-equals-default)
    flag& operator=(const flag&) = delete;

    __device__ void operator()() const {}

    alignas(8) bool is_set = false;
};

/// Leaves an address all over the memory that the next threads, results and callbacks will get.
__device__ inline void soil_thread_storage(const int* address) {
    constexpr int blocks = 8;
    constexpr std::size_t size = hip::detail::block_size;
    void* soiled[blocks];
    for (void*& block : soiled) {
        block = hip::detail::device::allocate(size, hip::detail::source_location::current());
        for (std::size_t word = 0; word < size / sizeof address; ++word)
            static_cast<const int* volatile*>(block)[word] = address;
    }
    for (void* block : soiled) hip::detail::device::deallocate(block, size);
}

__device__ HIPTHREADS_OUTLINED inline void hand_over_flags(const int* address) {
    soil_thread_storage(address);
    join_if_made(hip::wthread([](const flag&) {}, flag()));

    soil_thread_storage(address);
    hip::promise<flag> promise;
    promise.set_value(flag());
    join_if_made(hip::wthread([](hip::future<flag> own) { own.get(); }, promise.get_future()));

    soil_thread_storage(address);
    hip::packaged_task<void()> task{flag()};
    join_if_made(hip::wthread(std::move(task)));

    const hip::stop_source source;
    soil_thread_storage(address);
    const hip::stop_callback callback(source.get_token(), flag());
    join_if_made(hip::wthread([source] { source.request_stop(); }));
}

}  // namespace hidden

SCENARIO(old_addresses_in_thread_storage) {
    in_thread([] __device__ {
        // The address is in the middle, so that it stays in the array whatever its lowest byte becomes.
        const int local[256] = {};
        hidden::hand_over_flags(&local[128]);
    });
    HIPTHREADS_CHECK(hipDeviceSynchronize());
}

SCENARIO(hidden_pointers_to_a_local) { hidden::run<const int*>(1); }
SCENARIO(hidden_numbers) { hidden::run<std::uintptr_t>(3); }
