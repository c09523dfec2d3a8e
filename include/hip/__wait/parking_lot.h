// The parking lot holds the seats of waiting threads by key, which is usually the address that they wait on.
#pragma once

#include <hip/__wait/alarm_tree.h>
#include <hip/__wait/run_queue.h>
#include <hip/__wait/seat.h>
#include <hip/__wait/trace.h>

namespace hipthreads::detail {

/// A bucket is a ring of seats, oldest first, under a lock.
struct alignas(32) seat_bucket {
    /// This bit of `generation` says that the bucket is called: a queued work item will wake all its seats.
    static constexpr u32 is_called = 1;
    static constexpr u32 one_generation = 2;
    static constexpr u32 no_generation = 1;

    /// These two are for code that holds the lock over several steps. Other code uses parking_lot::locked.
    __device__ bool try_lock() { return exchange<order::acquire, scope::device>(is_locked, 1) == 0; }
    __device__ void unlock() { store<order::release, scope::device>(is_locked, 0); }

    __device__ u32 current_generation() const {
        return load<order::relaxed, scope::device>(generation) & ~is_called;
    }
    __device__ bool has(const seat& place) const { return place.generation == current_generation(); }

    /// Returns null if the bucket is empty or called. Without the lock, the result is only a hint.
    __device__ seat* first_uncalled() const {
        const bool is_uncalled = (load<order::relaxed, scope::device>(generation) & is_called) == 0;
        seat* const oldest = first();
        return is_uncalled ? oldest : nullptr;
    }

    __device__ seat* first() const {
        return reinterpret_cast<seat*>(load<order::relaxed, scope::device>(first_address));
    }
    __device__ void set_first(seat* place) {
        store<order::relaxed, scope::device>(first_address, reinterpret_cast<u64>(place));
    }
    __device__ seat* after(const seat& place) const { return place.next != first() ? place.next : nullptr; }

    __device__ void add(seat& place, bool goes_first) {
        seat* const oldest = first();
        place.generation = current_generation();
        seat* const next = oldest != nullptr ? oldest : &place;
        seat* const previous = oldest != nullptr ? oldest->previous : &place;
        place.next = next;
        place.previous = previous;
        previous->next = &place;
        next->previous = &place;
        if (oldest == nullptr || goes_first) set_first(&place);
    }

    __device__ void remove(seat& place) {
        seat* const next = place.next;
        seat* const previous = place.previous;
        HIPTHREADS_INVARIANT(place.generation != no_generation && next->previous == &place &&
                             previous->next == &place);
        if (first() == &place) set_first(next != &place ? next : nullptr);
        previous->next = next;
        next->previous = previous;
        place.generation = no_generation;
    }

    u32 is_locked;
    u32 generation;
    u64 first_address;
    union {
        /// In a home bucket, the low half counts the seats here, and the high half counts its keys' seats in
        /// overflow buckets.
        u64 population;
        u64 caller;  ///< In a called overflow bucket, this is the waker's trace_stamp.
    };
    u32 overflowed;  ///< New seats go round the overflow buckets by this counter, and wakers by `served`.
    u32 served;
};

/// A key hashes to a home bucket. Beyond a few seats, its waiters go to overflow buckets, which are further
/// buckets of that key. So a crowd does not queue for one lock, and many workers wake it at once. Waking an
/// overflow bucket wakes all in it, whatever their key: every wait must allow for being woken in vain.
///
/// A waiter marks its primitive, sits down, fences and checks its condition. A waker changes the primitive,
/// and if that was marked, fences and looks here. Any lane may wake. The sweep covers for a waker that cannot
/// see this parking lot, in another module or on the host: each bucket has an alarm, at which a worker checks
/// the conditions of its seats.
///
/// This object only says where the tables are, and may be copied.
class parking_lot {
public:
    static constexpr u32 everyone = ~0U;

