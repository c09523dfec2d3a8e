// The context switch on AMD. amd_suspend.h pushes a wave's registers; this moves its stack, and pops them.
//
// Every lane's stack is saved, whatever the thread's width, since the compiler spills SGPRs into the lanes of
// VGPRs. A narrow thread starts with the other lanes zeroed, and a lane that is mostly zero saves only the
// rest.
#include "../context_interface.h"

namespace hipthreads::detail::context {
namespace {

using platform::lasting_launch;

/// Where each lane's stack starts. The kernel's own frame is never returned to.
constexpr u32 stack_bottom = 16;

__device__ lasting_launch& launch_of_workers() { return platform::device_state<lasting_launch>(); }

/// From width 1 up. A thread that parks keeps its pointer into these, and one that runs in place has the
/// width of its joiner.
__device__ platform::implicit_arguments arguments_by_width[64];

/// Runs `function` as a block of `width` lanes, with the stack pointer at `stack`. `Zeroes` first clears
/// every lane's registers, and the 2 KiB of stack that a shallow thread uses.
template <bool Zeroes>
[[noreturn]] __device__ __forceinline__ void restart([[maybe_unused]] void (*function)(),
                                                     [[maybe_unused]] u32 stack,
                                                     [[maybe_unused]] u32 width = platform::wave_size()) {
#ifdef __HIP_DEVICE_COMPILE__
    const lasting_launch& launch = launch_of_workers();
    // clang-format off
    asm volatile(
        HIPTHREADS_AMD_WAIT
        ".if %0\n" HIPTHREADS_AMD_SET_EXEC("-1")
        HIPTHREADS_AMD_EACH_QUAD("0", "s18", HIPTHREADS_AMD_FOUR("v_mov_b32 v[.Li+.Lk], 0"))
        HIPTHREADS_AMD_EACH_AGPR_QUAD(HIPTHREADS_AMD_FOUR("v_accvgpr_write_b32 a[.Li+.Lk], 0"))
        ".set .Li, 0\n .rept 128\n scratch_store_dwordx4 off, v[0:3], s17 offset:.Li\n .set .Li, .Li + 16\n .endr\n"
        HIPTHREADS_AMD_WAIT ".endif\n"
        HIPTHREADS_AMD_SET_EXEC(HIPTHREADS_AMD_SAVED_EXEC)
        HIPTHREADS_AMD_ENTER
        :
        : "n"(int{Zeroes}), HIPTHREADS_AMD_ENTRY_OPERANDS(launch, arguments_by_width[width - 1], function, stack),
          HIPTHREADS_AMD_SCALAR("s17", stack), HIPTHREADS_AMD_SCALARS("s22", "s23", low_bits(width))
        : "memory");
    // clang-format on
#endif
    __builtin_unreachable();
}

/// Undoes platform::call_to_suspend, which then returns.
[[noreturn]] __device__ __forceinline__ void pop_registers([[maybe_unused]] u32 frame) {
#ifdef __HIP_DEVICE_COMPILE__
    const lasting_launch& launch = launch_of_workers();
    // clang-format off
    asm volatile(
        HIPTHREADS_AMD_WAIT HIPTHREADS_AMD_SET_EXEC("-1")
        "scratch_load_dwordx4 v[0:3], off, s17\n" HIPTHREADS_AMD_WAIT
        HIPTHREADS_AMD_EACH_SGPR("v_readlane_b32 s[.Li], v[.Lv], .Ll")
        "v_readlane_b32 s24, v3, 0\n v_readlane_b32 s25, v3, 1\n v_readlane_b32 s22, v3, 2\n v_readlane_b32 s23, v3, 3\n"
        "s_lshl2_add_u32 s21, s18, s17\n" HIPTHREADS_AMD_WAIT
        HIPTHREADS_AMD_EACH_AGPR_QUAD("scratch_load_dwordx4 a[.Li:.Li+3], off, s21 offset:16+4*.Li")
        HIPTHREADS_AMD_EACH_QUAD("0", "s18", "scratch_load_dwordx4 v[.Li:.Li+3], off, s17 offset:16+4*.Li")
        HIPTHREADS_AMD_WAIT HIPTHREADS_AMD_SET_EXEC(HIPTHREADS_AMD_SAVED_EXEC) HIPTHREADS_AMD_WAIT
        "s_setpc_b64 s[24:25]\n"
        :
        : HIPTHREADS_AMD_SCALAR("s17", frame), HIPTHREADS_AMD_SCALAR("s18", launch.vgprs),
          HIPTHREADS_AMD_SCALAR("s19", launch.agprs)
        : "memory");
    // clang-format on
#endif
    __builtin_unreachable();
}

/// It comes in s15, which only a callee can read. This indirect call also makes the compiler give the kernel
/// the registers and the __shared__ variables of every function whose address is taken.
__device__ HIPTHREADS_OUTLINED u32 kernel_number() {
    u64 callee = 0;
#ifdef __HIP_DEVICE_COMPILE__
    // clang-format off
    asm volatile(
        HIPTHREADS_AMD_WAIT_FOR_SGPRS "s_getpc_b64 %0\n s_branch 1f\n"
        HIPTHREADS_AMD_WAIT_FOR_SGPRS "v_mov_b32 v0, s15\n s_setpc_b64 s[30:31]\n"
        "1:\n" HIPTHREADS_AMD_WAIT_FOR_SGPRS
        : "=s"(callee));
    // clang-format on
#endif
    constexpr u64 size_of_branch = 4;
    return reinterpret_cast<u32 (*)()>(callee + size_of_branch)();
}

/// On gfx9, FLAT_SCRATCH, XNACK_MASK and VCC are the top six SGPRs that a wave is given. The switch restores
/// s101 and below, so in a kernel with fewer it would give a worker the stack of the thread's previous one.
__device__ __forceinline__ void give_kernel_all_sgprs() {
#if defined(__GFX9__)
    asm volatile("" : : : "s101");
#endif
}

/// From the kernel's descriptor.
__device__ void count_registers(lasting_launch& launch) {
    const u32* const descriptor = launch.packet.kernel_descriptor;
    const u32 granules = (descriptor[12] & 63) + 1;  // COMPUTE_PGM_RSRC1
#if defined(__GFX9__)
    launch.vgprs = ((descriptor[11] & 63) + 1) * 4;  // COMPUTE_PGM_RSRC3.ACCUM_OFFSET
    launch.agprs = granules * 8 - launch.vgprs;
#else
    launch.vgprs = granules * 8;
    launch.agprs = 0;
#endif
}

/// The caller's own arguments, but for a grid of one block of `width` lanes.
__device__ void copy_arguments(platform::implicit_arguments& copy, u32 width) {
    const auto& own = *(const platform::implicit_arguments*)__builtin_amdgcn_implicitarg_ptr();
    HIPTHREADS_ROLLED
    for (u32 index = 0; index < sizeof own.rest / sizeof(u64); ++index) copy.rest[index] = own.rest[index];
    for (u32 axis = 0; axis < 3; ++axis) {
        copy.whole_blocks[axis] = 1;
        copy.block_size[axis] = static_cast<std::uint16_t>(axis == 0 ? width : 1);
        copy.remainder[axis] = 0;
    }
#if defined(__GFX12__)
    // Here blockIdx.z is in a register that only the hardware writes, and numbers the worker. A block beyond
    // the whole ones has the size of the remainder, so this gives blockDim.z and gridDim.z of 1 on every
    // worker.
    copy.whole_blocks[2] = 0;
    copy.remainder[2] = 1;
#endif
}

/// The caller's part of a saved wave: all its words, or else pairs of a word's index and its value.
///
/// The buffer starts with the address of the pushed registers, and then has the size of each lane's part.
class lane_image {
public:
    using size_type = std::uint16_t;
    static constexpr size_type is_whole = 0xffff;

