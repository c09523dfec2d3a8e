#include "race_clocks.h"

#include "../sanitizer_calls.h"

namespace hipthreads::cpu {
namespace {

void* address_in(std::size_t domain, const void* word) {
    return const_cast<char*>(static_cast<const char*>(word)) + domain;
}

/// Makes the stand-in if it is null. It then starts with the caller's clock.
void call_as(void*& stand_in, void (*call)(void*), void* address) {
    constexpr unsigned without_ordering = 1;
    void* const caller = __tsan_get_current_fiber();
    if (stand_in == nullptr) stand_in = __tsan_create_fiber(0);
    __tsan_switch_to_fiber(stand_in, without_ordering);
    call(address);
    __tsan_switch_to_fiber(caller, without_ordering);
}

}  // namespace

race_clocks::~race_clocks() {
    for (const stand_ins& kind : {at_fence_, reading_}) {
        for (void* const each : kind) {
            if (each != nullptr) __tsan_destroy_fiber(each);
        }
    }
}

void race_clocks::before_write(const void* word, ordering how) {
    for_each_domain(how.reach, device_, [&](std::size_t domain) {
        if (releases(how.order)) {
            __tsan_release(address_in(domain, word));
        } else if (at_fence_[domain] != nullptr) {
            call_as(at_fence_[domain], __tsan_release, address_in(domain, word));
        }
    });
}

void race_clocks::after_read(const void* word, ordering how) {
    for_each_domain(how.reach, device_, [&](std::size_t domain) {
        if (acquires(how.order)) {
            __tsan_acquire(address_in(domain, word));
        } else {
            call_as(reading_[domain], __tsan_acquire, address_in(domain, word));
        }
    });
}

void race_clocks::fence(ordering how) {
    for_each_domain(how.reach, device_, [&](std::size_t domain) {
        if (!acquires(how.order) || reading_[domain] == nullptr) return;
        call_as(reading_[domain], __tsan_release, &relay_);
        __tsan_acquire(&relay_);
    });
    for_each_domain(how.reach, device_, [&](std::size_t domain) {
        if (!releases(how.order)) return;
        __tsan_release(&relay_);
        call_as(at_fence_[domain], __tsan_acquire, &relay_);
    });
}

}  // namespace hipthreads::cpu
