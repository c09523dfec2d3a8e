// The scheduler's run queue, alarm tree and parking lot, each alone and very small.
#include <hip/__wait/parking_lot.h>

#include "../../src/hip/protocol/mailbox.h"
#include "seeds.h"

namespace queues {

using namespace hip::detail;
using test::letter;

/// Two makers and two takers share a ring of two or eight slots.
template <u32 Capacity> struct queue_and_letters {
    static constexpr u32 each = 3;

    queue_and_letters() {
        in_one_lane([this] { queue.set_up(slots.data(), Capacity); });
    }

    void act(unsigned actor) {
        if (actor >= 2) return take();
        u32 next = actor * each;
        for (u32 number = next; number < (actor + 1) * each; ++number) letters.at(number).write(number + 1);
        const auto next_work_item = [&] { return work_item(work_item::start_posted, next++); };
        if (Capacity >= letters.size() && actor == 0)
            return queue.fill(queue.make_room(each), each, next_work_item);
        for (u32 count = 0; count < each; ++count) queue.push<false>(next_work_item());
    }

    void take() {
        for (u32 count = 0; count < each;) {
            const work_item found = queue.pop();
            if (!found) {
                platform::pause(100);
                continue;
            }
            DEVICE_CHECK(letters.at(found.number()).read() == found.number() + 1);
            letters.at(found.number()).write(0);
            ++count;
        }
    }

    void check() {
        for (const letter& each_letter : letters) REQUIRE(each_letter.value() == 0);
        in_one_lane([this] { DEVICE_CHECK(run_queue::length() == 0 && !queue.pop()); });
    }

    run_queue queue{};
    std::array<u64, Capacity> slots{};
    std::array<letter, 2 * each> letters;
};

/// Two actors set alarms under a tree of two levels, while two others ring those that are due.
struct alarms {
    static constexpr u32 leaves = alarm_tree::fan_out * alarm_tree::fan_out;
    static constexpr std::array<u32, 4> buckets{0, 1, 2, alarm_tree::fan_out};
    static constexpr std::array<u64, 4> times{3, 1, 5, 2};

    alarms() { tree.set_up(nodes.data(), leaves); }

    void act(unsigned actor) {
        if (actor >= 2) {
            for (u64 now = 0; now < 5; ++now) ring(now);
            return;
        }
        for (u32 index = actor; index < buckets.size(); index += 2) {
            letters.at(index).write(1);
            tree.set(tree.leaf_of(buckets.at(index)), times.at(index));
        }
    }

    void ring(u64 now) {
        if (tree.time_of(alarm_tree::root) <= now && tree.claim(alarm_tree::root))
            ring_under(alarm_tree::root, now);
    }

    void ring_under(u32 node, u64 now) {
        if (tree.is_leaf(node)) {
            const u32 index = smaller(tree.bucket_of(node), 3U);
            DEVICE_CHECK(times.at(index) <= now);
            return letters.at(index).increment();
        }
        for (u32 due = tree.claim_due_children(node, now); due != 0; due &= due - 1)
            ring_under(alarm_tree::first_child(node) + lowest_bit(due), now);
    }

    /// Each that is left must be found from the root, and no later than its time.
    void check() {
        for (u64 now = 1; now <= 5; ++now) {
            in_one_lane([this, now] { ring(now); });
            for (u32 index = 0; index < buckets.size(); ++index)
                REQUIRE((times.at(index) > now || letters.at(index).value() == 2));
        }
    }

