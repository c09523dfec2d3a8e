// Rounds of a loop that the device decides on, in one kernel.
//
// Users get these names from <hip/parallel>.
#pragma once

#include <hip/__algorithm/stream_call.h>

namespace hipthreads::detail {

/// The rounds are cut into shares, which have consecutive tickets through all rounds. A block draws a ticket,
/// and waits until that ticket's round is open. Whoever finishes a round's last share opens the next.
///
/// A round waits only for blocks that hold its tickets, and those are running. So no block waits for one that
/// is not resident. Ticket 0 stands for the opening of the first round. All-zero bytes are a new one.
class round_tickets {
public:
    /// The items from `first` up to `last` of a round. There are none once the loop is over.
    struct share {
        u64 round;
        u64 first;
        u64 last;
        u64 end_of_round;  ///< The ticket after the round's last.
    };

    /// One lane of a block calls this. It acquires what the earlier rounds wrote.
    template <class Next> __device__ share take(const Next& next) {
        u64 ticket = fetch_add<order::relaxed, scope::device>(drawn_, 1);
        if (ticket == 0) {
            open(0, 1, next);
            ticket = fetch_add<order::relaxed, scope::device>(drawn_, 1);
        }
        u64 end = load<order::relaxed, scope::device>(end_);
        for (u32 rest = 0; end <= ticket; end = load<order::relaxed, scope::device>(end_)) {
            // A short round is over before the pauses have grown, and a long one is not slowed by the polls.
            platform::pause(rest);
            rest = smaller(rest + 20, 2000U);
        }
        if (end == all_rounds_over) return {};
        // The round cannot end without this share, so its description stays as it is.
        acquire_after<scope::device>(end_);
        const u64 first = (ticket - first_ticket_) * share_size_;
        return {round_, first, first + smaller(share_size_, count_ - first), end};
    }

    /// The lane that took the share calls this, once all lanes of its block are done with it.
    template <class Next> __device__ void finish(const share& done, const Next& next) {
        // The tickets are counted from 1.
        if (fetch_add<order::release, scope::device>(finished_, 1) + 2 != done.end_of_round) return;
        acquire_after<scope::device>(finished_);
        open(done.round + 1, done.end_of_round, next);
    }

private:
    static constexpr u64 all_rounds_over = ~u64{0};

    template <class Next> __device__ void open(u64 round, u64 first_ticket, const Next& next) {
        constexpr u64 shares_for_each_block = 4;  // Enough to even out the blocks of a large round.
        const u32 lanes = blockDim.x * blockDim.y;
        const auto count = next(round);
        if (count <= 0) return store<order::relaxed, scope::device>(end_, all_rounds_over);
        round_ = round;
        first_ticket_ = first_ticket;
        count_ = static_cast<u64>(count);
        share_size_ = ((count_ - 1) / (shares_for_each_block * gridDim.x * lanes) + 1) * lanes;
        store<order::release, scope::device>(end_, first_ticket + (count_ - 1) / share_size_ + 1);
    }

    alignas(128) u64 drawn_;
    alignas(128) u64 finished_;

    // The round that is open.
    alignas(128) u64 end_;
    u64 round_;
    u64 first_ticket_;
    u64 count_;
    u64 share_size_;
};

}  // namespace hipthreads::detail

namespace hipthreads_kernels {

template <class Next, class Fn>
HIPTHREADS_PER_MODULE __global__ void __launch_bounds__(detail::largest_block)
    run_rounds(detail::u32* probe, detail::round_tickets* tickets, const detail::carried<Next> next,
               const detail::carried<Fn> fn) {
    using index = std::decay_t<decltype(next.get()(detail::u64{}))>;
    static_assert(
        std::is_integral_v<index> && !std::is_same_v<index, bool>,
        "the first function of hip::parallel_while returns the round's number of items, or 0 to end");
    if (detail::answers_probe(probe)) return;
    detail::platform::mark_loop();
    __shared__ detail::round_tickets::share for_block;
    const detail::u32 lane = detail::thread_in_block();
    for (;;) {
        if (lane == 0) for_block = tickets->take(next.get());
        __syncthreads();
        const detail::round_tickets::share own = for_block;
        if (own.first == own.last) return;
        for (detail::u64 item = own.first + lane; item < own.last; item += blockDim.x * blockDim.y)
            static_cast<void>(fn.get()(own.round, static_cast<index>(item)));
        __syncthreads();
        if (lane == 0) tickets->finish(own, next.get());
        // Without this the optimiser joins this branch to the next, and lane 0 waits for siblings that wait
        // for it.
        detail::platform::reconverge();
    }
}

}  // namespace hipthreads_kernels

namespace hipthreads {
namespace detail {

template <class Next, class Fn> struct HIPTHREADS_PER_MODULE rounds_kernel {
    static_assert(is_kernel_function<Next> && is_kernel_function<Fn>,
                  "hip::parallel_while takes trivially copyable __device__ lambdas or function "
                  "objects" HIPTHREADS_CURE_FOR_CALLABLE);

    using type = void (*)(u32*, round_tickets*, carried<Next>, carried<Fn>);

    static type get() { return hipthreads_kernels::run_rounds<Next, Fn>; }

    static void run(const stream_place* place, const Next& next, const Fn& fn, source_location where) {
        stream_call call(place, "hip::parallel_while", where);
        call.use_waves<rounds_kernel>(true, sizeof(round_tickets::share));
        auto next_argument = carried<Next>::of(next);
        auto fn_argument = carried<Fn>::of(fn);
        round_tickets* tickets = nullptr;
        call.set_up_workspace([&](carver& parts) {
            tickets = parts.take_zeroed<round_tickets>();
            next_argument.take_room(parts);
            fn_argument.take_room(parts);
        });
        call.upload(next_argument, next);
        call.upload(fn_argument, fn);
        call.launch<rounds_kernel>(call.resident_blocks<rounds_kernel>(), tickets, next_argument,
                                   fn_argument);
        call.finish();
    }

    static inline kernel_facts facts;
};

}  // namespace detail

/// Puts one kernel on the stream of `place`, which runs rounds of a loop until the device finds that it is
/// done.
///
/// One lane calls `next(round)`, from round 0, and that returns the round's number of items, or 0 to end.
/// Then `fn(round, i)` runs for each `i` under that number, a lane each. Each round, and each call of `next`,
/// sees what those before it wrote.
///
/// Only the host may call it. It throws `std::length_error` if the workspace is too small.
template <class Next, class Fn>
void parallel_while(const stream_place& place, const Next& next, const Fn& fn,
                    detail::source_location where = detail::source_location::current()) {
    detail::rounds_kernel<Next, Fn>::run(&place, next, fn, where);
}

/// Runs those rounds after the default stream's work, and returns when the last has ended. Only the host may
/// call it.
template <class Next, class Fn>
void parallel_while(const Next& next, const Fn& fn,
                    detail::source_location where = detail::source_location::current()) {
    detail::rounds_kernel<Next, Fn>::run(nullptr, next, fn, where);
}

}  // namespace hipthreads
