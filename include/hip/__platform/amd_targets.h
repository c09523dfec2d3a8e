// The AMD GPUs that the library compiles for.
//
// The context switch and the fences rest on how a GPU counts its registers, addresses its stacks and empties
// its caches. Another GPU would assemble the same instructions and then corrupt memory, so it is refused:
//
// gfx906, gfx908   A release does not write back L2, so a copy after a join could read stale data.
// gfx101x          LLVM works around faults in its scratch offsets, and the switch's assembly does not.
// gfx1250          A pointer to the stack names the wave's slot, so it would dangle after a thread has moved.
//
// In LLVM's definitions, the members of each family below have the same registers, scratch and caches, as far
// as a wave can tell.
#pragma once

#ifdef __HIP_DEVICE_COMPILE__
// clang-format off
#if !(defined(__gfx90a__) ||                                                                                 \
      defined(__gfx942__) || defined(__gfx950__) || defined(__gfx9_4_generic__) ||                           \
      defined(__gfx1030__) || defined(__gfx1031__) || defined(__gfx1032__) || defined(__gfx1033__) ||        \
      defined(__gfx1034__) || defined(__gfx1035__) || defined(__gfx1036__) || defined(__gfx10_3_generic__) || \
      defined(__gfx1100__) || defined(__gfx1101__) || defined(__gfx1102__) || defined(__gfx1103__) ||        \
      defined(__gfx1150__) || defined(__gfx1151__) || defined(__gfx1152__) || defined(__gfx1153__) ||        \
      defined(__gfx11_generic__) ||                                                                          \
      defined(__gfx1200__) || defined(__gfx1201__) || defined(__gfx12_generic__))
#error "hipthreads does not support this AMD GPU: its context switch and fences depend on a GPU's registers, scratch memory and caches, and would corrupt memory on one that they were not written for. It supports gfx90a, gfx942, gfx950, gfx1030 to gfx1036, gfx1100 to gfx1103, gfx1150 to gfx1153, gfx1200, gfx1201, gfx9-4-generic, gfx10-3-generic, gfx11-generic and gfx12-generic. Name only those in --offload-arch or CMAKE_HIP_ARCHITECTURES"
// The macro for the wave's size is deprecated, but this builtin exists only for waves of 32.
#elif !defined(__GFX9__) && !__has_builtin(__builtin_amdgcn_ballot_w32)
#error "hipthreads does not support waves of 64 lanes on RDNA: its context switch saves 32 there. Compile without -mwavefrontsize64"
#endif
// clang-format on
#endif
