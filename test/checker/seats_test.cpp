// What others do with a thread's seat: relays, listings, the trace, and a channel that closes.
#include <hip/__thread/wait_for_any.h>
#include <hip/channel>

#include <cstring>

#include "bare_channel.h"
#include "bare_scheduler.h"

namespace bare {

/// A thread with one word in all its cases. Its time is up from the start, so it never leaves its worker.
struct with_relays : stage {
    static constexpr u32 cases = 8;

    wait_result park() {
        std::array<wait_case, cases> all{};
        all.fill({{&word, hip::detail::watch::differs(word, 0)}, waker::device});
        const wait_site site{wait_kind::channel, &word, source_location::current()};
        begin_turn(platform::nanoseconds());
        waiter own(site, deadline::after(0ns));
        return device::park_on_any(own, all.data(), cases, site);
    }

    u32 word = 0;
    unsigned step = 0;
};

/// The waker is done before the thread seats its relays, but nothing has told the thread so.
struct relays_come_late : with_relays {
    void act(unsigned actor) {
        become_worker(actor);
        atomicAdd(&step, 1U);
        await(step, 2 + actor);
        if (actor == 1) {
            result = park();
            return;
        }
        store<order::relaxed, scope::device>(word, 1);
        unpark(&word);
        atomicAdd(&step, 1U);
    }

    void check() const { REQUIRE(result == wait_result::look_again); }

    wait_result result = wait_result::skipped;
};

/// A relay is signalled while the thread seats the others. Whoever frees the relays then writes over them.
struct relays_let_go : with_relays {
    void act(unsigned actor) {
        become_worker(actor);
        atomicAdd(&step, 1U);
        if (actor == 0) return wait();
        while (!lot().may_have(&word) && newest(step) < 3) platform::pause(0);
        lot().unpark(&word, 1);
        const work_item found = lot().ready().pop();
        if (!found) return;
        dawdle();
        slab& home = slab::of(&found.subject<seat>());
        pass_on_signal(found.subject<seat>());
        if (const u64 freed = slab_pool::claim_free(home)) use_again(home, freed);
    }

    void wait() {
        await(step, 2);
        store<order::relaxed, scope::device>(word, 1);
        const slab_claim before = own_worker().records;
        DEVICE_CHECK(park() == wait_result::look_again);
        if (own_worker().records.spare == before.spare) use_again(*before.home, before.spare);
        atomicAdd(&step, 1U);
    }

    void use_again(slab& home, u64 blocks) {
        // The sanitizer would not see a memset that the compiler has inlined.
        auto* const words = static_cast<volatile u64*>(home.block(lowest_bit(blocks)));
        for (u32 index = 0; index < cases * block_size / sizeof *words; ++index) words[index] = 0;
        atomicAdd(&frees, 1U);
    }

    void check() const { REQUIRE(frees == 1); }

    unsigned frees = 0;
};

struct with_thread : stage {
    using stage::stage;

    void name_thread() {
        text_writer{name.name.text} << "otter";
        record.add(name);
    }

    void sit_down() {
        place.key = &place;
        place.where = source_location::current();
        lot().sit_down(place, false, no_time);
    }

    thread_record record{};
    stored_name name{};
    alignas(block_size) suspended_thread place{};  ///< A seat elsewhere in a block would count as a relay.
};

/// The keeper lists a thread until it has the name, which the thread gives itself while it runs or before it
/// parks.
template <bool Parks> struct listed_by_name : with_thread {
    listed_by_name() { record.made_at = source_location::current(); }

    void act(unsigned actor) {
        if (actor == 0) return Parks ? park() : run();
        become_keeper();
        do make_listing(box.listing);
        while (box.listing.group_count == 0 || box.listing.groups[0].named == 0);
        // The sanitizer does not see the listing's own read, since a running thread may change its name.
        DEVICE_CHECK(name.name.text[0] == 'o');
    }

    void run() {
        become_worker(0);
        name_thread();
        show_running(&record);
    }

    void park() {
        sit_down();
        dawdle();
        name_thread();
        place.top = &record;
        compare_exchange<order::release, scope::device>(place.status, seat::awake, seat::asleep);
    }

    void check() const {
        REQUIRE(box.listing.threads == 1);
        REQUIRE(std::string(box.listing.groups[0].names[0].text) == "otter");
    }
};

/// A thread has been resumed by its alarm, and is still in its seat when a waker comes.
struct traced_wake_up : with_thread {
    traced_wake_up() : with_thread(2, {nullptr, event.data(), 1, texts.data()}) {
        record.made_at = source_location::current();
    }

    void act(unsigned actor) {
        become_worker(actor);
        device::make_current(record, actor + 1);
        if (actor == 1) {
            await(is_seated, 1);
            return unpark(&place, 1);
        }
        sit_down();
        platform::full_fence();
        atomicExch(&is_seated, 1U);
        while (newest(place.status) == seat::awake) platform::pause(200);
        trace_resumption(place);
    }

    void check() const {
        trace_event seen{};
        std::memcpy(&seen, event.data(), sizeof seen);
        REQUIRE((seen.what == trace_event::woken && seen.other != 0));
    }

    static inline std::array<u64, trace_event::words> event;
    static inline std::array<trace_text, trace_text::most_files> texts;

    unsigned is_seated = 0;
};

/// The sweep would find this waiter too, but much later.
struct closed_on_listener : stage {
    void act(unsigned /*actor*/) {
        place.key = &channel.untyped_port().items().words().moved;
        lot().sit_down(place, false, no_time);
        channel.port().close();
    }

    void check() const { REQUIRE(place.status == seat::unparked); }

    bare_channel<1, hip::flow::to_device> channel;
    seat place{};
};

}  // namespace bare

TEST_CASE("a thread that seats its relays after the wake-up sees the change", "[relays]") {
    check_actors<bare::relays_come_late>(actors::blocks, 2);
}

TEST_CASE("relays are freed once, when both their thread and a signal are done with them", "[relays]") {
    check_actors<bare::relays_let_go>(actors::blocks, 2);
}

TEST_CASE("a listing has the name of a thread that runs, or has just parked", "[seats]") {
    check_actors<bare::listed_by_name<false>>(actors::blocks, 2);
    check_actors<bare::listed_by_name<true>>(actors::blocks, 2);
}

TEST_CASE("a trace has the waker of a thread that was awake in its seat", "[seats]") {
    check_actors<bare::traced_wake_up>(actors::blocks, 2);
}

TEST_CASE("a lane that closes a channel wakes the thread that waits for the host there", "[seats]") {
    check_actors<bare::closed_on_listener>(actors::blocks, 1);
}