    /// The memory at `buckets` and `alarms` must be zeroed.
    __device__ void set_up(seat_bucket* buckets, u32 count, u64* alarms, u32 overflows_per_key) {
        buckets_ = buckets;
        home_count_ = count / 4 * 3;
        overflow_count_ = count / 4;
        overflows_per_key_ = overflows_per_key;
        alarms_.set_up(alarms, count);
    }

    __device__ run_queue& ready() { return ready_; }
    __device__ alarm_tree& alarms() { return alarms_; }
    __device__ u32 bucket_count() const { return home_count_ + overflow_count_; }
    __device__ seat_bucket& bucket(u32 index) { return *platform::in_global_memory(buckets_ + index); }

    /// Adds the seat under its key, and has the sweep look at its bucket by `due`.
    __device__ void sit_down(seat& place, bool goes_first, u64 due, seat::status_value status = seat::awake) {
        const void* const key = place.key;
        u32 index = home_of(key);
        seat_bucket& home = bucket(index);
        // Both halves are compared, so that no newcomer in the home bucket passes seats that overflowed.
        if (fetch_add<order::relaxed, scope::device>(home.population, 1) >= home_capacity && !goes_first) {
            fetch_add<order::relaxed, scope::device>(home.population, one_in_overflow - 1);
            index = overflow_of(key, fetch_add<order::relaxed, scope::device>(home.overflowed, 1));
        }
        place.status = status;
        place.bucket = index;
        u64 alarm = no_time;
        locked(index, [&](seat_bucket& own) {
            // Whoever claims this leaf from now on will find the seat.
            alarm = alarms_.time_of(alarms_.leaf_of(index));
            own.add(place, goes_first);
        });
        if (due < alarm) alarms_.set(alarms_.leaf_of(index), due);
    }

    /// Takes the seat out of the parking lot, and returns its last status.
    __device__ u32 stand_up(seat& place) {
        const u32 status = load<order::acquire, scope::device>(place.status);
        return status >= seat::unparked ? status : withdraw(place, status);
    }

    /// Clears the seat's last alarm and sets the next. Does nothing to a seat that is being woken.
    __device__ HIPTHREADS_OUTLINED void set_next_alarm(seat& place, u64 time) {
        change_alarm(place, time, [&] {
            place.alarm = time;
            compare_exchange<order::relaxed, scope::device>(place.status, seat::alarmed, seat::awake);
        });
    }

    __device__ HIPTHREADS_OUTLINED void advance_alarm(seat& place, u64 time) {
        change_alarm(place, time, [&] { place.alarm = smaller(place.alarm, time); });
    }

    __device__ bool may_have(const void* key) { return population_at(home_of(key)) != 0; }

    /// Takes the oldest seat of a key out of its bucket, or returns null. The caller must signal the seat.
    __device__ __forceinline__ seat* take_one(const void* key) {
        search one{key, 1};
        return count_seats(one) ? take_next(one) : nullptr;
    }

    template <order Order = order::release>
    __device__ HIPTHREADS_INNER_STEP void signal(seat& place, seat::status_value value, u64 stamp = 0) {
        if (value >= seat::unparked && is_traced()) {
            place.woken_by = stamp != 0 ? stamp : trace_stamp::of_caller();
            platform::release_fence();
        }
        u32& status = *platform::in_global_memory(&place.status);
        const u32 before = exchange<Order, scope::device>(status, value);
        HIPTHREADS_INVARIANT(before < seat::unparked);
        if (before != seat::asleep) return;
        acquire_after<scope::device>(status);
        ready_.push({work_item::resume, &place});
    }

    /// Wakes at least `count` of a key's waiters, or all that there are.
    __device__ __forceinline__ void unpark(const void* key, u32 count) {
        search wanted{key, count};
        if (!count_seats(wanted)) return;
        if (wanted.count > 1 && wanted.count >= wanted.at_home + wanted.in_overflows)
            return unpark_all(wanted);
        // Relaxed is enough: the fence of the bucket's unlock makes the signal a release.
        for (seat* taken = nullptr; wanted.count-- > 0 && (taken = take_next(wanted)) != nullptr;)
            signal<order::relaxed>(*taken, seat::unparked);
    }

