// This is the device's end of the mailbox, where it reads the threads that the host posts.
//
// One worker at a time is the reader, and polls `latest`. It puts the numbers of new threads in the run
// queue, and whoever takes one reads that slot of the ring, so the slow reads of host memory overlap. An idle
// reader keeps the first for itself if nothing is ahead of it, so that no hand-over delays it.
#pragma once

#include "pool.h"

namespace hipthreads::detail {

class host_queue {
public:
    __device__ void set_up(mailbox* box, worker_pool* workers) {
        *this = host_queue();
        box_ = box;
        workers_ = workers;
    }

    /// Returns how many of the host's threads the readers have seen.
    __device__ u32 seen() const { return static_cast<u32>(load<order::relaxed, scope::device>(reader_)); }

    /// Holds the right to read the mailbox, and the count of what has been read.
    class reader {
    public:
        __device__ explicit reader(host_queue& queue) : queue_(queue) {}
        reader(const reader&) = delete;
        reader& operator=(const reader&) = delete;
        __device__ ~reader() { resign(); }

        __device__ bool is_active() const { return is_reader_; }

        /// Returns true if the caller is the reader, or could become it.
        __device__ bool try_to_become() {
            if (is_reader_) return true;
            const u64 word = load<order::relaxed, scope::device>(queue_.reader_);
            if ((word & is_taken) != 0) return false;
            const u64 taken = word | is_taken | (own_worker().is_keeper ? by_keeper : 0);
            seen_ = static_cast<u32>(word);
            is_reader_ = compare_exchange<order::relaxed, scope::device>(queue_.reader_, word, taken) == word;
            return is_reader_;
        }

        /// Does the same in one round trip, for a worker that has no colleagues to contend with.
        __device__ bool seize() {
            if (is_reader_) return true;
            const u64 word = fetch_or<order::relaxed, scope::device>(queue_.reader_, is_taken);
            seen_ = static_cast<u32>(word);
            return is_reader_ = (word & is_taken) == 0;
        }

        /// Looks once, and resigns if there are threads or the host says to leave. Returns a thread only if
        /// `may_keep`.
        __device__ thread_record* poll(bool may_keep) {
            run_queue& queue = own_lot().ready();
            const u64& word = queue_.box_->latest;
            const posting latest(load<order::relaxed, scope::system>(word));
            const bool keeps_first = all_of(run_queue::length() <= 0, may_keep);
            if (!latest.is_for(own_worker().launch)) return leave();
            const u32 fresh = latest.news_since(seen_);
            if (fresh == 0) return nullptr;
            const u32 first = replace(seen_, seen_ + fresh);
            u32 next = keeps_first ? first + 1 : first;
            const u32 place = next != seen_ ? queue.make_room(seen_ - next) : 0;
            resign();
            if (next != seen_)
                queue.fill(place, seen_ - next, [&] { return work_item(work_item::start_posted, next++); });
            if (!keeps_first) return nullptr;
            return fresh == 1 ? queue_.accept(latest, word, first) : queue_.read_ring(first);
        }

        __device__ void resign() {
            if (is_reader_) store<order::relaxed, scope::device>(queue_.reader_, seen_);
            is_reader_ = false;
        }

    private:
        __device__ thread_record* leave() {
            // A reset frees the mailbox when this kernel ends, so that end must follow the host's last read
            // of the mailbox.
            acquire_after<scope::system>(queue_.box_->latest);
            queue_.workers_->leave();
            resign();
            return nullptr;
        }

        host_queue& queue_;
        u32 seen_ = 0;
        bool is_reader_ = false;
    };

    /// Gives all that the host has posted a place in the run queue, unless another worker is doing so. If the
    /// keeper is the reader, this waits for it, as its look may have begun too early.
    __device__ void catch_up() {
        reader own(*this);
        for (; !own.try_to_become(); platform::pause(500)) {
            if ((load<order::relaxed, scope::device>(reader_) & (is_taken | by_keeper)) == is_taken) return;
        }
        own.poll(false);
    }

    __device__ thread_record* read_ring(u32 index) {
        const u64& word = box_->ring[index % mailbox::ring_size];
        for (;;) {
            const posting slot(load<order::relaxed, scope::system>(word));
            if (slot.beyond(index) == 1) return accept(slot, word, index);
        }
    }

private:
    static constexpr u64 is_taken = bit(32);
    static constexpr u64 by_keeper = bit(33);

    __device__ thread_record* accept(posting posted, const u64& word, u32 index) {
        // `box_` is read first, since the acquire empties the cache.
        u32& taken = box_->taken[index % mailbox::ring_size];
        acquire_after<scope::system>(word);
        store<order::relaxed, scope::system>(taken, index + 1);
        return posted.record();
    }

    mailbox* box_;
    worker_pool* workers_;
    alignas(128) u64 reader_;  ///< It counts the postings seen so far, and says who is the reader.
};

}  // namespace hipthreads::detail
