#include "lane_clocks.h"

#include "../sanitizer_calls.h"

namespace hipthreads::cpu {

lane_clocks::~lane_clocks() {
    for (unsigned set = 1; set < lane_sets; ++set) {
        if (threads_[set] != nullptr) __tsan_destroy_fiber(threads_[set]);
    }
}

unsigned lane_clocks::set_of(std::size_t index) {
    return has_thread_sanitizer() ? static_cast<unsigned>(index % lane_sets) : 0;
}

void lane_clocks::begin(std::size_t lanes) {
    if (!has_thread_sanitizer()) return;
    threads_[0] = __tsan_get_current_fiber();
    sets_in_use_ = 1;
    for (unsigned set = 1; set < lane_sets && set < lanes; ++set) {
        if (threads_[set] == nullptr) threads_[set] = __tsan_create_fiber(0);
        sets_in_use_ |= 1U << set;
    }
    order();
}

void lane_clocks::switch_to(unsigned set) {
    if (set == running_) return;
    running_ = set;
    switch_without_ordering(threads_[set]);
}

void lane_clocks::order(unsigned sets) {
    sets &= sets_in_use_;
    if ((sets & (sets - 1)) == 0) return;
    const unsigned caller = running_;
    for (void (*const call)(void*) : {__tsan_release, __tsan_acquire}) {
        for (unsigned set = 0; set < lane_sets; ++set) {
            if ((sets >> set & 1) == 0) continue;
            switch_to(set);
            call(&meetings_[sets]);
        }
    }
    switch_to(caller);
}

}  // namespace hipthreads::cpu
