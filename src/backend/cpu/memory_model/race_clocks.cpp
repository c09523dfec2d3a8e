#include "race_clocks.h"

#include <cstdint>

#include "../sanitizer_calls.h"

namespace hipthreads::cpu {
namespace {

/// Makes the stand-in if it is null. It then starts with the caller's clock.
void call_as(void*& stand_in, void (*call)(void*), void* address) {
    void* const caller = __tsan_get_current_fiber();
    if (stand_in == nullptr) stand_in = __tsan_create_fiber(0);
    switch_without_ordering(stand_in);
    call(address);
    switch_without_ordering(caller);
}

}  // namespace

race_clocks::~race_clocks() {
    for (const stand_ins& kind : {at_fence_, reading_}) {
        for (void* const each : kind) {
            if (each != nullptr) __tsan_destroy_fiber(each);
        }
    }
}

template <class Visit> void race_clocks::for_each_domain(scope reach, Visit visit) const {
    if (position->has_siblings) visit(block_domain);
    cpu::for_each_domain(reach, device_, visit);
}

void* race_clocks::address_in(std::size_t domain, const void* word) {
    if (domain != block_domain) return const_cast<char*>(static_cast<const char*>(word)) + domain;
    return &block_words_[reinterpret_cast<std::uintptr_t>(word) % block_words_.size()];
}

void race_clocks::before_write(const void* word, ordering how) {
    for_each_domain(how.reach, [&](std::size_t domain) {
        if (releases(how.order)) {
            __tsan_release(address_in(domain, word));
        } else if (at_fence_[domain] != nullptr) {
            call_as(at_fence_[domain], __tsan_release, address_in(domain, word));
        }
    });
}

void race_clocks::after_read(const void* word, ordering how) {
    for_each_domain(how.reach, [&](std::size_t domain) {
        if (acquires(how.order)) {
            __tsan_acquire(address_in(domain, word));
        } else {
            call_as(reading_[domain], __tsan_acquire, address_in(domain, word));
        }
    });
}

void race_clocks::fence(ordering how) {
    char* const relay = &relays_[position->set];
    for_each_domain(how.reach, [&](std::size_t domain) {
        if (!acquires(how.order) || reading_[domain] == nullptr) return;
        call_as(reading_[domain], __tsan_release, relay);
        __tsan_acquire(relay);
    });
    for_each_domain(how.reach, [&](std::size_t domain) {
        if (!releases(how.order)) return;
        __tsan_release(relay);
        call_as(at_fence_[domain], __tsan_acquire, relay);
    });
}

}  // namespace hipthreads::cpu
