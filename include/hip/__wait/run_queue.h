// The run queue holds the work items that are ready for a worker, oldest first. Any lane may add to it.
#pragma once

#include <hip/__report/reporter.h>

namespace hipthreads::detail {

/// A work item packs a kind of work and its subject into one word that is never 0.
class work_item {
public:
    enum kind : u32 {
        resume = 1,     ///< Resumes the thread in a seat.
        start,          ///< Starts the thread in a record, unless it has started since.
        start_unowned,  ///< Starts the thread in a record that no one else can start.
        start_posted,   ///< Starts the host's thread that has this number.
        start_gated,    ///< Starts the host's thread in a record on the device, whose gate has opened.
        ring_alarms,    ///< Rings the alarms under a node of the alarm tree.
        wake_overflow,  ///< Wakes all the seats in an overflow bucket.
    };

    __device__ explicit work_item(u64 word = 0) : word_(word) {}
    __device__ work_item(kind what, u32 number) : word_(u64{number} << kind_bits | what) {}
    __device__ work_item(kind what, const void* address) : word_(reinterpret_cast<u64>(address) | what) {}

    __device__ explicit operator bool() const { return word_ != 0; }
    __device__ u64 word() const { return word_; }
    __device__ kind what() const { return static_cast<kind>(word_ & low_bits(kind_bits)); }
    __device__ u32 number() const { return static_cast<u32>(word_ >> kind_bits); }
    template <class T> __device__ T& subject() const {
        return *reinterpret_cast<T*>(word_ & ~low_bits(kind_bits));
    }

private:
    static constexpr u32 kind_bits = 3;

    u64 word_;
};

struct run_queue_ends {
    alignas(128) u32 length;
    alignas(128) u32 back;
    alignas(128) u32 front;
};

/// The queue is a ring in which each side draws its place with one addition, so waves never have to retry. A
/// taker first secures one of the `length` entries, and may then wait a moment for it to be written.
class run_queue {
public:
    /// The slots must be zeroed, and their number must be a power of two.
    __device__ void set_up(u64* memory, u32 capacity) {
        HIPTHREADS_INVARIANT(count_bits(capacity) == 1);
        slots_ = memory;
        capacity_ = capacity;
        ends() = {};
    }

    /// The result is negative while takers that found the queue empty undo their subtraction.
    __device__ static int length() {
        return static_cast<int>(load<order::relaxed, scope::device>(ends().length));
    }

    /// Returns how many entries have been taken, modulo 2^32.
    __device__ static u32 taken() { return load<order::relaxed, scope::device>(ends().front); }

    /// Releases all that the caller has written. Without `ReportsFullQueue`, it waits if the queue is full.
    template <bool ReportsFullQueue = true> __device__ void push(work_item work) {
        const u32 place = fetch_add<order::relaxed, scope::device>(ends().back, 1);
        const u32 length = fetch_add<order::relaxed, scope::device>(ends().length, 1);
        platform::release_fence();
        if constexpr (ReportsFullQueue) expect_room(length + 1);
        fill(place, work);
    }

    /// Adds `count` entries, and returns the place of the first. The caller must then fill them at once.
    __device__ u32 make_room(u32 count) {
        const u32 place = fetch_add<order::relaxed, scope::device>(ends().back, count);
        expect_room(fetch_add<order::relaxed, scope::device>(ends().length, count) + count);
        return place;
    }

    /// Fills `count` entries from `place` on with what `next()` returns, several at a time.
    template <class Next> __device__ void fill(u32 place, u32 count, Next next) {
        constexpr u32 batch = 4;
        platform::release_fence();
        for (u32 done = 0; done < count; done += batch) {
            work_item work[batch];
            u64 found[batch] = {};
            for (u32 index = 0; index < batch; ++index) {
                if (done + index >= count) continue;
                work[index] = next();
                found[index] = try_fill(place + done + index, work[index]);
            }
            for (u32 index = 0; index < batch; ++index) {
                if (found[index] != 0) fill(place + done + index, work[index]);
            }
        }
    }

    /// Returns an empty item if the queue is empty. Otherwise it acquires what the item's maker had written.
    __device__ work_item pop() {
        if (static_cast<int>(fetch_sub<order::relaxed, scope::device>(ends().length, 1)) <= 0) {
            fetch_add<order::relaxed, scope::device>(ends().length, 1);
            return work_item();
        }
        u64& slot = slot_at(fetch_add<order::relaxed, scope::device>(ends().front, 1));
        for (;; platform::pause(100)) {
            if (const u64 word = platform::exchange<order::relaxed, scope::device>(&slot, u64{0})) {
                acquire_after<scope::device>(slot);
                return work_item(word);
            }
        }
    }

private:
    __device__ static run_queue_ends& ends() { return platform::device_state<run_queue_ends>(); }

    __device__ void expect_room(u32 length) const {
        if (static_cast<int>(length) <= static_cast<int>(capacity_)) return;
        report_fatal(
            misuse::out_of_resources,
            "too many threads are ready to run at once; raise HIPTHREADS_THREAD_STORAGE, or let some end "
            "before making more",
            source_location::current());
    }

    __device__ u64& slot_at(u32 place) {
        return *platform::in_global_memory(slots_ + (place & (capacity_ - 1)));
    }

    /// Returns 0 if it filled the slot, or else the entry that the last lap of the ring has left there.
    __device__ u64 try_fill(u32 place, work_item work) {
        return platform::compare_exchange<order::relaxed, scope::device>(&slot_at(place), u64{0},
                                                                         work.word());
    }

    __device__ void fill(u32 place, work_item work) {
        while (try_fill(place, work) != 0) platform::pause(100);
    }

    u64* slots_;
    u32 capacity_;
};

}  // namespace hipthreads::detail
