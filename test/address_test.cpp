// Addresses that cannot leave a thread, and bytes that only look like one.
#include <hip/channel>
#include <hip/fibers>
#include <hip/future>
#include <hip/parallel>

#include <optional>

#include "support/device_test.h"
#include "support/threads.h"

namespace addresses {

#if defined(__clang__) && !defined(__NVCC__)
constexpr bool is_by_type = true;
#else
constexpr bool is_by_type = false;
#endif

struct ignore {
    template <class... Args> __device__ void operator()(const Args&... /*args*/) const {}
};

template <class... Args> __device__ bool makes_thread(Args&&... args) {
    return hip::jthread(std::forward<Args>(args)...).joinable();
}

struct job {
    int count;
    int* input;
    int* output;
    char name[16];
};

struct batch {
    char tag;
    job jobs[2];
};

class view {
public:
    __device__ view(int* data, std::size_t size) : size_(size), data_(data) {}
    __device__ int* end() const { return data_ + size_; }

private:
    std::size_t size_;
    int* data_;
};

struct padded {
    char first;
    int* data;
    char last;
};

struct range {
    int* data;
    unsigned low;
    unsigned high;
};

struct tagged {
    int is_address : 2;
    union {
        long number;
        int* address;
        padded longer;
    };
    int* after;
};

/// Its copies point into themselves.
class small_vector {
public:
    small_vector() = default;
    __device__ small_vector(const small_vector& other) { *data_ = *other.data_; }
    small_vector& operator=(const small_vector&) = delete;

private:
    int inside_[2] = {};
    int* data_ = inside_;
};

struct unfinished;
struct ring {
    const ring& next;
    unfinished& other;
};

/// Fills every word with the address, and keeps the optimiser from knowing.
template <class T> __device__ HIPTHREADS_OUTLINED void soil(T& object, const void* address) {
    for (std::size_t offset = 0; offset < sizeof object; offset += sizeof address)
        memcpy(reinterpret_cast<char*>(&object) + offset, static_cast<const void*>(&address), sizeof address);
}

struct alignas(128) aligned_check {
    __device__ void operator()() const {
        const volatile auto address = reinterpret_cast<std::uintptr_t>(this);
        DEVICE_CHECK(address % 128 == 0);
    }
};

}  // namespace addresses

TEST_CASE("the address of a local or shared variable makes no thread", "[address]") {
    using namespace addresses;
    watch device;
    const on_device<int> value;
    in_thread([global = value.get()] __device__ {
        int local = 0;
        int other = 0;
        __shared__ int shared;
        int* const pointer = &local;
        const auto flag = static_cast<unsigned char>(*global);
        DEVICE_CHECK(!makes_thread(ignore(), &local) && !makes_thread(ignore(), 1, &shared));
        DEVICE_CHECK(!makes_thread([&] { local = 1; }));
        DEVICE_CHECK(!makes_thread([flag, global, &other] { other = *global + flag; }));
        DEVICE_CHECK(!makes_thread([flag, pointer] { *pointer = flag; }));
        DEVICE_CHECK(!makes_thread([pointer, flag] { *pointer = flag; }));
        DEVICE_CHECK(!makes_thread([global, pointer] { *pointer = *global; }));
        DEVICE_CHECK(!makes_thread(ignore(), job{1, global, pointer, ""}));
        DEVICE_CHECK(!makes_thread(ignore(), batch{'b', {{}, {1, global, pointer, ""}}}));
        DEVICE_CHECK(!makes_thread(ignore(), view(pointer, 1)));
        DEVICE_CHECK(!hip::async(ignore(), &local).valid());
        DEVICE_CHECK(!makes_thread(ignore(), tagged{0, {1}, pointer}));
        DEVICE_CHECK(local == 0 && other == 0);
    });
    device.expect(misuse::private_address, 12);
}

TEST_CASE("the copies for a thread that is refused are destroyed", "[address]") {
    watch device;
    on_device<int> live;
    in_thread([count = live.get()] __device__ {
        int local = 0;
        DEVICE_CHECK(!addresses::makes_thread(addresses::ignore(), counted(count), &local));
    });
    device.expect(misuse::private_address);
    CHECK(*live == 0);
}

TEST_CASE("numbers, padding and unused bytes are not taken for an address", "[address]") {
    using namespace addresses;
    const watch device;
    const on_device<int> value;
    in_thread([global = value.get()] __device__ {
        int local = 0;
        const auto bits = reinterpret_cast<std::uintptr_t>(&local);
        const auto low = static_cast<unsigned>(bits);
        const auto high = static_cast<unsigned>(bits >> 32);
        DEVICE_CHECK(makes_thread(ignore(), range{global, low, high}, bits));
        DEVICE_CHECK(makes_thread([low, high] { DEVICE_CHECK(low != high); }));
        // g++ and nvcc cannot tell these two from a pointer if they are exactly a local's address.
        const unsigned start = is_by_type ? low : 0;
        DEVICE_CHECK(makes_thread([global, start, high] { DEVICE_CHECK(*global == 0 && start != high); }));

        padded stale;
        soil(stale, &local);
        stale.first = stale.last = static_cast<char>(bits);
        stale.data = global;
        DEVICE_CHECK(makes_thread(ignore(), stale));
        DEVICE_CHECK(makes_thread([stale] { DEVICE_CHECK(*stale.data == 0); }));
        DEVICE_CHECK(makes_thread([stale, global] { DEVICE_CHECK(stale.data == global); }));

        job unnamed;
        soil(unnamed, &local);
        unnamed.input = unnamed.output = global;
        tagged number;
        soil(number, &local);
        number.after = global;
        number.number = static_cast<long>(bits);
        std::optional<int*> none = &local;
        none = std::optional<int*>();
        DEVICE_CHECK(makes_thread(ignore(), unnamed, number, none, small_vector()));
        const auto& far = *reinterpret_cast<const ring*>(global);
        DEVICE_CHECK(makes_thread(ignore(), ring{far, *reinterpret_cast<unfinished*>(global)}));
    });
}