    /// Wakes all the seats of an overflow bucket. This runs the work item that call_overflows queues.
    __device__ HIPTHREADS_OUTLINED void wake_overflow(u32 index) {
        seat* chain = nullptr;
        u64 stamp = 0;
        locked(index, [&](seat_bucket& own) {
            stamp = own.caller;
            chain = own.first();
            if (chain != nullptr) chain->previous->next = nullptr;
            own.set_first(nullptr);
            store<order::relaxed, scope::device>(own.generation,
                                                 own.current_generation() + seat_bucket::one_generation);
        });
        while (chain != nullptr) {
            count_out(chain->key, index);
            signal(*replace(chain, chain->next), seat::unparked, stamp);
        }
    }

    template <class Section> __device__ void locked(u32 index, Section section) {
        seat_bucket& own = bucket(index);
        spin_locked<scope::device>(own.is_locked, [&] { section(own); });
    }

private:
    static constexpr u32 home_capacity = 16;
    static constexpr u64 one_in_overflow = bit(32);

    __device__ static u32 hash(u64 value, u32 range) {
        const u64 mixed = value * scatter;
        return static_cast<u32>((((mixed ^ mixed >> 29) * scatter) >> 32) * range >> 32);
    }
    __device__ u32 home_of(const void* key) const { return hash(reinterpret_cast<u64>(key), home_count_); }
    __device__ u32 overflow_of(const void* key, u32 turn) const {
        const u64 which = turn & (overflows_per_key_ - 1);
        return home_count_ + hash(reinterpret_cast<u64>(key) ^ which << 52, overflow_count_);
    }

    __device__ HIPTHREADS_OUTLINED u32 withdraw(seat& place, u32 status) {
        bool was_seated = false;
        locked(place.bucket, [&](seat_bucket& own) {
            was_seated = own.has(place);
            if (was_seated) own.remove(place);
        });
        if (was_seated) count_out(place.key, place.bucket);
        // If the seat was not in its bucket, a waker has taken it, and the signal is on the way.
        while (!was_seated && (status = load<order::acquire, scope::device>(place.status)) < seat::unparked)
            platform::pause(200);
        return status;
    }

    template <class Change> __device__ void change_alarm(seat& place, u64 time, Change change) {
        locked(place.bucket, [&](seat_bucket& own) {
            if (own.has(place)) change();
        });
        alarms_.set(alarms_.leaf_of(place.bucket), time);
    }

    __device__ u64 population_at(u32 home) {
        return load<order::relaxed, scope::device>(bucket(home).population);
    }

    __device__ void count_out(const void* key, u32 index) {
        const u64 one = index < home_count_ ? 1 : one_in_overflow;
        const u64 before = fetch_sub<order::relaxed, scope::device>(bucket(home_of(key)).population, one);
        HIPTHREADS_INVARIANT(static_cast<u32>(before / one) != 0);
    }

    /// Takes up to `most` seats of a key out of a bucket, and returns them in a chain, oldest first.
    __device__ HIPTHREADS_INNER_STEP seat* take_from(u32 index, const void* key, u32 most) {
        seat* chain = nullptr;
        seat_bucket& own = bucket(index);
        const auto take_seats = [&] {
            seat* last = nullptr;
            for (seat* next = own.first_uncalled(); next != nullptr && most != 0;) {
                seat& place = *platform::in_global_memory(next);
                const bool has_key = place.key == key;
                next = own.after(place);
                if (!has_key) continue;
                own.remove(place);
                count_out(key, index);
                place.next = nullptr;
                if (last != nullptr) last->next = &place;
                if (replace(last, &place) == nullptr) chain = &place;
                --most;
            }
        };
        // Thousands of wakers may come for a few seats, and would keep new waiters from sitting down.
        spin_locked<scope::device>(own.is_locked, take_seats, [&] { return own.first() == nullptr; });
        return chain;
    }

