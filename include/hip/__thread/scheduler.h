// This is the interface of the archive (the compiled library), on which the handles are built.
#pragma once

#include <hip/__base/clock.h>
#include <hip/__host/error.h>
#include <hip/__host/options.h>
#include <hip/__thread/record.h>
#include <hip/__thread/start_order.h>

#include <atomic>

namespace hipthreads::detail {

struct stop_channel;
class waiter;
enum class wait_result;

/// A wait_case is one of the words that `wait_for_any` waits for. Its waker is the device or the host.
struct wait_case {
    wake_condition condition;
    waker whom;
};

namespace device {

/// Does nothing. Linkers pass over an archive for another GPU in silence, unless device code needs something
/// from it. Then they print this name.
__device__ void needs_an_archive_built_for_this_gpu();

// The functions below handle the rare cases of what fork_join.h does inline.
__device__ thread_record* create_slow(thread_entry entry, std::size_t task_size, u32 width,
                                      source_location where);
/// The lanes of an ordinary kernel call these two in place of `create` and `start`.
__device__ thread_record* create_in_kernel(thread_entry entry, std::size_t task_size, u32 width,
                                           source_location where);
__device__ void start_from_kernel(thread_record& thread);
/// Returns a value that tells the program and its shared libraries apart, each of which has a scheduler.
__device__ u64 own_module();
/// Returns false for another module, and also if this module's scheduler was never set up.
__device__ bool is_own_module(u64 module);
__device__ bool wait_and_free(thread_record& thread, source_location where);
__device__ void free_record(thread_record& thread);
/// Puts a thread that is queued in its slab in the run queue too.
__device__ void list(thread_record& thread);
/// Lends the block's __shared__ memory to a thread that runs on top of another, since that memory belongs to
/// the thread underneath.
__device__ void borrow_shared_memory(thread_record& borrower);
/// Reports held locks, runs the exit actions, and gives back borrowed __shared__ memory.
__device__ void end_slow(thread_record& thread);
/// These two are called before and after a thread runs on top of its joiner.
__device__ void trace_start_in_place(thread_record& thread);
__device__ void trace_end_in_place(thread_record& thread);

/// Waits as a join does, but any number of waiters may call it, and the record stays until `detach`. Returns
/// false on a timeout, or if the wait was skipped as misuse.
__device__ bool await(thread_record& thread, deadline limit, source_location where);
__device__ void detach(thread_record& thread);

/// Parks the waiter until one of the cases is woken. See wait_for_any.
__device__ wait_result park_on_any(waiter& own, const wait_case* cases, u32 count, const wait_site& site);

__device__ void yield();
__device__ void set_name(const char* text, source_location where);
__device__ unsigned hardware_concurrency();

/// Returns memory that any thread can reach, aligned to 128 bytes. Traps if there is none.
__device__ void* allocate(std::size_t size, source_location where);
__device__ void deallocate(void* memory, std::size_t size);

}  // namespace device

namespace host {

/// The host cannot name a device function, but it can launch a kernel that returns the function's address.
struct entry_point {
    void (*fetch_address)(thread_entry*);
    std::atomic<unsigned> number;  ///< This is 0 until the entry point is registered.
    entry_point* previous;         ///< This points to the entry point that was registered before.
};

/// An entry point that is registered before the scheduler starts needs no kernel launch beside it.
unsigned register_entry_point(entry_point& point);

/// Returns pinned memory that is aligned to 128 bytes, and keeps `runtime` alive until it is given back. If
/// `runtime` is null, it is set to the runtime of the current device.
void* allocate(std::size_t size, device_runtime*& runtime);
void deallocate(void* memory, std::size_t size, device_runtime& runtime) noexcept;

/// Returns a record in memory from `allocate`, with `task_size` bytes at `task`.
thread_record& reserve(std::size_t task_size, device_runtime* runtime);
/// Starts the thread. If this call throws, it releases the record.
void start(thread_record& thread, entry_point& entry, long long width, start_order order,
           source_location where);

/// Returns false on a timeout. Throws hip::error if the scheduler has failed.
bool await(const thread_record& thread, deadline limit);
/// Waits for the thread, and releases the record even if the wait throws.
void join(thread_record& thread);
/// Makes the stream wait for the thread, and takes the record. Leaves the record if the stream cannot wait.
void join_on(thread_record*& thread, hipStream_t stream);
/// Joins for a destructor: it waits, releases the record, and prints a failure instead of throwing it.
void join_quietly(thread_record& thread) noexcept;
bool has_failed(const thread_record& thread) noexcept;
/// In a forked child the records are the parent's, and must not be touched.
bool is_forked_child() noexcept;

/// The device must not be using the record.
void release(thread_record& record) noexcept;
/// Releases the record once the device has marked it finished.
void detach(thread_record& record) noexcept;

stop_channel& open_stop_channel();
/// The channel's memory is given back once the device has left it.
void close_stop_channel(stop_channel& channel, bool requests_stop) noexcept;
/// The device must never have seen the channel.
void release(stop_channel& channel) noexcept;

void configure(const options& given);
unsigned hardware_concurrency() noexcept;
unsigned native_width();
void shut_down();
void print_threads();

}  // namespace host
}  // namespace hipthreads::detail