    alarm_tree tree{};
    std::array<u64, alarm_tree::nodes_above(leaves) + leaves> nodes{};
    std::array<letter, buckets.size()> letters;
};

/// Two actors sit down under one key, and then fall asleep or give up. Two others wake the key. If the lot
/// `IsCrowded`, the seats go to overflow buckets.
template <bool IsCrowded> struct lot_and_seats {
    static constexpr u32 bucket_count = 16;
    static constexpr u64 crowd = IsCrowded ? 16 : 0;

    lot_and_seats() {
        lot.set_up(buckets.data(), bucket_count, alarm_nodes.data(), 4);
        in_one_lane([this] { lot.ready().set_up(slots.data(), slots.size()); });
        for (u32 index = 0; index < bucket_count / 4 * 3; ++index) buckets.at(index).population = crowd;
    }

    void act(unsigned actor) { actor < 2 ? wait(actor) : wake(); }

    void wait(unsigned actor) {
        seat& place = seats.at(actor);
        place.key = &wakes;
        lot.sit_down(place, false, no_time);
        platform::full_fence();
        if (load<order::relaxed, scope::device>(wakes) == 0 && choose(4) != 3) {
            saved.at(actor).write(1);
            is_asleep.at(actor) = compare_exchange<order::release, scope::device>(
                                      place.status, seat::awake, seat::asleep) == seat::awake;
        }
        if (!is_asleep.at(actor)) stand_up(place);
    }

    /// The seat is the thread's own again, so a late access by a waker would race with this.
    void stand_up(seat& place) {
        lot.stand_up(place);
        place.key = place.next = place.previous = nullptr;
    }

    /// Between them the two wake enough for all, in one way or the other.
    void wake() {
        fetch_add<order::relaxed, scope::device>(wakes, 1);
        platform::full_fence();
        lot.unpark(&wakes, choose(2) == 0 ? 1 : parking_lot::everyone);
        do_work_items();
    }

    void do_work_items() {
        for (work_item next; (next = lot.ready().pop());) {
            if (next.what() == work_item::wake_overflow) {
                lot.wake_overflow(next.number());
            } else {
                saved.at(static_cast<std::size_t>(&next.subject<seat>() - seats.data())).increment();
                stand_up(next.subject<seat>());
            }
        }
    }

    void check() {
        in_one_lane([this] { do_work_items(); });
        for (unsigned actor = 0; actor < 2; ++actor)
            REQUIRE((saved.at(actor).value() == 2) == is_asleep.at(actor));
        for (u32 index = 0; index < bucket_count; ++index) {
            REQUIRE(buckets.at(index).first_address == 0);
            REQUIRE(buckets.at(index).population == (index < bucket_count / 4 * 3 ? crowd : 0));
        }
    }

    parking_lot lot{};
    std::array<seat_bucket, bucket_count> buckets{};
    std::array<u64, 1 + bucket_count> alarm_nodes{};
    std::array<u64, 8> slots{};
    std::array<seat, 2> seats{};
    std::array<letter, 2> saved;
    std::array<bool, 2> is_asleep{};
    u32 wakes = 0;
};

}  // namespace queues

TEST_CASE("the run queue gives each entry to one taker, who sees what its maker wrote", "[run_queue]") {
    check_actors<queues::queue_and_letters<2>>(actors::blocks, 4);
    check_actors<queues::queue_and_letters<8>>(actors::blocks, 4);
}

TEST_CASE("each alarm rings once, neither early nor late", "[alarm_tree]") {
    check_actors<queues::alarms>(actors::blocks, 4);
}

TEST_CASE("each seat that falls asleep is resumed once, and the lot is left empty", "[parking_lot]") {
    check_actors<queues::lot_and_seats<false>>(actors::blocks, 4);
    check_actors<queues::lot_and_seats<true>>(actors::blocks, 4);
}

TEST_CASE("the run queue is right in every order", "[every_queue_order]") {
    check_every_order<queues::queue_and_letters<2>>(4);
}

TEST_CASE("the alarm tree is right in every order", "[every_alarm_order]") {
    check_every_order<queues::alarms>(3);
}

TEST_CASE("the parking lot is right in every order", "[every_lot_order]") {
    check_every_order<queues::lot_and_seats<false>>(4);
    check_every_order<queues::lot_and_seats<true>>(4);
}

TEST_CASE("a reader of the mailbox takes an old word for no news", "[run_queue]") {
    using hip::detail::posting;
    for (const unsigned seen : {5U, posting::count_mask, ~0U}) {
        CHECK(posting(nullptr, seen - 1, 0).news_since(seen) == 0);
        CHECK(posting(nullptr, seen, 0).news_since(seen) == 0);
        CHECK(posting(nullptr, seen + posting::ring_size, 0).news_since(seen) == posting::ring_size);
    }
}
