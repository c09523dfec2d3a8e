#include "carrier.h"

#include <pthread.h>

#include <algorithm>
#include <mutex>
#include <system_error>

#include "os_semaphore.h"
#include "overflow_signal.h"
#include "thread_storage.h"
#include "timeline.h"

namespace hipthreads::cpu {
namespace {

/// Lanes have stacks of their own. This one holds little more than the thread-local storage.
constexpr std::size_t own_stack_size = 1 << 20;
constexpr std::size_t most_idle = 32;
/// With more suspended, they give up their spare stacks: a process may have only so many mappings.
constexpr std::size_t many_suspended = 64;

/// It stands in the loop of one scheduler, and each shared library has its own.
struct idle_carrier {
    carrier* self;
    void (*work)();
};

struct carrier_pool {
    std::mutex mutex;
    std::vector<idle_carrier> idle;
    std::size_t suspended = 0;
};

carrier_pool& pool() {
    // It is never destroyed, since kernels may run while the program exits.
    static auto* const instance = new carrier_pool;
    return *instance;
}

/// The thread-local storage of a library that is opened later is not put on the stack.
std::size_t size_of_thread_storage() {
    static const std::size_t total = [] {
        std::size_t sum = 0;
        for_each_thread_storage([&](const void* /*data*/, std::size_t size) { sum += size; });
        return sum;
    }();
    return total;
}

thread_local carrier* current_carrier = nullptr;

}  // namespace

class carrier {
public:
    /// It owns itself, and waits for a place.
    static carrier& start(const grid& launch, void (*work)()) {
        auto made = std::unique_ptr<carrier>(new carrier(launch, work));
        pthread_attr_t attributes;
        pthread_attr_init(&attributes);
        pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
        pthread_attr_setguardsize(&attributes, 0);
        pthread_attr_setstacksize(&attributes, own_stack_size + size_of_thread_storage());
        pthread_t thread{};
        const int code = pthread_create(&thread, &attributes, serve, made.get());
        pthread_attr_destroy(&attributes);
        if (code != 0)
            throw std::system_error(code, std::generic_category(), "hipThreads: no OS thread for a block");
        return *made.release();
    }

    bool suits(const grid& launch) const { return launch.stack_size == stack_size_; }
    block_runner& runner() { return *runner_; }

    void give(residency place) {
        given_ = std::move(place);
        has_place_.release();
    }

    void await_place() {
        has_place_.acquire();
        runner_->move_in(std::exchange(given_, {}));
    }

private:
    carrier(const grid& launch, void (*work)())
        : runner_(std::make_unique<block_runner>(launch)), stack_size_(launch.stack_size), work_(work) {}

    static void* serve(void* address) {
        std::unique_ptr<carrier> self(static_cast<carrier*>(address));
        current_carrier = self.get();
        self->run_blocks();
        const residency last = self->runner_->move_out();
        self.reset();
        if (last.finish) last.finish();
        return nullptr;
    }

    void run_blocks() {
        const signal_stack for_overflow;
        const sanitizer_thread as_one_thread;
        await_place();
        residency& place = runner_->place();
        if (work_ == nullptr) timeline::begin(place.turn);
        for (runner_->run(work_); place.take_next && place.take_next(place.block); runner_->run())
            runner_->move_in(runner_->move_out());
    }

    std::unique_ptr<block_runner> runner_;
    const std::size_t stack_size_;
    void (*const work_)();
    os_semaphore has_place_;
    residency given_{};
};

void start_carrier(residency place) {
    carrier& fresh = carrier::start(*place.launch, nullptr);
    fresh.give(std::move(place));
}

carrier& own_carrier() { return *current_carrier; }

bool pass_on(void (*work)()) {
    carrier& self = own_carrier();
    const grid& launch = *self.runner().place().launch;
    carrier* next = nullptr;
    {
        const std::lock_guard<std::mutex> lock(pool().mutex);
        if (++pool().suspended > many_suspended) self.runner().trim();
        std::vector<idle_carrier>& idle = pool().idle;
        const auto suits = [&](idle_carrier each) { return each.work == work && each.self->suits(launch); };
        if (const auto found = std::find_if(idle.rbegin(), idle.rend(), suits); found != idle.rend()) {
            next = found->self;
            idle.erase(std::next(found).base());
        }
    }
    try {
        if (next == nullptr) next = &carrier::start(launch, work);
    } catch (const std::system_error&) {
        return false;
    }
    next->give(self.runner().move_out());
    self.await_place();
    return true;
}

void pass_to(carrier& suspended, void (*work)()) {
    carrier& self = own_carrier();
    residency place = self.runner().move_out();
    bool stays = false;
    {
        const std::lock_guard<std::mutex> lock(pool().mutex);
        --pool().suspended;
        stays = pool().idle.size() < most_idle;
        if (stays) pool().idle.push_back({&self, work});
    }
    suspended.give(std::exchange(place, {}));
    if (!stays) self.runner().abandon();
    self.await_place();
}

}  // namespace hipthreads::cpu
