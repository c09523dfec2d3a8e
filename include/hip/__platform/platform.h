// The platform layer: all that the library knows about a vendor.
//
// Each back end defines these in hipthreads::detail::platform.
//
// lanes_progress_alone         whether a lane can go on while a sibling waits
// lanes_in_lockstep            whether siblings stand still while a lane runs
// default_stack_size           bytes a fiber
// wave_size(), lane_index()
// launch_id()                  differs between any two running kernels
// is_worker()                  whether the caller runs in the scheduler's kernel
// own_worker_block()           for a caller that does
// call_to_suspend(function)    calls a function of the archive that may put the caller's stack aside
// call_unseen(function, data)  calls it, but a linker that works out the stack does not follow the call
// active_lanes(file, line)     the lanes that make this call together; the place is the user's call
// lanes_at_hand()              some that do, the caller among them. It waits for none
// ballot(lanes, predicate)     each of `lanes` must call these three
// broadcast(lanes, value, from)
// sync_lanes(lanes)            also orders memory among them
// try_to_sync_lanes(lanes)     false if that would block where a lane cannot be suspended
// reconverge()                 keeps the optimiser from putting a later wait before an earlier branch
// load, store, fetch_add, fetch_or, fetch_and, fetch_max, exchange, compare_exchange    <order, scope>
// full_fence()                 orders a store before a later load, across the device
// system_fence()               the same, for the host too
// release_fence<scope>()       makes each later relaxed write of the caller a release
// peek(word)                   a relaxed load of a word that the host may write, or that may have been reused
// acquire_after<scope>(word)   makes the last relaxed load of `word` an acquire
// load_own(word)               may be served by the nearest cache: other waves' writes must not matter to it
// store_own(word, value)       of a word whose value only the caller changes now
// has_atomics(address)         false where plain accesses must stand in
// may_drop_atomics             whether a read-modify-write of host memory may do nothing
// prints_by_hostcall           whether a kernel that can print needs PCIe atomics
// is_private(address), is_shared(address), may_be_host_memory(address)
// first_stall_rule()           for an ordinary kernel, until the scheduler has passed on the settings
// is_known_device_memory(address)  true only where the host need not be asked
// refresh_constants()          has __constant__ memory read anew, if can_refresh_constants
// in_global_memory(address)    the address, with that promise to the optimiser
// store_wide(to, value)        assigns an object that is aligned to 16, in as few stores as it can
// prefetch(address)            a hint
// shared_memory()              all of a worker's __shared__ variables
// dynamic_shared()             the start of a kernel's dynamic __shared__ memory
// shared_guard()               where a worker's dynamic __shared__ memory begins; null on the CPU
// note_fibers(fibers)          those of the thread that the caller's worker is about to run
// assume_kernel()              tells the optimiser that the caller is no worker; so does the next
// mark_loop(), is_in_loop()    an algorithm's kernel calls the first, and its function can ask the second
// overruns_stack_in_silence    then has_dynamic_stack() tells whether the kernel's stack has the limit's size
// stack_address(), stack_capacity(configured)
// stack_guard_size             bytes at a stack's end that show an overrun; 0 where one faults by itself
// is_stack_guard_intact(size)  looks at that many of them
// nanoseconds(), pause(ns), print_error(text, length), trap()
// refuse_host_clock<Clock>()   a compile error, where the device cannot call `Clock::now`
// device_state<T>()            one zero-initialised T for each device
// classify_addresses(object, classify)    ORs what `classify` returns for each address among its members
// has_doubtful_words           whether the compiler can leave in doubt which words of an object are addresses
// may_point_to_stack(object), may_point_to_shared(object)    whether such a word equals a variable's address
// clear_for_doubtful<Whole, Parts...>(memory)    zeroes the room for a Whole, if a part has only such words
// launchable(kernel)           as hipLaunchKernel takes it
// launch(..., leaves_room)     hipLaunchKernel; with the flag, another kernel can have the rest of a unit
// allocate_from_pool(...)      for the host: hipMallocAsync, but it never waits for other work
// allocate_workspace(...)      the same, from a pool that keeps some memory for the next call
// free_to_pool(memory, stream) for either
// trim_pool()                  gives back what that pool has cached
// failed_allocation_waits()    whether an allocation that finds no room waits for the running kernels
// can_leave_host<T>            whether the host can hand a T to a kernel
// reject_callable()            if it cannot: a compile error, or on the CPU an exception
// is_host_only<T, Given>       true if it is certain that device code cannot make a T from a Given
// can_name_kernel<T>           whether a kernel template can be instantiated on a T
// device_constant<C>           gives the host C::value, under 32, as the device's compilation has it
// get_shared_size(...)         of a kernel's __shared__ variables
// shared_size_to_mark_loop(..) the dynamic __shared__ memory to launch an algorithm's kernel with
// most_shared_memory           the attribute that limits a block's
// allow_dynamic_shared(...)    lets a kernel have that much
// reads_stack_limit_at_launch  if not, a change of the limit waits for the running kernels
// most_kept_scratch()          the scratch memory that a queue keeps between launches; 0 if it cannot be set
// result_is_known<F>           whether the host can see what F returns
//
// HIPTHREADS_SHARES_GLOBALS    1 if a __device__ variable can be one object across files
// HIPTHREADS_PER_MODULE        precedes what each program and shared library must have its own copy of
// HIPTHREADS_BY_SIDE((a), (b)) a on the device, b on the host
// HIPTHREADS_EITHER_SIDE       precedes a __host__ __device__ template that may call device-only code.
//                              nvcc then drops device calls of host code in silence, so a user's code
//                              must be checked elsewhere
// HIPTHREADS_GUIDE             precedes a deduction guide that device code uses
// HIPTHREADS_HOST_CANNOT_LOCK(declaration)    where the compiler allows it, declares an overload that fails
//                              with the cure if the host calls it. It is a template on the pack `Any`
// HIPTHREADS_LOOP_BOUNDS(lanes) marks a kernel whose blocks have at most that many lanes, 256 or fewer
#pragma once

#include <hip/hip_runtime.h>

#if defined(HIPTHREADS_CPU_RUNTIME)
#include <hip/__platform/cpu.h>
#elif defined(__HIP__)
#include <hip/__platform/amd.h>
#elif defined(__NVCC__)
#include <hip/__platform/nvidia.h>
#else
#error "hipthreads: compile this file as HIP (hipcc, or hipthreads_add_executable in CMake)"
#endif
