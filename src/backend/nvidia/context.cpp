// The context switch on NVIDIA: each fiber copies its own stack, under the frames of register_frames.h.
//
// No branch of the scheduler joins again behind a thread, since the lanes that waited there could not follow
// it. Instead every lane ends by restarting `work`, and they meet at its first sync_lanes.
#include <hip/__base/bits.h>

#include "../context_interface.h"
#include "register_frames.h"

namespace hipthreads::detail::context {
namespace {

constexpr u32 whole_wave = ~0U;

__device__ u32 stack_base() { return static_cast<u32>(platform::own_worker_block().backend_word); }

/// Stacks are copied in whole pieces, so the base has one above it.
using piece = ulonglong2;

__device__ u32 choose_stack_base() { return stack_pointer() - sizeof(piece); }

/// The caller's part of the saved stacks, which are interleaved in pieces of 16 bytes. Its first has the
/// `entry`.
class lane_image {
public:
    __device__ lane_image(paged_buffer buffer, u32 fibers)
        : buffer_(buffer),
          start_(sizeof(piece) * count_bits(fibers & low_bits(platform::lane_index()))),
          stride_(sizeof(piece) * count_bits(fibers)) {}

    __device__ static u32 size_for(u32 low, u32 fibers) {
        return sizeof(piece) * (1 + pieces_above(low)) * count_bits(fibers);
    }

    __device__ u32 entry() const { return buffer_.at<u32>(start_); }

    __device__ void save(u32 low, u32 entry) const {
        buffer_.at<u32>(start_) = entry;
        for_each_batch(low, [](u64 address, auto piece_at) {
            piece values[per_batch];
            for (u32 index = 0; index < per_batch; ++index) {
                asm volatile("ld.local.u64 %0, [%2];\n ld.local.u64 %1, [%2 + 8];"
                             : "=l"(values[index].x), "=l"(values[index].y)
                             : "l"(address + index * sizeof(piece)));
            }
            for (u32 index = 0; index < per_batch; ++index) *piece_at(index) = values[index];
        });
    }

    __device__ void restore(u32 low) const {
        for_each_batch(low, [](u64 address, auto piece_at) {
            piece values[per_batch];
            for (u32 index = 0; index < per_batch; ++index) values[index] = *piece_at(index);
            for (u32 index = 0; index < per_batch; ++index) {
                asm volatile("st.local.u64 [%2], %0;\n st.local.u64 [%2 + 8], %1;"
                             :
                             : "l"(values[index].x), "l"(values[index].y),
                               "l"(address + index * sizeof(piece)));
            }
        });
    }

private:
    static constexpr u32 per_batch = 8;  ///< Their loads are in flight together.

    __device__ static u32 pieces_above(u32 low) {
        return (stack_base() - low + sizeof(piece) - 1) / sizeof(piece);
    }

    /// The register frames alone fill a batch, so the last one can overlap the one before.
    template <class Copy> __device__ void for_each_batch(u32 low, Copy copy) const {
        const u32 count = pieces_above(low);
        const auto go_through = [&](auto piece_at) {
            HIPTHREADS_ROLLED
            for (u32 done = 0; done < count; done += per_batch) {
                const u32 first = smaller(done, count - per_batch);
                copy(low + first * sizeof(piece), [&](u32 index) { return piece_at(1 + first, index); });
            }
        };
        // The usual case, one fiber in one page, has constant offsets.
        if (stride_ == sizeof(piece) && !buffer_.is_paged())
            return go_through(
                [start = &buffer_.at<piece>(0)](u32 first, u32 index) { return start + first + index; });
        go_through(
            [&](u32 first, u32 index) { return &buffer_.at<piece>(start_ + (first + index) * stride_); });
    }