    __device__ explicit lane_image(u32 frame)
        : words_((frame + platform::size_of_saved_registers() - stack_bottom) / 4) {}

    __device__ static u32 frame_in(paged_buffer buffer) { return buffer.at<u32>(0); }

    __device__ void save(u32 frame) {
        u32 pairs = 0;
#pragma unroll 8
        for (u32 index = 0; index < words_; ++index) pairs += u32{stack_word(index) != 0};
        size_ = 2 * pairs < smaller<u32>(words_, is_whole) ? static_cast<size_type>(2 * pairs) : is_whole;
        const u32 total = lay_out();
        if (platform::lane_index() == 0) reserve_saved_stack(total);
        platform::sync_lanes(~lane_mask{0});
        buffer_ = saved_stack();
        buffer_.at<u32>(0) = frame;
        own_size() = size_;
        u32 next = 0;
        for (u32 first = 0; first < words_; first += batch) {
            u32 values[batch];
            for (u32 offset = 0; offset < batch; ++offset)
                values[offset] = stack_word(smaller(first + offset, words_ - 1));
            for (u32 offset = 0; offset < batch; ++offset) {
                if (first + offset >= words_ || (size_ != is_whole && values[offset] == 0)) continue;
                if (size_ != is_whole) saved_word(next++) = first + offset;
                saved_word(next++) = values[offset];
            }
        }
    }

