#include "coroutine.h"

#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <cstdint>
#include <system_error>

#include "sanitizer_calls.h"

// Weak, so that this library works in a sanitized program whether or not it was itself built so.
// NOLINTBEGIN(bugprone-reserved-identifier)
extern "C" {
[[gnu::weak]] void __sanitizer_start_switch_fiber(void** fake_stack, const void* bottom, std::size_t size);
[[gnu::weak]] void __sanitizer_finish_switch_fiber(void* fake_stack, const void** old_bottom,
                                                   std::size_t* old_size);
[[gnu::weak]] void __asan_unpoison_memory_region(const volatile void* address, std::size_t size);
[[gnu::weak]] void* __asan_get_current_fake_stack();
[[gnu::weak]] void* __asan_addr_is_in_fake_stack(void* fake_stack, void* address, void** begin, void** end);
}
// NOLINTEND(bugprone-reserved-identifier)

namespace hipthreads::cpu {
namespace {

namespace context = boost::context::detail;

constexpr std::size_t guard_size = 1 << 20;

/// ThreadSanitizer's munmap searches the range for locks, which can take a third of a short kernel's time.
/// New pages make it forget the accesses to the old ones just as well.
void unmap_stack(void* mapping, std::size_t size) {
    const unseen_section unseen;
    if (has_thread_sanitizer() &&
        mmap(mapping, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) != MAP_FAILED) {
        syscall(SYS_munmap, mapping, size);
    } else {
        munmap(mapping, size);
    }
}

}  // namespace

coroutine::coroutine(std::size_t stack_size, void (*body)()) : stack_size_(stack_size), body_(body) {
    void* const mapping = mmap(nullptr, guard_size + stack_size, PROT_READ | PROT_WRITE,
                               MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1, 0);
    if (mapping == MAP_FAILED || mprotect(mapping, guard_size, PROT_NONE) != 0) {
        if (mapping != MAP_FAILED) munmap(mapping, guard_size + stack_size);
        throw std::system_error(errno, std::generic_category(), "hipThreads: no memory for a lane's stack");
    }
    mapping_ = static_cast<char*>(mapping);
    stack_ = mapping_ + guard_size;
    context_ = context::make_fcontext(mapping_ + guard_size + stack_size, stack_size, start);
}

coroutine::~coroutine() {
    if (mapping_ == nullptr) return;
    if (__asan_unpoison_memory_region != nullptr) __asan_unpoison_memory_region(stack_, stack_size_);
    unmap_stack(mapping_, guard_size + stack_size_);
}

void coroutine::switch_to(coroutine& next) {
    void* fake_stack = nullptr;
    next_ = &next;
    if (__sanitizer_start_switch_fiber != nullptr)
        __sanitizer_start_switch_fiber(&fake_stack, next.stack_, next.stack_size_);
    arrive(context::jump_fcontext(next.context_, this), fake_stack);
}

void coroutine::arrive(context::transfer_t from, void* fake_stack) {
    auto& previous = *static_cast<coroutine*>(from.data);
    previous.context_ = from.fctx;
    if (__sanitizer_finish_switch_fiber != nullptr) {
        __sanitizer_finish_switch_fiber(fake_stack, &previous.stack_, &previous.stack_size_);
    }
}

void coroutine::start(context::transfer_t from) {
    arrive(from, nullptr);
    static_cast<coroutine*>(from.data)->next_->body_();
}

std::size_t coroutine::offset_on_stack(const void* address) const {
    return reinterpret_cast<std::uintptr_t>(address) - reinterpret_cast<std::uintptr_t>(stack_);
}

bool coroutine::is_in_guard(const void* address) const {
    return offset_on_stack(address) + guard_size < guard_size;
}

bool coroutine::is_on_stack(const void* address) const {
    if (offset_on_stack(address) < stack_size_) return true;
    return __asan_addr_is_in_fake_stack != nullptr &&
           __asan_addr_is_in_fake_stack(__asan_get_current_fake_stack(), const_cast<void*>(address), nullptr,
                                        nullptr) != nullptr;
}

sanitizer_thread::sanitizer_thread() {
    if (!has_thread_sanitizer()) return;
    outer_ = __tsan_get_current_fiber();
    own_ = __tsan_create_fiber(0);
    __tsan_switch_to_fiber(own_, 0);
}

sanitizer_thread::~sanitizer_thread() {
    if (own_ == nullptr) return;
    __tsan_switch_to_fiber(outer_, 0);
    __tsan_destroy_fiber(own_);
}

}  // namespace hipthreads::cpu
