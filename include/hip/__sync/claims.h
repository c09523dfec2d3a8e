// A claim takes one mutex for `atomically`. Its steps never wait, so the steps of several claims overlap.
//
// claim                         tries to take the mutex, and notes what state it was in
// glance                        notes the mutex's state, but may miss a new promise
// prepare_release               does all the holder's reads and writes, except the release itself
// is_blocked, is_promised       say from that note whether it is held, and whether it is kept for a waiter
// withdraw                      undoes a claim, won or not
// release                       unlocks the mutex, after prepare_release and a release fence
#pragma once

#include <hip/__sync/shared_mutex.h>

namespace hipthreads::detail {

template <class Word> __device__ void set_flag(Word& word, same_as<Word> flag, bool is_set) {
    if (is_set) {
        anywhere::fetch_or<order::relaxed, scope::device>(word, flag);
    } else {
        anywhere::fetch_and<order::relaxed, scope::device>(word, ~flag);
    }
}

template <class T> __device__ void swap_if(bool is_swapped, T& a, T& b) {
    const T first = a;
    const T second = b;
    a = is_swapped ? second : first;
    b = is_swapped ? first : second;
}

/// Takes a lock_word and writes the caller's id into it, as `lock` does.
class exclusive_claim {
public:
    __device__ explicit exclusive_claim(basic_mutex& mutex) : word_(&mutex_access::word(mutex)) {}
    __device__ explicit exclusive_claim(basic_recursive_mutex& mutex)
        : word_(&mutex_access::word(mutex)), is_needed_(!word_->is_held_by(caller())), is_recursive_(true) {}

    __device__ bool is_needed() const { return is_needed_; }
    __device__ lock_word& word() const { return *word_; }

    __device__ void order_before(exclusive_claim& later) {
        const bool is_swapped = later.word_ < word_;
        swap_if(is_swapped, word_, later.word_);
        swap_if(is_swapped, is_needed_, later.is_needed_);
        swap_if(is_swapped, is_recursive_, later.is_recursive_);
    }
    __device__ void absorb(exclusive_claim& later) const { later.is_needed_ &= later.word_ != word_; }

    __device__ void claim() {
        line_ = anywhere::load<order::relaxed, scope::device>(word_->serving_);
        owner_ = word_->claim();
    }

    __device__ void prepare_release(const caller& self) {
        line_ = anywhere::load<order::relaxed, scope::device>(word_->serving_);
        owner_ = platform::load_own(&word_->owner_);
        stays_held_ = is_recursive_ && owner_ == (self.id | lock_word::held) &&
                      mutex_access::try_to_drop_level(*reinterpret_cast<basic_recursive_mutex*>(word_));
    }

    __device__ void glance() {
        if (is_promised()) line_ = anywhere::load<order::relaxed, scope::device>(word_->serving_);
        owner_ = anywhere::load<order::relaxed, scope::device>(word_->owner_);
    }

    __device__ bool is_blocked() const { return !lock_word::is_won(owner_); }
    __device__ bool is_promised() const {
        return (line_ & (lock_word::head_is_next | lock_word::is_reserved)) != 0;
    }
    __device__ bool has_had_effect() const { return owner_ != 0 || has_any(word_->owner_, lock_word::taken); }

    __device__ void withdraw() const {
        if (!is_blocked()) word_->withdraw_claim();
    }

    __device__ void acquire() const { anywhere::acquire_after<scope::device>(word_->owner_); }
    __device__ void sign(const caller& self) const {
        word_->sign(self);
        if (self.is_thread) word_->listen();
    }

    /// Returns false if the caller no longer held the mutex.
    __device__ bool release(const caller& self) const {
        if (owner_ != (self.id | lock_word::held)) return false;
        if (stays_held_) {
            self.count_lock();  // The user's function has left the mutex locked.
        } else {
            word_->release(self.id, line_);
        }
        return true;
    }

    __device__ void set_reserved(bool is_set) const {
        set_flag(word_->serving_, lock_word::is_reserved, is_set);
    }
    __device__ bool wait_for_release(source_location where) const { return word_->wait_for_unlock(where); }

    /// Tells the lock-order check of this lock. The call must come between `claim` and `sign`.
    __device__ void log(source_location where) const {
        lock_order::note_lock(word_, false, !has_any(word_->owner_, ~lock_word::taken), where);
    }

private:
    lock_word* word_;
    u64 owner_ = 0;
    u32 line_ = 0;
    bool is_needed_ = true;
    bool is_recursive_ = false;
    bool stays_held_ = false;
};

/// Claims a shared mutex. A writer, like a reader, only counts itself in, and does not take the lock_word. It
/// lets the lanes in the lock_word's line go first.
class shared_claim {
public:
    __device__ explicit shared_claim(basic_shared_mutex& mutex, bool is_writer = true)
        : mutex_(&mutex), is_writer_(is_writer) {}

    __device__ bool is_needed() const { return is_needed_; }
    __device__ lock_word& word() const { return mutex_->word_; }

    __device__ void order_before(shared_claim& later) {
        const bool is_swapped = later.mutex_ < mutex_;
        swap_if(is_swapped, mutex_, later.mutex_);
        swap_if(is_swapped, is_writer_, later.is_writer_);
    }

    __device__ void absorb(shared_claim& later) {
        later.is_needed_ &= later.mutex_ != mutex_;
        is_writer_ |= later.mutex_ == mutex_ && later.is_writer_;
    }

    __device__ void claim() {
        look_at_line();
        state_ = mutex_->state_.add<order::relaxed>(share());
    }

    __device__ void glance() {
        look_at_line();
        state_ = mutex_->state_.load();
    }

    __device__ void prepare_release(const caller& /*self*/) { glance(); }

    __device__ bool is_blocked() const {
        return is_writer_ ? basic_shared_mutex::members(state_) != 0 || has_line_
                          : basic_shared_mutex::has_writer(state_);
    }
    __device__ bool is_promised() const { return (state_ & basic_shared_mutex::is_reserved) != 0; }
    __device__ bool has_had_effect() const { return state_ != 0 || has_any(mutex_->state_.bits(), ~u64{0}); }

    __device__ void withdraw() const { mutex_->count_out<order::relaxed>(share()); }
    __device__ void acquire() const { mutex_->state_.acquire(); }
    __device__ void sign(const caller& /*self*/) const {}

    __device__ bool release(const caller& /*self*/) const {
        if (!is_writer_ && state_ % basic_shared_mutex::writer == 0) return false;
        mutex_->count_out<order::relaxed>(share());
        return true;
    }

    __device__ void set_reserved(bool is_set) const {
        set_flag(mutex_->state_.bits(), basic_shared_mutex::is_reserved, is_set);
    }
    __device__ bool wait_for_release(source_location where) const {
        return has_line_ ? word().wait_for_unlock(where) : mutex_->wait_for_exit(is_writer_, where);
    }
    __device__ void log(source_location where) const { word().log_reader(false, where); }

private:
    __device__ void look_at_line() { has_line_ = is_writer_ && has_any(word().owner_, lock_word::taken); }
    __device__ u64 share() const { return is_writer_ ? basic_shared_mutex::writer : 1; }

    basic_shared_mutex* mutex_;
    u64 state_ = 0;
    bool is_writer_;
    bool has_line_ = false;
    bool is_needed_ = true;
};

}  // namespace hipthreads::detail
