// The device's end of the mailbox.
//
// One idle worker at a time is the reader, and polls `latest`. When it finds new threads it keeps one, so
// that no hand-over delays it, and makes the others available to any worker. A worker that has secured a
// thread draws the next index and reads that slot of the ring itself, so the slow reads of host memory
// overlap.
#pragma once

#include "mailbox.h"

namespace hipthreads::detail {

class host_queue {
public:
    __device__ void set_up(mailbox* box) {
        *this = host_queue();
        box_ = box;
    }

    __device__ bool has_left(u32 launch) const {
        return load<order::relaxed, scope::device>(left_launch_) == launch;
    }

    /// A thread that the reader has already seen, or null.
    __device__ thread_record* take_available() {
        if (static_cast<int>(load<order::relaxed, scope::device>(available_)) <= 0) return nullptr;
        if (static_cast<int>(fetch_sub<order::relaxed, scope::device>(available_, 1)) > 0) {
            return read_ring(fetch_add<order::relaxed, scope::device>(drawn_, 1));
        }
        fetch_add<order::relaxed, scope::device>(available_, 1);
        return nullptr;
    }

    /// The right to read the mailbox, with what has been read of it.
    class reader {
    public:
        __device__ explicit reader(host_queue& queue) : queue_(queue) {}
        reader(const reader&) = delete;
        reader& operator=(const reader&) = delete;
        __device__ ~reader() { resign(); }

        __device__ bool is_active() const { return is_reader_; }

        /// True if the caller is the reader, or could become it.
        __device__ bool try_to_become() {
            if (is_reader_) return true;
            if ((load<order::relaxed, scope::device>(queue_.reader_) & is_taken) != 0) return false;
            const u64 before = fetch_or<order::relaxed, scope::device>(queue_.reader_, is_taken);
            seen_ = static_cast<u32>(before);
            is_reader_ = (before & is_taken) == 0;
            return is_reader_;
        }

        /// Looks once. Returns a thread or null, and resigns if there is one or the host says to leave.
        __device__ thread_record* poll(u32 launch) {
            const u64& word = queue_.box_->latest;
            const posting latest(load<order::relaxed, scope::system>(word));
            if (!latest.is_for(launch)) {
                // A reset frees the mailbox when this kernel ends, so that must follow the host's last read
                // of it.
                acquire_after<scope::system>(word);
                store<order::relaxed, scope::device>(queue_.left_launch_, launch);
                resign();
                return nullptr;
            }
            const u32 fresh = latest.beyond(seen_);
            if (fresh == 0) return nullptr;
            seen_ += fresh;
            if (fresh > 1) fetch_add<order::relaxed, scope::device>(queue_.available_, fresh - 1);
            resign();
            const u32 index = fetch_add<order::relaxed, scope::device>(queue_.drawn_, 1);
            return index + 1 == seen_ ? queue_.accept(latest, word, index) : queue_.read_ring(index);
        }

        __device__ bool have_all_finished() const {
            return load<order::acquire, scope::device>(queue_.finished_) == seen_;
        }

        __device__ void ask_to_leave(u32 launch) const {
            store<order::release, scope::system>(queue_.box_->wish_to_leave, leave_request(launch, seen_));
        }

    private:
        __device__ void resign() {
            if (is_reader_) store<order::relaxed, scope::device>(queue_.reader_, seen_);
            is_reader_ = false;
        }

        host_queue& queue_;
        u32 seen_ = 0;
        bool is_reader_ = false;
    };

    __device__ void finish(thread_record& original) {
        store<order::release, scope::system>(original.state, thread_record::finished);
        fetch_add<order::release, scope::device>(finished_, 1);
    }

    __device__ void announce_worker() {
        store<order::relaxed, scope::system>(box_->has_checked_in[worker_index()], 1);
    }

private:
    static constexpr u64 is_taken = u64{1} << 32;

    __device__ thread_record* read_ring(u32 index) {
        const u64& word = box_->ring[index % mailbox::ring_size];
        for (;;) {
            const posting slot(load<order::relaxed, scope::system>(word));
            if (slot.beyond(index) == 1) return accept(slot, word, index);
        }
    }

    __device__ thread_record* accept(posting posted, const u64& word, u32 index) {
        // Read first: the acquire empties the cache.
        u32& taken = box_->taken[index % mailbox::ring_size];
        acquire_after<scope::system>(word);
        store<order::relaxed, scope::system>(taken, index + 1);
        return posted.record();
    }

    mailbox* box_;
    // What idle workers poll is apart from what busy ones change.
    alignas(128) u64 reader_;  ///< The number of postings seen so far, and is_taken.
    u32 left_launch_;
    alignas(128) u32 available_;  ///< Seen and not yet secured; below zero while takers step back.
    alignas(128) u32 drawn_;
    alignas(128) u32 finished_;
};

}  // namespace hipthreads::detail
