// A stack and its saved registers, with the notes that the sanitizers need about switching.
#pragma once

#include <boost/context/detail/fcontext.hpp>
#include <cstddef>

namespace hipthreads::cpu {

/// On Boost.Context's lowest layer, because a trap must abandon a lane without unwinding it.
class coroutine {
public:
    /// The calling OS thread's own stack.
    coroutine() = default;
    /// Runs `body`, which must never return, when it is first switched to.
    coroutine(std::size_t stack_size, void (*body)());
    coroutine(const coroutine&) = delete;
    coroutine& operator=(const coroutine&) = delete;
    ~coroutine();

    /// This must be the running one. Returns when another switches back to it.
    void switch_to(coroutine& next);

    /// These are for the running coroutine.
    std::size_t offset_on_stack(const void* address) const;
    bool is_on_stack(const void* address) const;
    bool is_in_guard(const void* address) const;

private:
    static void start(boost::context::detail::transfer_t from);
    static void arrive(boost::context::detail::transfer_t from, void* fake_stack);

    boost::context::detail::fcontext_t context_ = nullptr;
    char* mapping_ = nullptr;
    const void* stack_ = nullptr;
    std::size_t stack_size_ = 0;
    void (*body_)() = nullptr;
    coroutine* next_ = nullptr;
};

/// Gives the caller a thread of ThreadSanitizer's whose state is on the heap. Were that state in thread-local
/// storage, it would be saved and restored with the block's __shared__ memory.
class sanitizer_thread {
public:
    sanitizer_thread();
    sanitizer_thread(const sanitizer_thread&) = delete;
    sanitizer_thread& operator=(const sanitizer_thread&) = delete;
    ~sanitizer_thread();

private:
    void* outer_ = nullptr;
    void* own_ = nullptr;
};

}  // namespace hipthreads::cpu
