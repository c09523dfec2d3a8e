// ThreadSanitizer's interface.
#pragma once

// Weak, so that this library works in a sanitized program whether or not it was itself built so.
// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming)
extern "C" {
[[gnu::weak]] void* __tsan_get_current_fiber();
[[gnu::weak]] void* __tsan_create_fiber(unsigned flags);
[[gnu::weak]] void __tsan_destroy_fiber(void* fiber);
[[gnu::weak]] void __tsan_switch_to_fiber(void* fiber, unsigned flags);
[[gnu::weak]] void __tsan_acquire(void* address);
[[gnu::weak]] void __tsan_release(void* address);
[[gnu::weak]] void AnnotateIgnoreReadsBegin(const char* file, int line);
[[gnu::weak]] void AnnotateIgnoreReadsEnd(const char* file, int line);
[[gnu::weak]] void AnnotateIgnoreSyncBegin(const char* file, int line);
[[gnu::weak]] void AnnotateIgnoreSyncEnd(const char* file, int line);
}
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)

namespace hipthreads::cpu {

inline bool has_thread_sanitizer() { return __tsan_create_fiber != nullptr; }

[[gnu::always_inline]] inline void switch_without_ordering(void* fiber) { __tsan_switch_to_fiber(fiber, 1); }

/// Hides the caller's locks and accesses from ThreadSanitizer. A GPU has no such lock, so one that the back
/// end takes for its own books must not order the user's blocks.
class unseen_section {
public:
    unseen_section() {
        if (!has_thread_sanitizer()) return;
        AnnotateIgnoreReadsBegin(__FILE__, __LINE__);  // Despite its name, it covers writes too.
        AnnotateIgnoreSyncBegin(__FILE__, __LINE__);
    }
    unseen_section(const unseen_section&) = delete;
    unseen_section& operator=(const unseen_section&) = delete;
    ~unseen_section() {
        if (!has_thread_sanitizer()) return;
        AnnotateIgnoreSyncEnd(__FILE__, __LINE__);
        AnnotateIgnoreReadsEnd(__FILE__, __LINE__);
    }
};

}  // namespace hipthreads::cpu
