// The vocabulary that the back ends share.
#pragma once

#include <cstddef>
#include <cstdint>

#define HIPTHREADS_UNWRAP(...) __VA_ARGS__

/// The end of each message that refuses a callable of the host's. A static_assert needs a literal.
#define HIPTHREADS_CURE_FOR_CALLABLE \
    "; write [=] __device__ (...) { ... }, and pass pointers to device memory in place of containers"

/// A slow path, kept out of the caller's registers.
#define HIPTHREADS_OUTLINED __attribute__((noinline))

// On AMD a function keeps what it needs after a call in registers above all that the callee uses, so a kernel
// is given the sum over its deepest chain of calls, however rarely that runs. There a slow path is two deep:
// a function whose state is in memory calls one step after another. Elsewhere the code is smaller or faster
// the other way round.
#ifdef __HIP__
#define HIPTHREADS_INNER_STEP HIPTHREADS_OUTLINED
#define HIPTHREADS_OUTER_STEP __attribute__((always_inline))
#else
#define HIPTHREADS_INNER_STEP __attribute__((always_inline))
#define HIPTHREADS_OUTER_STEP HIPTHREADS_OUTLINED
#endif

/// Precedes a loop that unrolling would only make larger.
#if defined(__clang__) || defined(__CUDA_ARCH__)
#define HIPTHREADS_ROLLED _Pragma("unroll 1")
#else
#define HIPTHREADS_ROLLED
#endif

namespace hipthreads::detail {

using u32 = std::uint32_t;
using u64 = std::uint64_t;

/// One bit for each lane of a wave. Always 64 bits, so that no layout depends on the wave size.
using lane_mask = u64;

enum class order {
    relaxed = __ATOMIC_RELAXED,
    acquire = __ATOMIC_ACQUIRE,
    release = __ATOMIC_RELEASE,
    acq_rel = __ATOMIC_ACQ_REL,
};

/// A scope says who must see an atomic access. `wave` may be served by the nearest cache; `system` includes
/// the host.
enum class scope { wave, block, device, system };

/// The first parameter of the scheduler's functions that are called through pointers. NVIDIA's linker follows
/// such a call to every function with parameters of the same sizes, and a kernel that can wait must not seem
/// to reach the threads' functions: it would get their __shared__ variables, and a stack of unknown size.
struct own_signature {
    short unused;
};

/// As above, for a further kind of call. If the linker could take one kind for another, it would find
/// recursion where there is none, and could not work out the stack that threads need.
template <u32 Kind> struct signature {
    char unused[2 + Kind];
};

using suspend_function = void (*)(own_signature);

/// When the wait of an ordinary kernel is reported, and whether it then traps.
struct stall_rule {
    u64 nanoseconds;
    u32 is_fatal;
};

/// A stack is this part larger than a thread is promised. In that part, threads start on top of their
/// joiners.
inline constexpr u32 promise_over_nesting = 4;

struct byte_range {
    void* data;
    std::size_t size;
};

/// Each of the scheduler's waves keeps this at the end of its __shared__ memory. It has the same address in
/// every worker, so a reference that the optimiser keeps across a wait is still right after a move.
struct worker_block {
    alignas(16) unsigned char state[488];
    lane_mask fibers;  ///< They are the running thread's, where the platform layer needs to know them.
    u64 platform_word;
    u64 backend_word;
};

/// This room is for the worker_block and the hardware's rounding.
inline constexpr u32 worker_block_room = 640;
/// The guard lies before that room, where an `extern __shared__` array would begin. A change in it shows that
/// a thread used such an array.
inline constexpr u32 shared_guard_size = 256;
/// The dynamic __shared__ memory of the scheduler's kernel.
inline constexpr u32 scheduler_shared_size = shared_guard_size + worker_block_room;

}  // namespace hipthreads::detail

// libhipcxx declares `hip` as this same alias, so it cannot be a namespace of its own.
namespace cuda {
using namespace ::hipthreads;
}  // namespace cuda
namespace hip = cuda;  // NOLINT(misc-unused-alias-decls)

/// This is for the kernels whose template arguments are the user's types. The code that nvcc makes to launch
/// one spells a pointer to the user's alias, such as `u64*`, with no scope and in the kernel's namespace. So
/// that namespace holds nothing that could hide the alias.
namespace hipthreads_kernels {
namespace detail = hipthreads::detail;  // NOLINT(misc-unused-alias-decls)
}  // namespace hipthreads_kernels
