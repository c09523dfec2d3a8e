// The context switch on AMD. amd_suspend.h pushes a wave's registers; this moves its stack, and pops them.
//
// Every lane's stack is saved, whatever the thread's width, since the compiler spills SGPRs into the lanes of
// VGPRs. A narrow thread starts with the other lanes zeroed, and a lane that is mostly zero saves only the
// rest.
#include "../context_interface.h"

namespace hipthreads::detail::context {
namespace {

using platform::lasting_launch;

/// Each lane's stack starts here. The kernel's own frame is never returned to.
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

/// Reads the numbers of registers from the kernel's descriptor.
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

/// A thread's stack is saved in this store.
struct thread_store {
    __device__ static void reserve(u32 size) { reserve_saved_stack(size); }
    __device__ static paged_buffer buffer() { return saved_stack(); }
};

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

    template <class Store> __device__ void save(u32 frame) {
        u32 pairs = 0;
#pragma unroll 8
        for (u32 index = 0; index < words_; ++index) pairs += u32{stack_word(index) != 0};
        size_ = 2 * pairs < smaller<u32>(words_, is_whole) ? static_cast<size_type>(2 * pairs) : is_whole;
        const u32 total = lay_out();
        if (platform::lane_index() == 0) Store::reserve(total);
        platform::sync_lanes(~lane_mask{0});
        buffer_ = Store::buffer();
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

    template <class Store> __device__ void restore() {
        buffer_ = Store::buffer();
        size_ = own_size();
        lay_out();
#pragma unroll 8
        for (u32 index = 0; index < words_; ++index)
            stack_word(index) = size_ == is_whole ? saved_word(index) : 0;
#pragma unroll 4
        for (u32 next = 0; next < (size_ == is_whole ? 0 : size_); next += 2)
            stack_word(saved_word(next)) = saved_word(next + 1);
    }

    /// Overwrites the stack, as another thread would.
    __device__ void overwrite_stack() const {
        HIPTHREADS_ROLLED
        for (u32 index = 0; index < words_; ++index) stack_word(index) = ~stack_word(index);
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
template <class Store> __device__ void restore_and_go_on() {
    const u32 frame = lane_image::frame_in(Store::buffer());
    lane_image(frame).restore<Store>();
    platform::reconverge();
    pop_registers(frame);
}

// The self-test: a wave is suspended twice, and each time other values take its stack and all its registers.
//
// The first time, compiled code holds values, as a thread's does. It holds few, since the kernel is given the
// registers of its hungriest function. The second time, assembly holds a value in every register that the
// kernel has, which the compiler does not see. The wave ends at the first sign of a fault.

/// The self-test runs before there is any thread storage.
struct trial_store {
    /// There are at most 2 KiB of registers, and the rest is for the frames of unoptimised code.
    static constexpr u32 deepest_stack = 3072;
    static constexpr u32 page_count = 64 * deepest_stack / paged_buffer::page_size + 1;

    struct memory {
        void* table[page_count];
        u32 pages[page_count][paged_buffer::page_size / sizeof(u32)];
    };

    __device__ static void reserve(u32 /*size*/) {
        memory& own = platform::device_state<memory>();
        HIPTHREADS_ROLLED
        for (u32 page = 0; page < page_count; ++page) own.table[page] = own.pages[page];
    }
    __device__ static paged_buffer buffer() {
        return {platform::device_state<memory>().table, page_count * paged_buffer::page_size};
    }
};

// clang-format off
// `each` for the SGPRs that get a mark. The last trial keeps what it needs afterwards in s30 to s35.
#define HIPTHREADS_AMD_EACH_MARKED_SGPR(each) HIPTHREADS_AMD_EACH_SGPR(".if .Li < 30 || .Li > 35\n" each "\n .endif")

// Puts `seed` times a number of its own in each register. In VGPRs and AGPRs that is XORed with the lane's index,
// which v0 has.
#define HIPTHREADS_AMD_MARK_REGISTERS(seed)                                                                  \
    HIPTHREADS_AMD_WAIT HIPTHREADS_AMD_SET_EXEC("-1") HIPTHREADS_AMD_LANE_TO_V31 "v_mov_b32 v0, v31\n"       \
    HIPTHREADS_AMD_EACH_AGPR_QUAD(HIPTHREADS_AMD_FOUR(                                                       \
        "v_xor_b32 v1, " seed "*(256+.Li+.Lk), v0\n v_accvgpr_write_b32 a[.Li+.Lk], v1"))                    \
    HIPTHREADS_AMD_EACH_QUAD("0", "s18", HIPTHREADS_AMD_FOUR("v_xor_b32 v[.Li+.Lk], " seed "*(.Li+.Lk), v0")) \
    HIPTHREADS_AMD_EACH_MARKED_SGPR("s_mov_b32 s[.Li], " seed "*(512+.Li)")

// Branches to `fault` unless each register has that mark.
#if defined(__GFX9__)
#define HIPTHREADS_AMD_VCC "vcc"
#else
#define HIPTHREADS_AMD_VCC "vcc_lo"
#endif
#define HIPTHREADS_AMD_CHECK_VGPR(vgpr, mark, fault)                                                         \
    "v_xor_b32 " vgpr ", " mark ", " vgpr "\n v_cmp_ne_u32 " HIPTHREADS_AMD_VCC ", v0, " vgpr "\n"           \
    HIPTHREADS_AMD_WAIT_FOR_SGPRS "s_cbranch_vccnz " fault
#define HIPTHREADS_AMD_CHECK_REGISTERS(seed, fault)                                                          \
    HIPTHREADS_AMD_EACH_MARKED_SGPR("s_cmp_lg_u32 s[.Li], " seed "*(512+.Li)\n s_cbranch_scc1 " fault)       \
    HIPTHREADS_AMD_EACH_QUAD("0", "s18", HIPTHREADS_AMD_FOUR(                                                \
        HIPTHREADS_AMD_CHECK_VGPR("v[.Li+.Lk]", seed "*(.Li+.Lk)", fault)))                                  \
    HIPTHREADS_AMD_EACH_AGPR_QUAD(HIPTHREADS_AMD_FOUR(                                                       \
        "v_accvgpr_read_b32 v1, a[.Li+.Lk]\n" HIPTHREADS_AMD_CHECK_VGPR("v1", seed "*(256+.Li+.Lk)", fault)))
// clang-format on

[[maybe_unused]] __device__ void disturb_and_resume_trial(own_signature /*tag*/) {
    const auto frame = static_cast<u32>(platform::own_worker_block().platform_word);
    const u32 top = frame + platform::size_of_saved_registers();
    if (platform::ballot(~lane_mask{0}, top > trial_store::deepest_stack) != 0) leave();
    lane_image image(frame);
    image.save<trial_store>(frame);
    image.overwrite_stack();
    platform::sync_lanes(~lane_mask{0});
#ifdef __HIP_DEVICE_COMPILE__
    const lasting_launch& launch = launch_of_workers();
    // clang-format off
    asm volatile(
        HIPTHREADS_AMD_MARK_REGISTERS("0x2a6b9")
        "s_mov_b64 s[30:31], -1\n s_mov_b64 s[34:35], -1\n"
        HIPTHREADS_AMD_ENTER
        :
        : HIPTHREADS_AMD_ENTRY_OPERANDS(launch, launch.arguments, &restore_and_go_on<trial_store>, top)
        : "memory");
    // clang-format on
#endif
    __builtin_unreachable();
}

/// Ends the wave, and first sets the word whose address is in the worker's backend_word if all has held.
[[noreturn]] __device__ __forceinline__ void hold_every_register() {
#ifdef __HIP_DEVICE_COMPILE__
    const lasting_launch& launch = launch_of_workers();
    platform::own_worker_block().platform_word = stack_bottom;
    // clang-format off
    asm volatile(
        HIPTHREADS_AMD_MARK_REGISTERS("0x1f3d5")
        "s_mov_b64 s[30:31], s[26:27]\n s_mov_b64 s[34:35], s[18:19]\n"
        HIPTHREADS_AMD_PUSH_AND_ENTER
        "s_mov_b64 s[18:19], s[34:35]\n" HIPTHREADS_AMD_WAIT
        HIPTHREADS_AMD_CHECK_REGISTERS("0x1f3d5", "4f")
        HIPTHREADS_AMD_SET_EXEC("1")
        "v_mov_b32 v0, 0\n v_mov_b32 v1, 1\n global_store_dword v0, v1, s[30:31]\n" HIPTHREADS_AMD_WAIT
        "4:\n s_endpgm\n"
        :
        : HIPTHREADS_AMD_ENTRY_OPERANDS(launch, launch.arguments, disturb_and_resume_trial,
                                        stack_bottom + platform::size_of_saved_registers()),
          HIPTHREADS_AMD_SCALAR("s17", stack_bottom),
          HIPTHREADS_AMD_SCALARS("s26", "s27", platform::own_worker_block().backend_word)
        : "memory");
    // clang-format on
#endif
    __builtin_unreachable();
}

/// Returns whether values in a VGPR, an SGPR and the stack, `Count` of each, are as they were before the
/// switch.
template <u32 Count> __device__ __forceinline__ bool holds_across_switch() {
    if constexpr (Count == 0) {
        // The other lanes are inactive, as the siblings of a waiting fiber are.
        if (platform::lane_index() % 3 == 1) platform::call_to_suspend(disturb_and_resume_trial);
        platform::reconverge();
        return true;
    } else {
        constexpr u32 common = 0x0101'0101 * Count;
        const u32 own = common ^ platform::lane_index();
        const volatile u32 on_stack = ~own;
        u32 in_vgpr = own;
        u32 in_sgpr = 0;
#ifdef __HIP_DEVICE_COMPILE__
        asm volatile("" : "+v"(in_vgpr), "=s"(in_sgpr) : "1"(u32{common}));
#endif
        const bool others_hold = holds_across_switch<Count - 1>();
        return all_of(others_hold, on_stack == ~own, in_vgpr == own, in_sgpr == common);
    }
}

__device__ void run_trial() {
    if (platform::ballot(~lane_mask{0}, !holds_across_switch<8>()) == 0) hold_every_register();
    leave();
}

}  // namespace

__device__ u32 worker_lanes() { return platform::wave_size(); }
__device__ bool leaves_shared_memory_behind() { return true; }
__device__ lane_mask blocked_fibers() { return ~lane_mask{0}; }

__device__ void prepare(u32* can_switch) {
    lasting_launch& launch = launch_of_workers();
    launch.kernel_number = kernel_number();
    copy_arguments(arguments_by_width[platform::lane_index()], platform::lane_index() + 1);
    if (platform::lane_index() == 0) {
        launch.packet = platform::dispatch();
        copy_arguments(launch.arguments, platform::wave_size());
        launch.queue = reinterpret_cast<u64>(__builtin_amdgcn_queue_ptr());
        count_registers(launch);
        platform::own_worker_block().backend_word = reinterpret_cast<u64>(can_switch);
    }
    // The self-test reads those copies in all lanes, and through the scalar cache.
    platform::sync_lanes(~lane_mask{0});
    platform::full_fence();
    platform::refresh_constants();
    // As a narrow thread starts, so that the first trial saves lanes that are mostly zero.
    restart<true>(run_trial, stack_bottom);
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
    lane_image(frame).save<thread_store>(frame);
    platform::reconverge();
    restart<false>(work, stack_bottom);
}

__device__ void go_on() {
    platform::sync_lanes(~lane_mask{0});
    pop_registers(static_cast<u32>(platform::own_worker_block().platform_word));
}

__device__ void prefetch_saved_stack() {}

__device__ void resume(lane_mask /*fibers*/) {
    restart<false>(restore_and_go_on<thread_store>,
                   lane_image::frame_in(saved_stack()) + platform::size_of_saved_registers());
}

}  // namespace hipthreads::detail::context