TEST_CASE("a result with a local's address is reported in any other thread", "[address]") {
    watch device;
    in_thread([] __device__ {
        int local = 0;
        hip::promise<addresses::job> promise;
        const hip::shared_future<addresses::job> result = promise.get_future();
        promise.set_value({1, nullptr, &local, ""});
        DEVICE_CHECK(result.get().output == &local);
        hip::wthread([result] { DEVICE_CHECK(result.get().count == 1); }).join();

        hip::promise<int&> by_reference;
        by_reference.set_value(local);
        hip::wthread([](hip::future<int&> own) { own.get(); }, by_reference.get_future()).join();

        const auto own_shared_variable = [] {
            __shared__ int shared;
            return &shared;
        };
        hip::async(own_shared_variable).get();
    });
    device.expect(misuse::private_address, 3);
}

TEST_CASE("the fibers of one thread may pass each other a shared variable's address", "[address]") {
    const watch device;
    const auto pass = [] __device__ {
        __shared__ int shared;
        __shared__ hip::promise<int*>* promise;
        if (threadIdx.x == 0) promise = new hip::promise<int*>;
        if (threadIdx.x == 0) promise->set_value(&shared);
        hip::fibers::sync();
        if (threadIdx.x == 1) DEVICE_CHECK(promise->get_future().get() == &shared);
        if (threadIdx.x == 1) delete promise;
    };
    hip::wthread(2, pass).join();
}

TEST_CASE("a task or callback that refers to a local runs in its own thread, and in no other", "[address]") {
    watch device;
    in_thread([] __device__ {
        int local = 0;
        const char step = 1;
        const auto add = [amount = step, total = &local] { *total += amount; };
        hip::packaged_task<void()> task(add);
        task();
        task.reset();
        hip::wthread(std::move(task)).join();

        const hip::stop_source source;
        const hip::stop_callback callback(source.get_token(), add);
        hip::wthread([source] { source.request_stop(); }).join();
        DEVICE_CHECK(local == 1);
    });
    device.expect(misuse::private_address, 2);
}

TEST_CASE("what the library stores is aligned to up to 128 bytes", "[address]") {
    using addresses::aligned_check;
    const watch device;
    const auto store_each = [] __device__ {
        const hip::stop_source source;
        const hip::stop_callback first(source.get_token(), aligned_check());
        const hip::stop_callback second(source.get_token(), aligned_check());
        source.request_stop();
        hip::packaged_task<void()>{aligned_check()}();
    };
    in_one_lane(store_each);
    in_thread(store_each);
    in_thread(aligned_check());
    in_thread([] __device__ { hip::wthread(aligned_check()).join(); });
}

namespace addresses {

__device__ HIPTHREADS_OUTLINED inline void count_up(int* numbers) {
    for (int index = 0; index < 4; ++index) numbers[index] = index + 1;
}

struct message {
    const int* source;
    char text[71];
    bool is_urgent;
};

}  // namespace addresses

TEST_CASE("a loop with a local's address in any capture is reported, or gives the right sum", "[address]") {
    const hip::misuse_recorder recorder;
    on_device<int> sum;
    in_thread([out = sum.get()] __device__ {
        int local[4];
        addresses::count_up(local);
        const int* weights = local;
        const int scale = *out + 2;
        hip::parallel_for(0, 4, [=](int index) { atomicAdd(out, weights[index] * scale); });
        hip::parallel_for_each(out, out + 1, [=](int) { atomicAdd(out, weights[3] * scale); });
    });
    const std::size_t reports = recorder.count(misuse::private_address);
    CHECK(((reports == 2 && *sum == 0) || (reports == 0 && *sum == 28)));
}

TEST_CASE("a member behind unused bytes arrives as it was, whatever those hold", "[address]") {
    using addresses::message;
    const watch device;
    const on_device<int> value;
    in_thread([global = value.get()] __device__ {
        int local = 0;
        message stale;
        addresses::soil(stale, &local);
        stale.source = global;
        stale.text[0] = '\0';
        stale.is_urgent = false;
        hip::wthread([](const message& own) { DEVICE_CHECK(!own.is_urgent && *own.source == 0); }, stale)
            .join();
    });
}

TEST_CASE("a pointer that is null, but might have been to a local, may go to another thread", "[address]") {
    const watch device;
    on_device<int> calls;
    in_thread([counter = calls.get()] __device__ {
        int local = 0;
        const int* const maybe = *counter == 0 ? nullptr : &local;
        hip::wthread([maybe, counter] { *counter = maybe == nullptr ? 1 : 2; }).join();
    });
    CHECK(*calls == 1);
}
