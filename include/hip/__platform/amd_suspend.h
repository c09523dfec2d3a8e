// The half of AMD's context switch that a wait compiles into the user's code. The archive has the rest.
//
// A wait reaches the archive by a jump that the compiler cannot see. An indirect call would give each kernel
// that locks a mutex the registers of the program's hungriest function.
//
// The calling convention passes the dispatch packet and the implicit arguments in registers, and callers keep
// copies, which would dangle after a move to another launch. So workers run on lasting copies of both. A
// thread gets the implicit arguments of a block of its own width, since that is where blockDim is read.
#pragma once

#include <hip/__platform/amd_targets.h>
#include <hip/__platform/gpu.h>

// Precedes each function with assembly or a trap that a user's kernel can reach.
//
// LLVM takes those to be able to recurse, and so all their callers, unless only kernels lead there. In a
// program with threads, a kernel with a lock would then be given a stack of unknown size. So the archive
// replaces these definitions with ones that are marked as not recursing.
#if defined(HIPTHREADS_AMD_LEAF)
#elif HIPTHREADS_SHARES_GLOBALS
#define HIPTHREADS_AMD_LEAF __attribute__((weak))
#else
#define HIPTHREADS_AMD_LEAF inline
#endif

namespace hipthreads::detail::platform {

/// HSA's kernel dispatch packet.
struct dispatch_packet {
    u32 launch_shape[6];
    u32 private_segment_size;
    u32 group_segment_size;
    const u32* kernel_descriptor;
    u64 rest[3];
};

/// A kernel's implicit arguments, from version 5 of the code object on. Each array is for x, y and z.
struct implicit_arguments {
    u32 whole_blocks[3];
    std::uint16_t block_size[3];
    std::uint16_t remainder[3];  ///< The size of a further block behind the whole ones, or 0.
    u64 rest[29];
};

/// All workers use this in place of their own launch's arguments.
struct alignas(64) lasting_launch {
    dispatch_packet packet;
    implicit_arguments arguments;
    u64 queue;
    u32 kernel_number;  ///< A function finds its __shared__ variables by this number.
    u32 vgprs;
    u32 agprs;
};

__device__ inline const dispatch_packet& dispatch() {
    return *(const dispatch_packet*)__builtin_amdgcn_dispatch_ptr();
}

__device__ inline bool is_worker() { return &dispatch() == &device_state<lasting_launch>().packet; }

__device__ inline worker_block& own_worker_block() {
    const u32 offset = (dispatch().group_segment_size - worker_block_room + 16) & ~15U;
    return *(worker_block*)(__attribute__((address_space(3))) worker_block*)(u64)offset;
}

// clang-format off
#if defined(__GFX9__)
#define HIPTHREADS_AMD_LANES "64"
#define HIPTHREADS_AMD_SGPRS "102"
#define HIPTHREADS_AMD_SET_EXEC(from) "s_mov_b64 exec, " from "\n"
#define HIPTHREADS_AMD_SAVED_EXEC "s[22:23]"
#define HIPTHREADS_AMD_LANE_TO_V31 "v_mbcnt_lo_u32_b32 v31, -1, 0\n v_mbcnt_hi_u32_b32 v31, -1, v31\n"
#define HIPTHREADS_AMD_WAIT "s_waitcnt vmcnt(0) lgkmcnt(0)\n s_nop 4\n"
#else
#define HIPTHREADS_AMD_LANES "32"
#define HIPTHREADS_AMD_SGPRS "106"
#define HIPTHREADS_AMD_SET_EXEC(from) "s_mov_b32 exec_lo, " from "\n"
#define HIPTHREADS_AMD_SAVED_EXEC "s22"
#define HIPTHREADS_AMD_LANE_TO_V31 "v_mbcnt_lo_u32_b32 v31, -1, 0\n"
#if defined(__GFX12__)
#define HIPTHREADS_AMD_WAIT "s_wait_loadcnt_dscnt 0\n s_wait_storecnt 0\n s_wait_kmcnt 0\n s_wait_alu 0\n"
#else
#define HIPTHREADS_AMD_WAIT "s_waitcnt 0\n s_waitcnt_vscnt null, 0\n s_waitcnt_depctr 0\n"
#endif
#endif

// On gfx12 an SGPR that a scalar instruction writes may be read stale until this wait. The compiler puts it where
// its own code needs it, but does not look into assembly, so assembly with SGPR operands starts and ends with it.
#if defined(__GFX12__)
#define HIPTHREADS_AMD_WAIT_FOR_SGPRS "s_wait_alu 0\n"
#else
#define HIPTHREADS_AMD_WAIT_FOR_SGPRS ""
#endif

// Before gfx942 and gfx11, s32 counts the bytes of the whole wave, and s[0:3] describe the worker's own stack.
#if !defined(__gfx90a__) && !defined(__GFX10__)
inline constexpr u32 stack_pointer_scale = 1;
#define HIPTHREADS_AMD_LOW_SGPRS "4"
#else
inline constexpr u32 stack_pointer_scale = HIPTHREADS_AMD_LANES[0] == '6' ? 64 : 32;
#define HIPTHREADS_AMD_LOW_SGPRS "0"
#endif

// `each` for the registers .Li to .Li+3, from `first` until there are `count`.
#define HIPTHREADS_AMD_EACH_QUAD(first, count, each)                                             \
    ".set .Li, " first "\n .rept (256 - " first ") / 4\n"                                        \
    "s_cmp_le_u32 " count ", .Li\n s_cbranch_scc1 1f\n" each "\n .set .Li, .Li + 4\n .endr\n 1:\n"

// `each` for the SGPR .Li, which is kept in lane .Ll of the VGPR .Lv. s4 to s29 are the switch's own.
#define HIPTHREADS_AMD_EACH_SGPR(each)                                                           \
    ".set .Li, 0\n .set .Lj, 0\n .rept " HIPTHREADS_AMD_SGPRS "\n"                               \
    ".if .Li < " HIPTHREADS_AMD_LOW_SGPRS " || .Li >= 30\n"                                      \
    ".set .Lv, .Lj / " HIPTHREADS_AMD_LANES "\n .set .Ll, .Lj & (" HIPTHREADS_AMD_LANES " - 1)\n" \
    each "\n .set .Lj, .Lj + 1\n .endif\n .set .Li, .Li + 1\n .endr\n"

// `each` for four at a time of the accumulation registers, which only CDNA has.
#if defined(__GFX9__)
#define HIPTHREADS_AMD_EACH_AGPR_QUAD(each) HIPTHREADS_AMD_EACH_QUAD("0", "s19", each)
#else
#define HIPTHREADS_AMD_EACH_AGPR_QUAD(each)
#endif
#define HIPTHREADS_AMD_FOUR(each) ".set .Lk, 0\n .rept 4\n" each "\n .set .Lk, .Lk + 1\n .endr\n"

// Enters the function at s[24:25] as a call would, with the stack pointer s16. It must not return.
#define HIPTHREADS_AMD_ENTER                                                                     \
    "s_mov_b32 s32, s16\n s_mov_b64 s[10:11], 0\n s_mov_b64 s[12:13], 0\n s_mov_b32 s14, 0\n"    \
    HIPTHREADS_AMD_LANE_TO_V31 HIPTHREADS_AMD_WAIT "s_setpc_b64 s[24:25]\n"

// Pushes the registers at the stack address s17, and enters the function. The archive's pop_registers comes back
// to the end of this.
#define HIPTHREADS_AMD_PUSH_AND_ENTER                                                                        \
    HIPTHREADS_AMD_WAIT                                                                                      \
    "s_mov_b64 s[22:23], exec\n" HIPTHREADS_AMD_SET_EXEC("-1")                                               \
    HIPTHREADS_AMD_EACH_QUAD("0", "s18", "scratch_store_dwordx4 off, v[.Li:.Li+3], s17 offset:16+4*.Li")     \
    "s_lshl2_add_u32 s21, s18, s17\n" HIPTHREADS_AMD_WAIT                                                    \
    HIPTHREADS_AMD_EACH_AGPR_QUAD("scratch_store_dwordx4 off, a[.Li:.Li+3], s21 offset:16+4*.Li")            \
    HIPTHREADS_AMD_FOUR("v_mov_b32 v[.Lk], 0")                                                               \
    HIPTHREADS_AMD_EACH_SGPR("v_writelane_b32 v[.Lv], s[.Li], .Ll")                                          \
    "s_getpc_b64 s[20:21]\n 2:\n" HIPTHREADS_AMD_WAIT "s_add_u32 s20, s20, 3f-2b\n s_addc_u32 s21, s21, 0\n" \
    HIPTHREADS_AMD_WAIT                                                                                      \
    "v_writelane_b32 v3, s20, 0\n v_writelane_b32 v3, s21, 1\n"                                              \
    "v_writelane_b32 v3, s22, 2\n v_writelane_b32 v3, s23, 3\n"                                              \
    "scratch_store_dwordx4 off, v[0:3], s17\n" HIPTHREADS_AMD_WAIT                                           \
    HIPTHREADS_AMD_ENTER                                                                                     \
    "3:\n"

// Macros, because without optimisation a function's result is in a VGPR, which an SGPR operand rejects.
#define HIPTHREADS_AMD_SCALAR(sgpr, value) "{" sgpr "}"(__builtin_amdgcn_readfirstlane(static_cast<int>(value)))
#define HIPTHREADS_AMD_SCALARS(low, high, value) HIPTHREADS_AMD_SCALAR(low, (u64)(value)), HIPTHREADS_AMD_SCALAR(high, (u64)(value) >> 32)
#define HIPTHREADS_AMD_ENTRY_OPERANDS(launch, arguments, function, stack)                        \
    HIPTHREADS_AMD_SCALARS("s4", "s5", &(launch)), HIPTHREADS_AMD_SCALARS("s6", "s7", (launch).queue), \
    HIPTHREADS_AMD_SCALARS("s8", "s9", &(arguments)),                                            \
    HIPTHREADS_AMD_SCALAR("s15", (launch).kernel_number),                                        \
    HIPTHREADS_AMD_SCALAR("s16", (stack) * platform::stack_pointer_scale),                       \
    HIPTHREADS_AMD_SCALAR("s18", (launch).vgprs), HIPTHREADS_AMD_SCALAR("s19", (launch).agprs),  \
    HIPTHREADS_AMD_SCALARS("s24", "s25", function)
// clang-format on

/// Returns how much of each lane's stack the registers take: 16 bytes that hold the SGPRs, EXEC and the place
/// to go on, then the VGPRs and AGPRs.
__device__ inline u32 size_of_saved_registers() {
    const lasting_launch& launch = device_state<lasting_launch>();
    return 16 + 4 * (launch.vgprs + launch.agprs);
}

/// A function that calls this has a frame, so the stack above its s32 is free.
__device__ HIPTHREADS_OUTLINED HIPTHREADS_AMD_LEAF void keep_caller_from_being_a_leaf() { asm volatile(""); }

/// Pushes the wave's registers, leaves their address in the worker's platform_word, and runs `function` in
/// all lanes above them. Every VGPR is kept in every lane: inactive ones hold the other side of a divergent
/// branch, and spilled SGPRs.
__device__ HIPTHREADS_OUTLINED HIPTHREADS_AMD_LEAF void call_to_suspend(
    [[maybe_unused]] suspend_function function) {
#ifdef __HIP_DEVICE_COMPILE__
    u32 frame = 0;
    asm volatile(HIPTHREADS_AMD_WAIT_FOR_SGPRS "s_mov_b32 %0, s32\n" HIPTHREADS_AMD_WAIT_FOR_SGPRS
                 : "=s"(frame));
    frame /= stack_pointer_scale;
    own_worker_block().platform_word = frame;
    const lasting_launch& launch = device_state<lasting_launch>();
    u32 changed[13];
    // clang-format off
    asm volatile(
        HIPTHREADS_AMD_PUSH_AND_ENTER
        : "={s4}"(changed[0]), "={s5}"(changed[1]), "={s6}"(changed[2]), "={s7}"(changed[3]),
          "={s8}"(changed[4]), "={s9}"(changed[5]), "={s15}"(changed[6]), "={s16}"(changed[7]),
          "={s17}"(changed[8]), "={s18}"(changed[9]), "={s19}"(changed[10]), "={s24}"(changed[11]),
          "={s25}"(changed[12])
        : HIPTHREADS_AMD_ENTRY_OPERANDS(launch, launch.arguments, function, frame + size_of_saved_registers()),
          HIPTHREADS_AMD_SCALAR("s17", frame)
        : "memory", "scc", "vcc", "s10", "s11", "s12", "s13", "s14", "s20", "s21", "s22", "s23", "s26", "s27",
          "s28", "s29");
    // clang-format on
    keep_caller_from_being_a_leaf();
    asm volatile("");  // Without this, the call above would be a tail call.
#endif
}

}  // namespace hipthreads::detail::platform
