#include "wave.h"

namespace hipthreads::cpu {
namespace {

template <class Action> void for_each_lane(wave::mask lanes, Action action) {
    for (; lanes != 0; lanes &= lanes - 1) action(static_cast<unsigned>(__builtin_ctzll(lanes)));
}

}  // namespace

void wave::ask_who_is_active(unsigned lane, const char* file, unsigned line) {
    ask(lane, file, line, asking_);
}
void wave::ask_who_is_at_hand(unsigned lane, const void* instruction) {
    ask(lane, instruction, 0, gathering_);
}

void wave::ask(unsigned lane, const void* place, unsigned line, mask& among) {
    parked_[lane].place = place;
    parked_[lane].line = line;
    parked_[lane].arrival = arrivals_++;
    park(lane, among);
}

bool wave::exchange(unsigned lane, mask lanes, std::uint64_t value, unsigned from) {
    parked_[lane].partners = lanes;
    parked_[lane].value = value;
    parked_[lane].from = from;
    park(lane, exchanging_);
    if ((exchanging_ & lanes) != lanes) return false;
    // Some of them may be in an outer exchange, with other partners.
    bool are_all_here = true;
    mask ballot = 0;
    for_each_lane(lanes, [&](unsigned partner) {
        are_all_here &= parked_[partner].partners == lanes;
        if (parked_[partner].value != 0) ballot |= bit(partner);
    });
    if (!are_all_here) return false;
    for_each_lane(lanes, [&](unsigned partner) {
        const unsigned source = parked_[partner].from;
        parked_[partner].result = source == everyone ? ballot : parked_[source].value;
    });
    release(lanes, exchanging_);
    return true;
}

void wave::end(unsigned lane) {
    runnable_ &= ~bit(lane);
    live_ &= ~bit(lane);
}

bool wave::can_run() {
    if (runnable_ == 0 && gathering_ != 0) release_oldest(gathering_);
    if (runnable_ == 0 && paused_ == 0 && asking_ != 0) release_oldest(asking_);
    return runnable_ != 0;
}

void wave::release_oldest(mask& askers) {
    const parked_lane* oldest = &parked_[static_cast<unsigned>(__builtin_ctzll(askers))];
    for_each_lane(askers, [&](unsigned lane) {
        if (parked_[lane].arrival < oldest->arrival) oldest = &parked_[lane];
    });
    mask active = 0;
    for_each_lane(askers, [&](unsigned lane) {
        if (parked_[lane].line == oldest->line && parked_[lane].place == oldest->place) active |= bit(lane);
    });
    for_each_lane(active, [&](unsigned lane) { parked_[lane].result = active; });
    release(active, askers);
}

}  // namespace hipthreads::cpu