    __device__ void restore() {
        buffer_ = saved_stack();
        size_ = own_size();
        lay_out();
#pragma unroll 8
        for (u32 index = 0; index < words_; ++index)
            stack_word(index) = size_ == is_whole ? saved_word(index) : 0;
#pragma unroll 4
        for (u32 next = 0; next < (size_ == is_whole ? 0 : size_); next += 2)
            stack_word(saved_word(next)) = saved_word(next + 1);
    }

private:
    static constexpr u32 batch = 8;  // Their loads are in flight together.

    using private_word = __attribute__((address_space(5))) u32;

    __device__ static private_word& stack_word(u32 index) {
        return *(private_word*)(u64)(stack_bottom + 4 * index);
    }
    __device__ u32& saved_word(u32 index) const { return buffer_.at<u32>(start_ + 4 * index); }
    __device__ size_type& own_size() const {
        return buffer_.at<size_type>(sizeof(u32) + platform::lane_index() * sizeof(size_type));
    }

    /// Finds where the caller's part starts, and returns where the last ends.
    __device__ u32 lay_out() {
        const u32 bytes = 4 * (size_ == is_whole ? words_ : size_);
        u32 end = sizeof(u32) + platform::wave_size() * sizeof(size_type);
        HIPTHREADS_ROLLED
        for (u32 lane = 0; lane < platform::wave_size(); ++lane) {
            start_ = lane == platform::lane_index() ? end : start_;
            end += static_cast<u32>(platform::broadcast(~lane_mask{0}, bytes, lane));
        }
        return end;
    }

    u32 words_;
    size_type size_ = 0;
    u32 start_ = 0;
    paged_buffer buffer_{};
};

__device__ void check_in_and_work() {
    HIPTHREADS_ROLLED
    for (u32 index = 0; index < platform::stack_guard_size / sizeof(platform::stack_quad); ++index)
        platform::stack_guard()[index] = platform::stack_guard_pattern;
    const u64 arguments = platform::own_worker_block().backend_word;
    const bool stays = platform::lane_index() == 0 &&
                       check_in(static_cast<u32>(arguments), static_cast<u32>(arguments >> 32));
    platform::sync_lanes(~lane_mask{0});
    if (platform::ballot(~lane_mask{0}, stays) != 0) work();
    leave();
}

__device__ void run_fibers_and_work() {
    run_fiber();
    restart<false>(work, stack_bottom);
}

/// It runs above the stack that it fills.
__device__ void restore_and_go_on() {
    const u32 frame = lane_image::frame_in(saved_stack());
    lane_image(frame).restore();
    platform::reconverge();
    pop_registers(frame);
}

}  // namespace

__device__ u32 worker_lanes() { return platform::wave_size(); }
__device__ bool leaves_shared_memory_behind() { return true; }
__device__ lane_mask blocked_fibers() { return ~lane_mask{0}; }

__device__ void prepare(u32* can_switch) {
    lasting_launch& launch = launch_of_workers();
    launch.kernel_number = kernel_number();
    copy_arguments(arguments_by_width[platform::lane_index()], platform::lane_index() + 1);
    if (platform::lane_index() != 0) return;
    launch.packet = platform::dispatch();
    copy_arguments(launch.arguments, platform::wave_size());
    launch.queue = reinterpret_cast<u64>(__builtin_amdgcn_queue_ptr());
    count_registers(launch);
    *can_switch = 1;
}

__device__ void enter(u32 launch) {
    give_kernel_all_sgprs();
    platform::own_worker_block().backend_word = u64{launch} << 32 | blockIdx.z;
    restart<false>(check_in_and_work, stack_bottom);
}

__device__ void leave() { __builtin_amdgcn_endpgm(); }

__device__ void start(u32 width) {
    if (width == platform::wave_size()) restart<false>(run_fibers_and_work, stack_bottom);
    restart<true>(run_fibers_and_work, stack_bottom, width);
}

__device__ void suspend(lane_mask /*fibers*/, bool /*has_seat*/) {
    const auto frame = static_cast<u32>(platform::own_worker_block().platform_word);
    lane_image(frame).save(frame);
    platform::reconverge();
    restart<false>(work, stack_bottom);
}

__device__ void prefetch_saved_stack() {}

__device__ void resume(lane_mask /*fibers*/) {
    restart<false>(restore_and_go_on,
                   lane_image::frame_in(saved_stack()) + platform::size_of_saved_registers());
}

}  // namespace hipthreads::detail::context