    paged_buffer buffer_;
    u32 start_;
    u32 stride_;
};

__device__ __noinline__ void save_and_work(own_signature /*tag*/, u32 low, u32 entry, u32 fibers) {
    u32 lowest = low;
    for (u32 others = count_bits(fibers) > 1 ? fibers : 0; others != 0; others &= others - 1)
        lowest = smaller(lowest, __shfl_sync(fibers, low, static_cast<int>(lowest_bit(others))));
    if (platform::lane_index() == lowest_bit(fibers))
        reserve_saved_stack(lane_image::size_for(lowest, fibers));
    __syncwarp(fibers);
    lane_image(saved_stack(), fibers).save(low, entry);
    restart(stack_base(), work);
}

__device__ __noinline__ void restore_stack(own_signature /*tag*/, u32 low, u32 /*entry*/, u32 fibers) {
    lane_image(saved_stack(), fibers).restore(low);
}

__device__ __noinline__ void run_fiber_and_work() {
    run_fiber();
    restart(stack_base(), work);
}

__device__ __noinline__ void go_on_with_fiber() {
    const auto fibers = static_cast<u32>(platform::own_worker_block().backend_word >> 32);
    return_through_frames(lane_image(saved_stack(), fibers).entry(), restore_stack, fibers);
}

// The self-test: one lane holds values across a switch, in which other values take their registers.

constexpr u32 trial_stack_size = 2048;
__device__ ulonglong2 trial_stack[trial_stack_size / sizeof(ulonglong2)];
__device__ u32* trial_result;
__device__ volatile u32 trial_inputs[most_registers];

__device__ lane_image trial_image() { return {{trial_stack, trial_stack_size}, 1}; }

/// Returns whether each of the values that were live across the call is as it was.
template <u32 Count, class Call> __device__ __forceinline__ bool holds_across(u32 seed, Call call) {
    if constexpr (Count == 0) {
        call();
        return true;
    } else {
        const u32 value = trial_inputs[Count] + seed * Count;
        u32 held = value;
        asm volatile("" : "+r"(held));
        const bool others_hold = holds_across<Count - 1>(seed, call);
        return all_of(others_hold, held == trial_inputs[Count] + seed * Count);
    }
}

__device__ __noinline__ void restore_trial(own_signature /*tag*/, u32 low, u32 /*entry*/, u32 /*argument*/) {
    trial_image().restore(low);
}

__device__ __noinline__ void disturb_and_resume_trial() {
    trial_inputs[0] = holds_across<most_registers - 1>(
        0x9e37'79b9, [] { return_through_frames(trial_image().entry(), restore_trial, 0); });
}

__device__ __noinline__ void save_trial(own_signature /*tag*/, u32 low, u32 entry, u32 /*argument*/) {
    if (lane_image::size_for(low, 1) > trial_stack_size) leave();
    trial_image().save(low, entry);
    restart(stack_base(), disturb_and_resume_trial);
}

__device__ __noinline__ void run_trial() {
    const bool has_held =
        holds_across<most_registers - 1>(0x0101'0101, [] { call_under_frames(save_trial, 0); });
    *trial_result = has_held;
    leave();
}

}  // namespace

__device__ u32 worker_lanes() { return platform::wave_size(); }
__device__ bool leaves_shared_memory_behind() { return true; }
__device__ u32 stack_for_switch() { return 512; }
__device__ lane_mask blocked_fibers() { return 0; }

__device__ void prepare(u32* can_switch) {
    if (platform::lane_index() != 0) return;
    platform::own_worker_block().backend_word = choose_stack_base();
    trial_result = can_switch;
    if (trial_inputs[1] == 0) restart(stack_base(), run_trial);
    // Never reached. The linker cannot follow `restart`, and must keep what these call and give this kernel
    // what they need.
    run_trial();
    run_fiber_and_work();
    go_on_with_fiber();
    disturb_and_resume_trial();
}

__device__ void enter(u32 launch) {
    worker_block& block = platform::own_worker_block();
    const u32 base = choose_stack_base();
    bool stays = false;
    if (platform::lane_index() == 0) {
        block.platform_word = platform::worker_mark;
        block.backend_word = base;
        stays = check_in(blockIdx.z, launch);
    }
    __syncwarp();
    if (__any_sync(whole_wave, stays)) work();
    leave();
}

__device__ void leave() {
    if (platform::lane_index() == 0) platform::own_worker_block().platform_word = 0;
    asm volatile("exit;" : : : "memory");
}

__device__ void start(u32 width) {
    restart(stack_base(), platform::lane_index() < width ? run_fiber_and_work : work);
}

__device__ void suspend(lane_mask fibers, bool /*has_seat*/) {
    call_under_frames(save_and_work, static_cast<u32>(fibers));
}

__device__ void go_on() {}

__device__ void prefetch_saved_stack() {
    const paged_buffer image = saved_stack();
    // The whole wave fetches a shallow stack into the nearest cache, in one round trip.
    constexpr u32 sector_size = 32;
    const u32 sector = platform::lane_index() * sector_size;
    if (sector < image.capacity) platform::prefetch(&image.at<char>(sector));
}

__device__ void resume(lane_mask fibers) {
    const u32 base = stack_base();
    __syncwarp();
    platform::own_worker_block().backend_word = fibers << 32 | base;
    __syncwarp();
    restart(base, (fibers & bit(platform::lane_index())) != 0 ? go_on_with_fiber : work);
}

}  // namespace hipthreads::detail::context
