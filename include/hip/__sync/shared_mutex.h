#pragma once

#include <hip/__sync/mutex.h>

namespace hipthreads {
namespace detail {

/// A writer takes word_, counts itself in state_ and waits for the others there to drain. A reader that finds
/// a writer queues for word_ like one, and holds it only to count itself in. So neither side starves the
/// other.
///
/// state_ bits | meaning
/// 63          | has_parked: a reader has parked for the writers
/// 62..32      | the writers: the one that holds word_, and any that have yet to count themselves out
/// 31..0       | the readers, who are counted and not identified
///
/// Counting out is an unlock's last access, and all wait for it. So the next owner may destroy the mutex.
class HIPTHREADS_ANALYSIS(capability("mutex")) basic_shared_mutex {
public:
    __device__ void lock(source_location where = source_location::current())
        HIPTHREADS_ANALYSIS(acquire_capability()) HIPTHREADS_UNANALYSED {
        lock_or_skip(where);
    }

    __device__ bool try_lock(source_location where = source_location::current())
        HIPTHREADS_ANALYSIS(try_acquire_capability(true)) {
        const caller self;
        const u64 seen = anywhere::load<order::relaxed, scope::device>(state_);
        if (members(seen) != 0 || !word_.try_lock(self, where)) return false;
        const auto enter = [](u64 state) { return members(state) == 0 ? state + writer : state; };
        if (members(anywhere::update<order::acquire, scope::device>(state_, enter)) == 0) return true;
        word_.unlock(self);
        return false;
    }

    __device__ void unlock(source_location where = source_location::current())
        HIPTHREADS_ANALYSIS(release_capability()) HIPTHREADS_UNANALYSED {
        const caller self;
        if (word_.expect_held_by(self, where)) admit_readers(self);
    }

    __device__ void lock_shared(source_location where = source_location::current())
        HIPTHREADS_ANALYSIS(acquire_shared_capability()) HIPTHREADS_UNANALYSED {
        lock_shared_or_skip(where);
    }

    __device__ bool try_lock_shared(source_location where = source_location::current())
        HIPTHREADS_ANALYSIS(try_acquire_shared_capability(true)) {
        return count_reader_in() && settle_reader(false, where);
    }

    __device__ void unlock_shared(source_location where = source_location::current())
        HIPTHREADS_ANALYSIS(release_shared_capability()) HIPTHREADS_UNANALYSED {
        const caller self;
        const bool may_be_reader = anywhere::load<order::relaxed, scope::device>(state_) % writer != 0 &&
                                   (!self.is_thread || holds_locks(*this_worker().top));
        if (!expect(
                may_be_reader, misuse::unlock_not_owned,
                "the caller holds no shared lock on this mutex; call unlock_shared once for each lock_shared",
                where)) {
            return;
        }
        wake_if_drained(anywhere::fetch_sub<order::release, scope::device>(state_, 1) - 1);
        self.count_unlock();
        if (lock_order::is_on()) lock_order::note_unlock(this);
    }

protected:
    __device__ bool try_lock_by(deadline limit, source_location where) {
        const caller self;
        return word_.try_lock(self, limit, where) && drain_readers(self, limit, where);
    }

    __device__ bool try_lock_shared_by(deadline limit, source_location where) {
        // Siblings stay out of the line, where on AMD the first to win would hold up the others.
        const bool is_alone = count_bits(active_lanes(where)) == 1;
        const bool is_in = count_reader_in() || (is_alone ? word_.try_lock(caller(), limit, where) &&
                                                                pass_through_line(limit, where)
                                                          : count_reader_in_by(limit, where));
        return is_in && settle_reader(false, where);
    }

private:
    friend mutex_access;

    static constexpr u64 writer = bit(32);
    static constexpr u64 has_parked = bit(63);

    __device__ static u64 members(u64 state) { return state & ~has_parked; }
    __device__ static bool has_writer(u64 state) { return members(state) >= writer; }

    // The keys for parking. The mutex's own address is that of word_.
    __device__ const void* drained_key() const { return &state_; }
    __device__ const void* admitted_key() const { return reinterpret_cast<const char*>(&state_) + 1; }

