// This header defines what the device records for HIPTHREADS_TRACE.
#pragma once

#include <hip/__wait/wait_site.h>

#include <initializer_list>

namespace hipthreads::detail {

/// A stamp says who made or woke a thread, and when. It has a track in the low 16 bits, and the time above.
class trace_stamp {
public:
    // All other tracks belong to workers.
    static constexpr u32 of_host = 0xffff;  ///< The host's times are by std::chrono::steady_clock.
    static constexpr u32 of_kernels = 0xfffe;

    __host__ __device__ static constexpr u64 make(u32 track, u64 time) { return time << 16 | track; }

    __device__ static u64 of_caller() {
        return make(is_in_thread() ? running_thread().index : of_kernels, platform::nanoseconds());
    }

    static u32 track_of(u64 stamp) { return stamp & 0xffff; }
    /// Returns the stamp's whole time, of which it has only the low bits. `nearby` must be within a day of
    /// it.
    static u64 time_of(u64 stamp, u64 nearby) {
        return nearby +
               static_cast<u64>(static_cast<std::int64_t>(stamp - make(track_of(stamp), nearby)) >> 16);
    }
};

/// The host may read an event while it is written. `check` shows whether it is whole, so no fence is needed.
struct trace_event {
    enum kind : unsigned char {
        started,  ///< The location is where the thread was made, and `other` is the maker's stamp.
        woken,    ///< This is like `started`, but `other` is the waker's stamp.
        resumed,  ///< This is like `started`, but the thread goes on with no waker.
        named,
        left,  ///< The thread left its worker to wait at the location, since the time in `other`.
        ended,
        waited,  ///< The thread waited at the location since the time in `other`, spinning or parked.
    };

    static constexpr u32 words = 6;

    __host__ __device__ u32 checksum() const {
        const u64 rest = u64{line} << 32 | u64{file} << 16 | name;
        const u64 packed = u64{worker} << 16 | u64{what} << 8 | wait;
        u64 sum = 1;
        for (const u64 part : {number, time, thread, other, rest, packed}) {
            sum = (sum + part) * scatter;
            sum ^= sum >> 32;
        }
        return static_cast<u32>(sum);
    }

    u64 number;
    u64 time;
    lane_id thread;
    u64 other;
    u32 line;
    std::uint16_t file;  ///< `file` and `name` are indices of texts, or 0.
    std::uint16_t name;
    std::uint16_t worker;
    kind what;
    unsigned char wait;  ///< This holds a wait_kind.
    u32 check;
};

static_assert(sizeof(trace_event) == trace_event::words * sizeof(u64));

struct trace_text {
    static constexpr u32 most_files = 1 << 12;
    static constexpr u32 most = 1 << 15;  ///< The texts after the files are names.

    u64 words[32];
};

/// The events and texts are in pinned memory, which outlasts a trap. All-zero bytes mean no trace.
struct trace_log {
    /// Stores a text once among the `count` slots from `first` on, and returns its index, or 0 if it finds no
    /// free slot. `key` must not be 0.
    __device__ __forceinline__ u32 keep(u64 key, const char* text, u32 first, u32 count) const {
        constexpr u32 probes = 64;
        u32 found = 0;
        bool is_new = false;
        HIPTHREADS_ROLLED
        for (u32 probe = 0; probe < probes && found == 0; ++probe) {
            const u32 index = first + (static_cast<u32>(key * scatter >> 40) + probe) % count;
            u64 before = load<order::relaxed, scope::device>(keys[index]);
            if (before == 0) before = compare_exchange<order::relaxed, scope::device>(keys[index], 0, key);
            is_new = before == 0;
            found = is_new || before == key ? index : 0;
        }
        platform::reconverge();
        if (is_new) copy(texts[found], end_of(text, sizeof(trace_text) - 1));
        return found;
    }

    u64* events;  ///< The events form a ring, so the newest are kept.
    u64 capacity;
    trace_text* texts;
    u64* keys;  ///< Each text has a key here, in device memory.
    alignas(128) u64 recorded;

private:
    __device__ __forceinline__ static void copy(trace_text& to, const char* text) {
        u64 word = 0;
        HIPTHREADS_ROLLED
        for (u32 index = 0; text[index] != '\0'; ++index) {
            word = (index % 8 == 0 ? 0 : word) | u64{static_cast<unsigned char>(text[index])}
                                                     << index % 8 * 8;
            store<order::relaxed, scope::system>(to.words[index / 8], word);
        }
    }
};

__device__ inline trace_log& own_trace() { return platform::device_state<trace_log>(); }

/// Any lane of this module may call this.
__device__ inline bool is_traced() {
    return is_in_thread() ? running_thread().is_traced : own_trace().events != nullptr;
}

__device__ HIPTHREADS_OUTLINED inline u32 trace_path(const char* file) {
    return own_trace().keep(reinterpret_cast<u64>(file), file, 1, trace_text::most_files - 1);
}

/// Records an event of the thread that a worker runs. Only one lane of the worker may call this.
__device__ HIPTHREADS_OUTLINED inline void trace(trace_event::kind what, u64 other, u32 file, u32 line,
                                                 u32 name = 0, wait_kind wait = wait_kind::none) {
    trace_log& log = own_trace();
    trace_event event{fetch_add<order::relaxed, scope::device>(log.recorded, 1),
                      platform::nanoseconds(),
                      running_thread().id,
                      other,
                      line,
                      static_cast<std::uint16_t>(file),
                      static_cast<std::uint16_t>(name),
                      static_cast<std::uint16_t>(running_thread().index),
                      what,
                      static_cast<unsigned char>(wait),
                      0};
    event.check = event.checksum();
    u64 words[trace_event::words];
    __builtin_memcpy(words, &event, sizeof event);
    u64* const slot = log.events + (event.number & (log.capacity - 1)) * trace_event::words;
    for (u32 index = 0; index < trace_event::words; ++index)
        store<order::relaxed, scope::system>(slot[index], words[index]);
}

/// Records the end of a wait. Any set of fibers may call this.
__device__ __forceinline__ void trace_wait(wait_kind kind, const source_location& where, u64 since) {
    if (lowest_bit(platform::lanes_at_hand()) == platform::lane_index())
        trace(trace_event::waited, since, trace_path(where.file), where.line, 0, kind);
    platform::reconverge();
}

}  // namespace hipthreads::detail
