#include "runtime.h"

#include <hip/__host/settings.h>

#include <chrono>

#include "../diagnostics/stall_report.h"
#include "launch.h"
#include "poll_pace.h"
#include "runtime_table.h"

namespace hipthreads::detail {

device_runtime::device_runtime(int device)
    : device_(device),
      resources_(std::make_unique<device_resources>()),
      pinned_(std::make_unique<pinned_pool>()),
      dispatcher_(device, *resources_),
      calls_(dispatcher_, *resources_),
      gate_(std::make_unique<start_gate>(dispatcher_, *resources_, calls_)),
      port_(dispatcher_, *resources_, calls_),
      stalls_(dispatcher_, *resources_, port_, *gate_, calls_, waits_),
      service_(dispatcher_, *resources_, port_, *gate_, calls_, stalls_) {
    scope_exit wait_before_release([this] { wait_until_gone(); });
    resources_->prepare();
    tables_ = reset_witness(resources_->tables());
    calls_.start(device);
    service_.start(device, [this] { return was_reset(); });
    wait_before_release.release();
}

bool device_runtime::try_to_add_user() noexcept {
    if (!is_usable()) return false;
    // No user may come after the last one has released the resources.
    std::size_t users = users_.load(std::memory_order_relaxed);
    while (users != 0 && !users_.compare_exchange_weak(users, users + 1, std::memory_order_relaxed)) {
    }
    return users != 0;
}

void device_runtime::drop_user() noexcept {
    if (users_.fetch_sub(1, std::memory_order_acq_rel) == 2 && dispatcher_.has_failed()) retire();
}

/// Calls `use` with the resources, unless the dispatcher is over.
template <class Use> void device_runtime::while_alive(Use use) {
    if (!try_to_add_user()) return;
    const scope_exit let_go([this] { drop_user(); });
    const auto kept = keep_resources();
    if (!dispatcher_.is_over()) use();
}

void device_runtime::help_out() {
    if (dispatcher_.is_up()) port_.serve_if_asked();
    if (gate_->lines().holds_any()) gate_->lines().release_due();
}

void device_runtime::make_way_for_message() {
    if (dispatcher_.is_due()) while_alive([this] { make_way(); });
}

void device_runtime::make_way() {
    // Leaving takes less than the usual time, unless the device is slow or busy. The longer time is spent
    // only on a launch which says that it may leave, or which runs so slowly that it has said nothing since
    // the caller began to hold back.
    static constexpr std::chrono::microseconds usual_time_to_leave{300};
    static constexpr std::chrono::microseconds longest_time_to_leave{20'000};
    constexpr std::chrono::microseconds time_to_reach_driver{100};
    const scheduler_status& status = resources_->box().status;
    const auto read = [](const u32& word) { return __atomic_load_n(&word, __ATOMIC_RELAXED); };
    // A reset may free the mailbox once the kernel has left.
    const u32 rounds_before = dispatcher_.is_up() ? read(status.rounds) : 0;
    const auto patience = [&] {
        const bool is_slow =
            read(status.launch) == dispatcher_.launch() && read(status.rounds) == rounds_before;
        return is_slow || read(status.may_leave) != 0 ? longest_time_to_leave : usual_time_to_leave;
    };
    const bool has_frees = waits_.frees.load(std::memory_order_relaxed) != 0;
    const poll_pace waited;
    while (dispatcher_.is_due() && dispatcher_.is_up() && waited.so_far() < patience()) {
        port_.serve();
        backend::relax();
    }
    if (dispatcher_.is_due()) return dispatcher_.put_off_leaving();
    // A free that has been waiting must get to the driver before the next launch does. If it waited there for
    // that launch instead, the launch could get no more workers or storage.
    if (!has_frees) return;
    while (waits_.frees.load(std::memory_order_relaxed) != 0 && waited.so_far() < query_period)
        std::this_thread::yield();
    std::this_thread::sleep_for(time_to_reach_driver);
}

void device_runtime::check_kernel() {
    const relaxed_capture capture;
    const hipError_t code = was_reset() ? hipSuccess : backend::look_for_fault(resources_->stream());
    if (code != hipSuccess && code != hipErrorNotReady) {
        static_cast<void>(hipGetLastError());
        trace_buffer::write_before_death();  // If the exception is not caught, there is no later chance.
        dispatcher_.fail(error(code, "the scheduler's kernel", describe_fault(code)));
    }
    dispatcher_.throw_if_failed();
}

void device_runtime::check_for_fault() {
    while_alive([this] { check_kernel(); });
    dispatcher_.throw_if_failed();
}

template <class IsDone> void device_runtime::await_keeper(IsDone is_done) {
    constexpr std::chrono::microseconds poll_period{100};
    // A poll only reads memory, but a check for a fault is a HIP call.
    constexpr unsigned polls_between_checks = 64;
    dispatcher_.hold();
    const scope_exit let_go([this] { dispatcher_.let_go(); });
    for (unsigned round = 1; !is_done(); ++round) {
        std::this_thread::sleep_for(poll_period);
        if (round % polls_between_checks == 0) check_kernel();
    }
}

unsigned device_runtime::hardware_concurrency() {
    if (port_.concurrency() == 0) await_keeper([&] { return port_.concurrency() != 0; });
    return port_.concurrency();
}

/// Later work on a stream that waits for a thread blocks a hardware queue. Once all are blocked, no launch
/// could add a worker, and the threads that those streams wait for might share a single one. So the pool is
/// filled before that.
void device_runtime::prepare_for_stream_join(hipStream_t stream) {
    constexpr std::chrono::milliseconds time_to_launch{2};
    if (!dispatcher_.begins_to_need_full_pool(stream)) return;
    const u32& present = resources_->box().status.present_workers;
    for (const poll_pace waited; __atomic_load_n(&present, __ATOMIC_RELAXED) < resources_->shape().workers &&
                                 waited.so_far() < time_to_launch;
         waited.rest(deadline::never())) {
        port_.serve();
        help_out();
    }
}

std::string device_runtime::list_threads() {
    std::string text = dispatcher_.has_failed() ? "the scheduler has failed, and its threads are lost"
                                                : describe_no_threads();
    while_alive([&] {
        if (dispatcher_.now() == phase::down) return;
        const u32 number = port_.ask_for_listing();
        std::shared_ptr<const thread_listing> listing;
        const auto limit = std::chrono::steady_clock::now() +
                           std::chrono::duration<double>(settings::get().seconds_for_hip());
        await_keeper([&] {
            return (listing = port_.listing_since(number)) || std::chrono::steady_clock::now() > limit;
        });
        text = listing != nullptr
                   ? describe_threads(*listing, resources_->shape().workers,
                                      dispatcher_.made_after(listing->taken_from_host), gate_->count_held())
                   : describe_late_launch();
    });
    return text;
}

/// A reset by another module, or through CUDA's own call, is found only afterwards. At exit CUDA stops
/// answering, while the kernel still runs.
bool device_runtime::was_reset() noexcept {
    if (has_exit_begun() || !tables_.is_freed()) return false;
    dispatcher_.abandon(error(hipErrorContextIsDestroyed, "a thread's handle", "the device was reset"));
    return true;
}

bool device_runtime::is_usable() noexcept {
    return !dispatcher_.is_over() && (dispatcher_.is_up() || !was_reset());
}

void device_runtime::wait_before_free() noexcept {
    const u32 launch = dispatcher_.launch();
    const host_waits::counted waiting(waits_.frees);
    try {
        while (!dispatcher_.leaves_within(launch, query_period)) while_alive([this] { check_kernel(); });
    } catch (const error&) {  // NOLINT(bugprone-empty-catch): the free fails too, and so does each join
    }
}

bool device_runtime::try_to_defer(void* pinned, std::size_t bytes) noexcept try {
    bool has_threads = false;
    while_alive([&] {
        // The launch may only be idling after its last thread.
        if (dispatcher_.is_up()) dispatcher_.make_due();
        make_way();
        has_threads = dispatcher_.now() != phase::down;
    });
    return has_threads && deferred_.try_to_add(pinned, bytes);
} catch (const std::exception&) {
    return false;
}

void device_runtime::free_deferred() noexcept {
    if (dispatcher_.now() == phase::down && is_usable()) deferred_.free_all();
}

void device_runtime::close(bool drops_paused_threads) {
    static_cast<void>(is_usable());
    const host_waits::joining waiting(waits_);
    while (!dispatcher_.try_to_close(drops_paused_threads, query_period))
        while_alive([this] { check_kernel(); });
}

void device_runtime::retire() noexcept {
    const std::lock_guard<std::mutex> lock(teardown_mutex_);
    const relaxed_capture capture;
    std::size_t only_this = 1;
    const bool has_no_handle = users_.compare_exchange_strong(only_this, 0, std::memory_order_acq_rel);
    if (resources_ != nullptr) {
        // A reset may have come since the failure.
        is_abandoned_ |= tables_.is_freed();
        wait_until_gone();
    } else if (has_no_handle) {
        is_abandoned_ |= !pinned_->is_mapped();
    }
    if (is_abandoned_ || (!has_no_handle && dispatcher_.has_failed())) return trace_buffer::write_all();
    const on_device scope(device_);
    const std::lock_guard<std::shared_mutex> after_last_use(in_use_);
    // Giving back memory waits for the other modules' threads too, and must not hold them up meanwhile.
    if (resources_ != nullptr) wait_for_all_schedulers(device_);
    deferred_.free_all();
    gate_.reset();
    resources_.reset();
    if (has_no_handle) pinned_.reset();
}

void device_runtime::join_helpers() noexcept {
    dispatcher_.end();
    service_.join();
    calls_.join();
}

void device_runtime::wait_until_gone() noexcept {
    if (std::exchange(is_gone_, true)) return;
    join_helpers();
    if (is_abandoned_) return;
    const on_device scope(device_);
    // The blocks of an extra launch may only now start, and they read what the next kernel clears.
    static_cast<void>(resources_->synchronise());
    // Threads that stay behind have kept the parking lot open to the user's kernels.
    static_cast<void>(try_to_launch(close_scheduler, dim3(1), dim3(1), 0, resources_->stream(), 0U));
    // An error that stays means that the device is lost, and every release would fail too.
    is_abandoned_ = resources_->synchronise() != hipSuccess && resources_->synchronise() != hipSuccess;
    static_cast<void>(hipGetLastError());
}

void device_runtime::begin_exit(bool pauses) noexcept {
    while_alive([&] { dispatcher_.begin_exit(pauses); });
    has_exit_begun_.store(true, std::memory_order_relaxed);
}

void device_runtime::flush_output() noexcept {
    if (!backend::traits.holds_back_output) return;
    while_alive([this] {
        const on_device scope(device_);
        // An idle stream is synchronised, so that a thread that still runs is not waited for.
        try {
            static_cast<void>(
                hipStreamSynchronize(dispatcher_.is_up() ? resources_->side_stream() : resources_->stream()));
        } catch (const error&) {  // NOLINT(bugprone-empty-catch): HIP has shut down
        }
    });
}

void device_runtime::end() noexcept {
    const std::lock_guard<std::mutex> lock(teardown_mutex_);
    join_helpers();
}

static_assert(std::is_nothrow_destructible_v<device_resources>);

}  // namespace hipthreads::detail
