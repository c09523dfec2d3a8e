// The keeper makes its listing of who waits where. Each lane goes through its own buckets, a seat at a time.
#include "stealing.h"

namespace hipthreads::detail {
namespace {

/// Holds the threads of one line of source while they are counted.
struct line_tally {
    u64 key;  ///< It is 0 if the tally is unused. The lane that sets it fills in the file and the line.
    const char* file;
    u64 object;
    waiter_summary summary;
};

struct tallies {
    u32 threads;
    u32 untimed;
    u64 longest_timeout;
    line_tally lines[thread_listing::most_groups];
};

struct sighting {
    wait_kind kind;
    bool is_timed;
    bool keeps_worker;
    const void* object;
    const char* file;
    u32 line;
    const thread_name* name;
};

__device__ tallies& own_tallies() { return platform::device_state<tallies>(); }

/// Returns null if there is no room.
__device__ line_tally* line_of(const sighting& seen) {
    constexpr u32 probes = 32;
    tallies& all = own_tallies();
    const u64 what = (u64{seen.line} << 8 | static_cast<u32>(seen.kind)) << 1 | u32{seen.is_timed};
    const u64 key = (reinterpret_cast<u64>(seen.file) * scatter + what) * scatter | 1;
    line_tally* found = nullptr;
    HIPTHREADS_ROLLED
    for (u32 probe = 0; probe < probes && found == nullptr; ++probe) {
        line_tally& line = all.lines[((key >> 40) + probe) % thread_listing::most_groups];
        const u64 before = compare_exchange<order::relaxed, scope::device>(line.key, 0, key);
        if (before == 0) {
            line.file = seen.file;
            line.summary.kind = seen.kind;
            line.summary.is_timed = seen.is_timed;
            line.summary.line = seen.line;
        }
        if (before == 0 || before == key) found = &line;
    }
    return found;
}

/// A running thread may change its name meanwhile, or end.
__device__ void copy_name(thread_name& to, const thread_name& from) {
    HIPTHREADS_ROLLED
    for (u32 offset = 0; offset < sizeof to.text; ++offset) {
        const u32 word = platform::peek(reinterpret_cast<const u32*>(&from) + offset / 4);
        to.text[offset] = offset + 1 < sizeof to.text ? static_cast<char>(word >> offset % 4 * 8) : '\0';
    }
}

__device__ HIPTHREADS_OUTLINED void tally(const sighting& seen) {
    fetch_add<order::relaxed, scope::device>(own_tallies().threads, 1);
    line_tally* const line = line_of(seen);
    if (line == nullptr) return;
    waiter_summary& summary = line->summary;
    fetch_add<order::relaxed, scope::device>(summary.threads, 1);
    if (seen.keeps_worker) fetch_add<order::relaxed, scope::device>(summary.keeping_workers, 1);
    const auto object = reinterpret_cast<u64>(seen.object);
    const u64 first = compare_exchange<order::relaxed, scope::device>(line->object, 0, object);
    if (first != 0 && first != object) store<order::relaxed, scope::device>(summary.has_other_objects, 1);
    if (seen.name == nullptr) return;
    const u32 index = fetch_add<order::relaxed, scope::device>(summary.named, 1);
    if (index < waiter_summary::most_names) copy_name(summary.names[index], *seen.name);
}

/// The caller holds the bucket's lock, so a thread that is asleep stays asleep.
__device__ void tally_seat(const seat& place) {
    const bool is_asleep = load<order::acquire, scope::device>(place.status) == seat::asleep;
    if (place.is_untimed) {
        fetch_add<order::relaxed, scope::device>(own_tallies().untimed, 1);
    } else if (place.style.whom != waker::host && place.alarm != no_time) {
        fetch_max<order::relaxed, scope::device>(own_tallies().longest_timeout,
                                                 time_since(place.since, place.alarm));
    }
    tally({place.style.kind, !place.is_untimed, load<order::relaxed, scope::device>(place.keeps_worker) != 0,
           place.object, place.where.file, place.where.line,
           is_asleep ? static_cast<const suspended_thread&>(place).top->name() : nullptr});
}

/// Takes one lane through its share of the parking lot.
class seat_walk {
public:
    __device__ bool is_over() const { return place_ == nullptr && occupied_ == 0 && !has_buckets(); }