    /// This is the state of a search for `count` seats of a key.
    struct search {
        const void* key;
        u32 count;
        u32 home = 0;
        u32 at_home = 0;
        u32 in_overflows = 0;
        // These fields track one round of the overflow buckets.
        u32 start = 0;
        u32 passed = 0;
        u32 overflow = 0;
    };

    /// Returns false if no seat is counted in the key's home bucket.
    __device__ HIPTHREADS_INNER_STEP bool count_seats(search& wanted) {
        wanted.home = home_of(wanted.key);
        const u64 population = population_at(wanted.home);
        wanted.at_home = static_cast<u32>(population);
        wanted.in_overflows = static_cast<u32>(population / one_in_overflow);
        return population != 0;
    }

    __device__ __forceinline__ seat* take_next(search& wanted) {
        seat* const taken = wanted.at_home != 0 ? take_from(wanted.home, wanted.key, 1) : nullptr;
        return taken != nullptr || wanted.in_overflows == 0 ? taken : take_from_overflows(wanted);
    }

    __device__ HIPTHREADS_OUTER_STEP seat* take_from_overflows(search& wanted) {
        wanted.passed = 0;
        seat* taken = nullptr;
        HIPTHREADS_ROLLED
        while (taken == nullptr && find_overflow(wanted)) taken = take_from(wanted.overflow, wanted.key, 1);
        return taken;
    }

    __device__ HIPTHREADS_INNER_STEP bool find_overflow(search& wanted) {
        u32& served = bucket(wanted.home).served;
        if (wanted.passed == 0) wanted.start = fetch_add<order::relaxed, scope::device>(served, 1);
        const u32 counted = larger(wanted.passed, 1U);
        bool is_found = false;
        HIPTHREADS_ROLLED
        while (!is_found && wanted.passed < overflows_per_key_) {
            wanted.overflow = overflow_of(wanted.key, wanted.start + wanted.passed++);
            is_found = bucket(wanted.overflow).first_uncalled() != nullptr;
        }
        if (wanted.passed > counted)
            fetch_add<order::relaxed, scope::device>(served, wanted.passed - counted);
        return is_found;
    }

    __device__ HIPTHREADS_OUTER_STEP void unpark_all(const search& wanted) {
        if (wanted.in_overflows != 0) call_overflows(wanted.key);
        for (seat* chain = take_from(wanted.home, wanted.key, everyone); chain != nullptr;)
            signal(*replace(chain, chain->next), seat::unparked);
    }

    __device__ HIPTHREADS_INNER_STEP void call_overflows(const void* key) {
        constexpr u32 batch = 4;  // The loads of a batch are in flight together.
        HIPTHREADS_ROLLED
        for (u32 turn = 0; turn < overflows_per_key_; turn += batch) {
            u32 occupied = 0;
            for (u32 index = 0; index < batch; ++index)
                occupied |= u32{bucket(overflow_of(key, turn + index)).first_uncalled() != nullptr} << index;
            for (; occupied != 0; occupied &= occupied - 1) {
                const u32 overflow = overflow_of(key, turn + lowest_bit(occupied));
                u32 before = 0;
                // The lock ensures that no sweep still reads the key's object once the caller has returned.
                locked(overflow, [&](seat_bucket& own) {
                    if (is_traced()) own.caller = trace_stamp::of_caller();
                    before = fetch_or<order::relaxed, scope::device>(own.generation, seat_bucket::is_called);
                });
                if ((before & seat_bucket::is_called) == 0) ready_.push({work_item::wake_overflow, overflow});
            }
        }
    }

    seat_bucket* buckets_;
    u32 home_count_;
    u32 overflow_count_;
    u32 overflows_per_key_;  ///< This is a power of two, and at least 4.
    alarm_tree alarms_;
    run_queue ready_;
};

}  // namespace hipthreads::detail