    __device__ void wake_if_drained(u64 state) const {
        if (members(state) == writer) unpark(drained_key());
    }

    __device__ bool lock_or_skip(source_location where) {
        return expect_one_lane(this, where) && word_.lock(where) &&
               drain_readers(caller(), deadline::never(), where);
    }

    __device__ bool lock_shared_or_skip(source_location where) {
        if (!expect_one_lane(this, where)) return false;
        const bool is_in =
            count_reader_in() || (word_.lock(where) && pass_through_line(deadline::never(), where));
        return is_in && settle_reader(true, where);
    }

    /// For a reader that holds word_.
    __device__ bool pass_through_line(deadline limit, source_location where) {
        const bool is_in = count_reader_in_by(limit, where);
        word_.unlock(caller());
        return is_in;
    }

    __device__ HIPTHREADS_OUTLINED bool drain_readers(caller self, deadline limit, source_location where) {
        anywhere::fetch_add<order::relaxed, scope::device>(state_, writer);
        const wait_result result =
            wait_until({wait_kind::readers, this, where}, limit,
                       {drained_key(), watch::equals(state_, writer, ~has_parked)}, needs_no_mark());
        anywhere::acquire_after<scope::device>(state_);
        if (result != wait_result::satisfied) admit_readers(self);
        return result == wait_result::satisfied;
    }

    __device__ void admit_readers(const caller& self) {
        word_.unlock(self);
        const u64 state = anywhere::fetch_sub<order::release, scope::device>(state_, writer) - writer;
        wake_if_drained(state);
        if ((state & has_parked) != 0 && !has_writer(state)) unpark(admitted_key());
    }

    __device__ bool count_reader_in() {
        if (has_writer(anywhere::load<order::relaxed, scope::device>(state_))) return false;
        if (!has_writer(anywhere::fetch_add<order::relaxed, scope::device>(state_, 1))) return true;
        // A writer came in between. Step back, unless it has already gone.
        const auto step_back = [](u64 state) { return has_writer(state) ? state - 1 : state; };
        const u64 before = anywhere::update<order::relaxed, scope::device>(state_, step_back);
        if (!has_writer(before)) return true;
        wake_if_drained(before - 1);
        return false;
    }

    __device__ HIPTHREADS_OUTLINED bool count_reader_in_by(deadline limit, source_location where) {
        return wait_until(
                   {wait_kind::writer, this, where}, limit,
                   {admitted_key(), watch::equals(state_, 0, has_parked - writer)},
                   [this] { return count_reader_in(); },
                   [this] { anywhere::fetch_or<order::relaxed, scope::device>(state_, has_parked); }) ==
               wait_result::satisfied;
    }

    __device__ bool settle_reader(bool may_have_waited, source_location where) {
        if (platform::may_drop_atomics && !expect_effect(state_, writer - 1, where)) return false;
        if (lock_order::is_on()) word_.log_reader(may_have_waited, where);
        anywhere::acquire_after<scope::device>(state_);
        caller().count_lock();
        return true;
    }

    lock_word word_;
    u64 state_ = 0;
};

}  // namespace detail

class shared_mutex : public detail::basic_shared_mutex {};

class shared_timed_mutex : public detail::timed<detail::basic_shared_mutex> {
public:
    template <class Duration>
    __device__ bool try_lock_shared_for(const Duration& duration,
                                        detail::source_location where = detail::source_location::current())
        HIPTHREADS_ANALYSIS(try_acquire_shared_capability(true)) {
        return try_lock_shared_by(detail::deadline::after(duration), where);
    }

    template <class TimePoint>
    __device__ bool try_lock_shared_until(const TimePoint& time,
                                          detail::source_location where = detail::source_location::current())
        HIPTHREADS_ANALYSIS(try_acquire_shared_capability(true)) {
        return detail::try_on_device_until(
            time, [&](detail::deadline limit) { return try_lock_shared_by(limit, where); });
    }
};

}  // namespace hipthreads
