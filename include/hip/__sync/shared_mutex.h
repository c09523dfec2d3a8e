// Users get these names from <hip/shared_mutex>.
#pragma once

#include <hip/__sync/mutex.h>
#include <hip/__wait/wait_word.h>

namespace hipthreads {
namespace detail {

/// A writer takes word_, counts itself in state_ and waits for the others there to leave. A reader that finds
/// a writer queues for word_ as a writer does, and holds it only to count itself in. So neither side starves
/// the other.
///
/// state_ bits | meaning
/// 63..56      | how many have counted out, by which a waiter sees that the mutex changes hands
/// 55          | the mark: a thread has parked until there is no writer, or no one at all
/// 54          | is_reserved, which only `atomically` heeds
/// 53..32      | the writers: the one that holds word_, `atomically`'s, and any that have yet to count out
/// 31..0       | the readers, who are counted and not identified
///
/// Counting out is an unlock's last access, and lockers wait for it. So the next owner may destroy the mutex.
class HIPTHREADS_ANALYSIS(capability("mutex")) basic_shared_mutex {
public:
    /// Waits until no one holds the mutex, and takes it as a writer.
    ///
    /// Only one lane of a wave may call this at a time, and more are misuse::same_wave_wait. It reports
    /// misuse::recursive_lock if the caller is the writer already, and misuse::deadlock if the wait is part
    /// of a cycle of writers. A cycle through a reader is reported as a stall.
    __device__ void lock(  // The host cannot lock; call this in a kernel or a __device__ lambda.
        source_location where = source_location::current())
        HIPTHREADS_ANALYSIS(acquire_capability()) HIPTHREADS_UNANALYSED {
        lock_or_skip(where);
    }

    /// Takes the mutex as a writer if no one holds it, and returns whether it did. Any set of lanes may call
    /// this.
    __device__ bool try_lock(source_location where = source_location::current())
        HIPTHREADS_ANALYSIS(try_acquire_capability(true)) {
        const caller self;
        const u64 seen = state_.load();
        if (members(seen) != 0 || !word_.try_lock(self, where)) return false;
        const auto enter = [](u64 state) { return members(state) == 0 ? state + writer : state; };
        if (members(anywhere::update<order::acquire, scope::device>(state_.bits(), enter)) == 0) return true;
        word_.unlock(self);
        return false;
    }

    /// Releases the writer's lock. Reports misuse::unlock_not_owned unless the calling lane is the writer.
    __device__ void unlock(source_location where = source_location::current())
        HIPTHREADS_ANALYSIS(release_capability()) HIPTHREADS_UNANALYSED {
        const caller self;
        if (word_.expect_held_by(self, where)) admit_readers(self);
    }

    /// Waits until there is no writer, and takes the mutex as a reader.
    ///
    /// Only one lane of a wave may call this at a time, and more are misuse::same_wave_wait. For many lanes,
    /// use atomically() with shared(). It reports misuse::recursive_lock if the caller is the writer.
    __device__ void lock_shared(  // The host cannot lock; call this in a kernel or a __device__ lambda.
        source_location where = source_location::current())
        HIPTHREADS_ANALYSIS(acquire_shared_capability()) HIPTHREADS_UNANALYSED {
        lock_shared_or_skip(where);
    }

    /// Takes the mutex as a reader if no writer holds it or is next, and returns whether it did. Any set of
    /// lanes may call this.
    __device__ bool try_lock_shared(source_location where = source_location::current())
        HIPTHREADS_ANALYSIS(try_acquire_shared_capability(true)) {
        return count_reader_in() && settle_reader(false, where);
    }

    /// Releases a reader's lock.
    ///
    /// Readers are counted and not identified. So this reports misuse::unlock_not_owned only if there is no
    /// reader, or if the calling thread holds no lock at all.
    __device__ void unlock_shared(source_location where = source_location::current())
        HIPTHREADS_ANALYSIS(release_shared_capability()) HIPTHREADS_UNANALYSED {
        const caller self;
        const bool may_be_reader =
            state_.load() % writer != 0 && (!self.is_thread || holds_locks(*this_worker().top));
        if (!expect(
                may_be_reader, misuse::unlock_not_owned,
                "the caller holds no shared lock on this mutex; call unlock_shared once for each lock_shared",
                where)) {
            return;
        }
        count_out<order::release>(1);
        self.count_unlock();
        if (lock_order::is_on()) lock_order::note_unlock(this);
    }

protected:
    __device__ bool try_lock_by(deadline limit, source_location where) {
        return word_.try_lock(caller(), limit, where) && drain_readers(limit, where);
    }

    __device__ bool try_lock_shared_by(deadline limit, source_location where) {
        // Lanes that come together skip the line, where on AMD the first to win would hold up the others.
        const bool is_alone = count_bits(active_lanes(where)) == 1;
        const bool is_in = count_reader_in() || (is_alone ? word_.try_lock(caller(), limit, where) &&
                                                                pass_through_line(limit, where)
                                                          : count_reader_in_by(limit, where));
        return is_in && settle_reader(false, where);
    }

private:
    friend mutex_access;
    friend class shared_claim;

    using state_word = wait_word<u64, bit(55)>;

    static constexpr u64 writer = bit(32);
    static constexpr u64 one_exit = bit(56);
    static constexpr u64 is_reserved = bit(54);
    static constexpr u64 member_bits = is_reserved - 1;