    /// Does a little of each kind of work, so that the lanes stay together.
    __device__ void step() {
        if (place_ == nullptr && occupied_ == 0 && has_buckets()) look_at_next_batch();
        platform::reconverge();
        if (place_ == nullptr && occupied_ != 0)
            try_to_enter(own_lot().bucket(first_ + lowest_bit(occupied_)));
        platform::reconverge();
        if (place_ != nullptr) {
            if (!is_relay(*place_)) tally_seat(*place_);
            place_ = bucket_->after(*place_);
            if (place_ == nullptr) bucket_->unlock();
        }
    }

private:
    static constexpr u32 batch = 16;  // The loads of this many buckets are in flight together.

    __device__ bool has_buckets() const { return next_ < own_lot().bucket_count(); }

    __device__ void look_at_next_batch() {
        first_ = replace(next_, next_ + context::worker_lanes() * batch);
        for (u32 index = 0; index < batch; ++index)
            occupied_ |= u32{own_lot().bucket(first_ + index).first() != nullptr} << index;
    }

    __device__ void try_to_enter(seat_bucket& bucket) {
        if (!bucket.try_lock()) return;
        occupied_ &= occupied_ - 1;
        bucket_ = &bucket;
        place_ = bucket.first();
        if (place_ == nullptr) bucket.unlock();
    }

    u32 next_ = platform::lane_index() * batch;
    u32 first_ = 0;
    u32 occupied_ = 0;
    seat_bucket* bucket_ = nullptr;
    const seat* place_ = nullptr;
};

__device__ bool is_seated(const seat& place) {
    return platform::peek(&place.status) < seat::unparked &&
           platform::peek(&place.generation) != seat_bucket::no_generation;
}

__device__ HIPTHREADS_OUTLINED void tally_running(const running_thread_sign& sign) {
    const char* const file = platform::peek(&sign.file);
    const seat* const place = platform::peek(&sign.place);
    if (file == nullptr || place == nullptr || is_seated(*place)) return;
    tally({wait_kind::none, false, false, nullptr, file, platform::peek(&sign.line),
           platform::load<order::acquire, scope::device>(&sign.name)});
}

__device__ HIPTHREADS_OUTLINED void hand_in(thread_listing& result) {
    const tallies& all = own_tallies();
    u32 count = 0;
    for (const line_tally& line : all.lines) {
        if (line.key == 0) continue;
        waiter_group& group = result.groups[count++];
        static_cast<waiter_summary&>(group) = line.summary;
        group.object = reinterpret_cast<const void*>(line.object);
        text_writer{group.file} << end_of(line.file, sizeof group.file - 1);
    }
    result.group_count = count;
    result.threads = all.threads;
    result.untimed = all.untimed;
    result.longest_timeout = all.longest_timeout;
    result.started = stacks_in_use();
    result.queued = queued_threads() + count_queued_at_homes();
    result.taken_from_host = state().from_host.seen();
}

}  // namespace

__device__ HIPTHREADS_OUTLINED void make_listing(thread_listing& result) {
    const u32 lanes = context::worker_lanes();
    const lane_mask wave = low_bits(lanes);
    tallies& all = own_tallies();
    if (is_first_lane()) all.longest_timeout = all.untimed = all.threads = 0;
    HIPTHREADS_ROLLED
    for (u32 index = platform::lane_index(); index < thread_listing::most_groups; index += lanes)
        all.lines[index] = {};
    platform::sync_lanes(wave);

    for (seat_walk walk; platform::ballot(wave, !walk.is_over()) != 0;) walk.step();
    HIPTHREADS_ROLLED
    for (u32 first = 0; first < state().shape.workers; first += lanes) {
        const u32 worker = first + platform::lane_index();
        if (worker < state().shape.workers) tally_running(state().tables.signs[worker]);
        platform::reconverge();
    }
    platform::sync_lanes(wave);
    if (is_first_lane()) hand_in(result);
}

}  // namespace hipthreads::detail
