// Users get these names from <hip/channel>.
#pragma once

#include <hip/__parallel/channel_port.h>
#include <hip/__thread/wait_for_any.h>

namespace hipthreads {

/// `select` returns this if no case can ever be done, since all their channels are closed.
inline constexpr int all_closed = -1;
/// `select_for` returns this if no case could be done in time.
inline constexpr int timed_out = -2;

namespace detail {

/// Waits until one of the `open` ends may have a ticket. Returns false on a timeout.
template <u32 Count>
__device__ HIPTHREADS_OUTLINED bool wait_for_ends(const channel_end (&ends)[Count], u64 open, deadline limit,
                                                  source_location where) {
    const auto for_each_of = [&](u64 some, auto act) {
        for (; some != 0; some &= some - 1) act(ends[lowest_bit(some)]);
    };
    u64 visited = 0;
    wait_case cases[Count];
    for_each_of(open, [&](const channel_end& end) {
        if (!end.whole().visit(end.sends())) return;
        cases[count_bits(visited)] = {end.until_news(),
                                      end.items().faces_host() ? waker::host : waker::device};
        visited |= bit(static_cast<u32>(&end - ends));
    });
    bool is_sleeper = false;
    const auto mark = [&] {
        for_each_of(visited, [&](const channel_end& end) {
            if (end.items().faces_host()) {
                end.ask_host_to_wake();
            } else if (!is_sleeper) {
                end.own_permits().add_sleeper();
            }
        });
        is_sleeper = true;
    };
    const bool is_in_time = visited != open || detail::wait_for_any(cases, count_bits(open),
                                                                    wait_kind::channel, limit, mark, where);
    for_each_of(visited, [&](const channel_end& end) {
        if (is_sleeper && !end.items().faces_host()) end.own_permits().remove_sleeper();
        end.whole().leave(end.sends());
    });
    return is_in_time && limit.left() != 0;
}

template <class Value> __device__ bool expect_valid(const select_case<Value>& one) {
    constexpr bool sends = std::is_const_v<Value>;
    return one.whole.expect_direction(sends, one.where) &&
           (!sends || detail::expect_sendable(*one.value, one.where));
}

template <class... Values> __device__ transferred try_case(u32 index, const select_case<Values>&... cases) {
    transferred result{};
    u32 number = 0;
    static_cast<void>(
        ((number++ == index && (result = transfer<Values, false>::run(cases.whole, cases.value, 1,
                                                                      deadline::never(), false, cases.where),
                                true)) ||
         ...));
    return result;
}

template <class... Values> __device__ int select_by(deadline limit, const select_case<Values>&... cases) {
    constexpr u32 count = sizeof...(Values);
    static_assert(count >= 1 && count <= most_wait_cases, "hip::select takes 1 to 63 cases");
    const source_location places[] = {cases.where...};
    if (!expect(is_in_thread(), misuse::no_runtime,
                "only a thread can select; in an ordinary kernel, use try_send and try_receive", places[0]) ||
        !expect_one_lane(nullptr, places[0]) || !(detail::expect_valid(cases) && ...)) {
        return all_closed;
    }
    const channel_end ends[] = {{cases.whole, std::is_const_v<Values>}...};
    u64 open = low_bits(count);
    int result = timed_out;
    bool has_waited = false;
    for (bool is_in_time = true;; has_waited = true) {
        // Each round begins at a random case, so that none is passed over for ever.
        const u32 start = random_bits();
        for (u32 step = 0; step < count && result < 0; ++step) {
            const u32 index = (start + step) % count;
            if ((open & bit(index)) == 0) continue;
            const transferred outcome = detail::try_case(index, cases...);
            if (outcome.is_closed) open &= ~bit(index);
            if (outcome.count != 0) result = static_cast<int>(index);
        }
        if (result >= 0 || open == 0 || !is_in_time) break;
        is_in_time = detail::wait_for_ends(ends, open, limit, places[0]);
    }
    for (u32 index = 0; has_waited && index < count; ++index)
        ends[index].pass_on(ends[index].own_permits().load());
    return result < 0 && open == 0 ? int{all_closed} : result;
}

}  // namespace detail

/// Waits until one of the cases can be done, does that one alone, and returns its index. A case is
/// `port.receiving(variable)` or `port.sending(value)`. If several can be done, the choice is random. A case
/// is passed over once its `send` or `receive` would return false, and if all are, the result is
/// `hip::all_closed`.
///
/// One lane of a thread may call it at a time, with 1 to 63 cases. It reports misuse::no_runtime in an
/// ordinary kernel, misuse::same_wave_wait if several lanes call together, and whatever a case's `send` or
/// `receive` would report.
template <class... Values> __device__ int select(const detail::select_case<Values>&... cases) {
    return detail::select_by(detail::deadline::never(), cases...);
}

/// Acts as `select`, but returns `hip::timed_out` if no case could be done within `duration`.
template <class Duration, class... Values>
__device__ int select_for(const Duration& duration, const detail::select_case<Values>&... cases) {
    return detail::select_by(detail::deadline::after(duration), cases...);
}

}  // namespace hipthreads
