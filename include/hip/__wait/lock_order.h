// This is the locks' side of check::lock_order. Any set of lanes may call it, but only if `is_on()`.
#pragma once

#include <hip/__report/order_log.h>
#include <hip/__wait/caller.h>

namespace hipthreads::detail {

struct lock_note {
    const void* mutex;
    bool may_have_waited;
    bool is_first_ever;  ///< If this is set, what the log knows of the address was about another mutex.
    source_location where;
};

/// An order_writer does one lane's work on one log.
class order_writer {
public:
    __device__ HIPTHREADS_INNER_STEP explicit order_writer(order_log& log) : log_(log) {}

    __device__ u32 count_held() const { return own_ != absent ? log_.holders[own_].count : 0; }

    __device__ __forceinline__ void add(const lock_note& note) {
        if (!hold(note)) return report_full(note.where);
        if (note.may_have_waited) pair_last(1);
    }

    __device__ HIPTHREADS_INNER_STEP void remove(const void* mutex) {
        if (own_ == absent) return;
        order_log::holder& own = log_.holders[own_];
        u32 after = own.count;
        while (after != 0 && own.held[after - 1].mutex != mutex) --after;
        if (after == 0) return;
        for (; after < own.count; ++after) own.held[after - 1] = own.held[after];
        if (--own.count == 0) store<order::release, scope::device>(log_.holder_ids[own_], 0);
    }

    /// Pairs each of the last `count` mutexes that the caller took with each of the earlier ones.
    __device__ HIPTHREADS_OUTER_STEP void pair_last(u32 count) {
        pairs_done_ = 0;
        while (choose_pair(count)) {
            if (!note_pair()) report_full(second_->where);
        }
    }

private:
    static constexpr u32 absent = ~0U;
    static constexpr u32 probes = 64;

    struct insertion {
        u32 slot;
        bool is_new;
    };

    __device__ static u64 address_of(const void* mutex) { return reinterpret_cast<u64>(mutex); }

    template <u32 Size> __device__ static u32 slot_for(u64 key, u32 probe) {
        return (static_cast<u32>(((key ^ key >> 32) * scatter) >> 40) + probe * (probe + 1) / 2) % Size;
    }

    template <u32 Size> __device__ static u32 find(const u64 (&keys)[Size], u64 key) {
        u32 found = absent;
        HIPTHREADS_ROLLED
        for (u32 probe = 0; probe < probes && found == absent; ++probe) {
            const u32 slot = slot_for<Size>(key, probe);
            if (load<order::relaxed, scope::device>(keys[slot]) == key) found = slot;
        }
        return found;
    }

    template <u32 Size> __device__ static insertion insert(u64 (&keys)[Size], u64 key) {
        insertion done{absent, false};
        HIPTHREADS_ROLLED
        for (u32 probe = 0; probe < probes && done.slot == absent; ++probe) {
            const u32 slot = slot_for<Size>(key, probe);
            const u64 before = compare_exchange<order::acquire, scope::device>(keys[slot], 0, key);
            if (before == 0 || before == key) done = {slot, before == 0};
        }
        return done;
    }

    __device__ HIPTHREADS_OUTLINED u32 identity_of(const void* mutex) {
        const u32 slot = insert(log_.found.addresses, address_of(mutex)).slot;
        if (slot == absent) return absent;
        return slot +
               order_log::most_mutexes * load<order::relaxed, scope::device>(log_.found.generations[slot]);
    }

    __device__ static void fill(lock_pair::acquisition& entry, const order_log::held_mutex& held,
                                u32 identity) {
        entry.mutex = held.mutex;
        entry.identity = identity;
        entry.line = held.where.line;
        copy_text(entry.file, end_of(held.where.file, sizeof entry.file - 1));
    }

    /// Records that the caller holds the mutex. Returns false if the log has no room.
    __device__ HIPTHREADS_INNER_STEP bool hold(const lock_note& note) {
        const u32 known = note.is_first_ever ? find(log_.found.addresses, address_of(note.mutex)) : absent;
        if (known != absent) fetch_add<order::relaxed, scope::device>(log_.found.generations[known], 1);
        if (own_ == absent) own_ = insert(log_.holder_ids, self_).slot;
        const u32 index = count_held();
        if (own_ == absent || index == order_log::most_held) return false;
        log_.holders[own_].held[index] = {note.mutex, note.where};
        log_.holders[own_].count = index + 1;
        return true;
    }