    __device__ static u64 members(u64 state) { return state & member_bits; }
    __device__ static bool has_writer(u64 state) { return members(state) >= writer; }

    // Waiters park under these keys. The mutex's own address is already the key of word_.
    __device__ const void* drained_key() const { return &state_; }
    __device__ const void* admitted_key() const { return reinterpret_cast<const char*>(&state_) + 1; }

    /// `share` is 1 or `writer`.
    template <order O> __device__ void count_out(u64 share) {
        const u64 state = state_.add<O>(one_exit - share) - share;
        if (members(state) == writer || (state & state_word::mark) != 0)
            wake_after_exit(state, share == writer);
    }

    /// The mutex may have been destroyed by now, so this uses only its address.
    __device__ HIPTHREADS_OUTLINED void wake_after_exit(u64 state, bool was_writer) const {
        const bool is_drained = members(state) == writer;
        if (is_drained || (was_writer ? !has_writer(state) : members(state) == 0))
            unpark(is_drained ? drained_key() : admitted_key());
    }

    __device__ wait_site site(wait_kind kind, source_location where) const {
        return {wait_style(kind).with_state_at(sizeof word_), this, where};
    }

    /// Returns when there is room or someone has left. Returns false if the wait was skipped as misuse.
    __device__ HIPTHREADS_OUTLINED bool wait_for_exit(bool is_writer, source_location where) {
        const u64 seen = state_.load();
        const watch has_room =
            watch::equals(state_.bits(), 0, is_writer ? member_bits : is_reserved - writer);
        return state_.wait(site(has_writer(seen) ? wait_kind::writer : wait_kind::readers, where),
                           deadline::never(),
                           {admitted_key(), has_room,
                            watch::differs(state_.bits(), seen & ~(one_exit - 1), ~(one_exit - 1))});
    }

    __device__ bool lock_or_skip(source_location where) {
        return expect_one_lane(this, where) && word_.lock(where) && drain_readers(deadline::never(), where);
    }

    __device__ bool lock_shared_or_skip(source_location where) {
        if (!expect_one_lane(this, where)) return false;
        const bool is_in =
            count_reader_in() || (word_.lock(where) && pass_through_line(deadline::never(), where));
        return is_in && settle_reader(true, where);
    }

    /// Counts a reader in, and unlocks word_, which the reader must hold.
    __device__ bool pass_through_line(deadline limit, source_location where) {
        const bool is_in = count_reader_in_by(limit, where);
        word_.unlock(caller());
        return is_in;
    }

    /// Counts a writer in, and waits for the others to leave. The writer must hold word_.
    __device__ bool drain_readers(deadline limit, source_location where) {
        const bool is_alone =
            members(state_.add<order::relaxed>(writer)) == 0 || wait_until_alone(limit, where);
        state_.acquire();
        if (!is_alone) admit_readers(caller());
        return is_alone;
    }

    __device__ HIPTHREADS_OUTLINED bool wait_until_alone(deadline limit, source_location where) {
        return wait_until(site(wait_kind::readers, where), limit,
                          {drained_key(), watch::equals(state_.bits(), writer, member_bits)},
                          needs_no_mark()) == wait_result::satisfied;
    }

    __device__ void admit_readers(const caller& self) {
        word_.unlock(self);
        // The unlock's fence covers the data, but not the unlock's own store, which must land before the next
        // owner can destroy the mutex. No test sees this order, since the CPU's model hides a write that
        // follows a fence.
        count_out<order::release>(writer);
    }

    __device__ bool count_reader_in() {
        if (has_writer(state_.load())) return false;
        if (!has_writer(state_.add<order::relaxed>(1))) return true;
        count_out<order::relaxed>(1);  // A writer came in between.
        return false;
    }

    __device__ bool count_reader_in_by(deadline limit, source_location where) {
        bool is_in = false;
        for (bool is_in_time = true; !is_in && is_in_time && wait_for_writers(limit, where);
             is_in_time = limit.left() != 0)
            is_in = count_reader_in();
        return is_in;
    }

    __device__ HIPTHREADS_OUTLINED bool wait_for_writers(deadline limit, source_location where) {
        return state_.wait(site(wait_kind::writer, where), limit,
                           {admitted_key(), watch::equals(state_.bits(), 0, is_reserved - writer)});
    }

    __device__ bool settle_reader(bool may_have_waited, source_location where) {
        if (platform::may_drop_atomics && !expect_effect(has_any(state_.bits(), writer - 1), where))
            return false;
        if (lock_order::is_on()) word_.log_reader(may_have_waited, where);
        state_.acquire();
        caller().count_lock();
        return true;
    }

    lock_word word_;
    state_word state_;
};

}  // namespace detail

/// A mutex that any number of readers or one writer may hold.
///
/// Threads and kernels may use it, in the same kinds of memory as a hip::mutex. Readers and writers wait in
/// one line, so neither starves the other.
class shared_mutex : public detail::basic_shared_mutex {};

/// A shared_mutex whose waits can time out. Threads and kernels may use it.
class shared_timed_mutex : public detail::timed<detail::basic_shared_mutex> {
public:
    /// \{
    /// Takes the mutex as a reader unless the time runs out first, and returns whether it did. Any set of
    /// lanes may call this.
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
    /// \}
};

}  // namespace hipthreads