    /// Returns false when no pair is left.
    __device__ HIPTHREADS_INNER_STEP bool choose_pair(u32 later) {
        const u32 earlier = count_held() - smaller(later, count_held());
        if (pairs_done_ == earlier * later) return false;
        first_ = &log_.holders[own_].held[pairs_done_ % earlier];
        second_ = &log_.holders[own_].held[earlier + pairs_done_++ / earlier];
        return true;
    }

    /// Returns false if the log has no room.
    __device__ HIPTHREADS_OUTLINED bool note_pair() {
        if (first_->mutex == second_->mutex) return true;
        const u32 from = identity_of(first_->mutex);
        const u32 to = identity_of(second_->mutex);
        if (from == absent || to == absent) return false;
        const insertion key = insert(log_.found.pair_keys, u64{from} << 32 | to);
        if (key.slot != absent && !key.is_new) return true;
        const u32 index =
            key.is_new ? fetch_add<order::relaxed, scope::device>(log_.found.pair_count, 1) : absent;
        if (index >= order_log::most_pairs) return false;
        lock_pair& entry = log_.pairs[index];
        fill(entry.first, *first_, from);
        fill(entry.second, *second_, to);
        copy_text(entry.function, second_->where.function);
        entry.origin.fill();
        return true;
    }

    __device__ HIPTHREADS_OUTLINED void report_full(const source_location& where) {
        expect(
            exchange<order::relaxed, scope::device>(log_.found.is_full, 1) != 0, misuse::out_of_resources,
            "the tables of check::lock_order are full, so it may miss a cycle; test with fewer mutexes, or "
            "hold fewer at once",
            where);
    }

    order_log& log_;
    lane_id self_ = caller().id;
    u32 own_ = find(log_.holder_ids, self_);
    u32 pairs_done_ = 0;
    const order_log::held_mutex* first_ = nullptr;
    const order_log::held_mutex* second_ = nullptr;
};

namespace lock_order {

#if HIPTHREADS_SHARES_GLOBALS
/// A cached copy will do: a launch or a spawn comes between making the recorder and the code that it watches.
__device__ inline bool is_on() { return has_order_log != 0; }

template <class Work> __device__ __forceinline__ void in_each_log(Work work) {
    // The host unlinks a log, and frees it when it has then found no user.
    fetch_add<order::relaxed, scope::device>(order_log_users, 1);
    platform::full_fence();
    for (order_log* log = platform::peek(&newest_order_log); log != nullptr; log = log->outer) {
        order_writer writer(*log);
        work(writer);
    }
    fetch_sub<order::release, scope::device>(order_log_users, 1);
}
#else
__device__ constexpr bool is_on() { return false; }
template <class Work> __device__ void in_each_log(Work /*work*/) {}
#endif

/// A mutex on a stack or in __shared__ memory is left out, since other mutexes have the same address.
__device__ HIPTHREADS_OUTLINED inline void note_lock(const void* mutex, bool may_have_waited,
                                                     bool is_first_ever, source_location where) {
    const lock_note note{mutex, may_have_waited, is_first_ever, where};
    if (!is_local(mutex)) in_each_log([&](order_writer& writer) { writer.add(note); });
}

__device__ HIPTHREADS_OUTLINED inline void note_unlock(const void* mutex) {
    in_each_log([&](order_writer& writer) { writer.remove(mutex); });
}

/// Returns how many mutexes the caller holds, according to the newest log.
__device__ HIPTHREADS_OUTLINED inline u32 count_held() {
    u32 count = ~0U;
    in_each_log([&](order_writer& writer) { count = count != ~0U ? count : writer.count_held(); });
    return count;
}

/// Notes that the last `count` mutexes were taken together. The caller might have waited for any of them, but
/// not while it held another of them.
__device__ HIPTHREADS_OUTLINED inline void note_group(u32 count) {
    in_each_log([&](order_writer& writer) { writer.pair_last(count); });
}

}  // namespace lock_order
}  // namespace hipthreads::detail
