// Starts a thread from either side. wthread, jthread and async all come through here.
#pragma once

#include <hip/__report/reporter.h>
#include <hip/__thread/fork_join.h>
#include <hip/__thread/task.h>

#include <new>

namespace hipthreads::detail {

/// Signed and wide, so that a wrong width is reported as it was written.
using located_width = located<long long>;

/// Only a spawn on the host uses a placement.
struct placement {
    start_order order;
    device_runtime* runtime = nullptr;  ///< Names the device, which is otherwise the current one.
};

}  // namespace hipthreads::detail

namespace hipthreads_kernels {

template <class Role, bool MayBeWide, class Fn, class... Args>
HIPTHREADS_PER_MODULE __global__ void fetch_entry_address(detail::thread_entry* address) {
    // A file without rdc cannot call into the archive, but may include a header that makes threads.
    if constexpr (HIPTHREADS_SHARES_GLOBALS != 0) detail::device::needs_an_archive_built_for_this_gpu();
    *address = detail::run_task<Role, MayBeWide, Fn, Args...>;
}

}  // namespace hipthreads_kernels

namespace hipthreads::detail {

/// The host's way to a type of task.
template <class Role, bool MayBeWide, class Fn, class... Args> struct HIPTHREADS_PER_MODULE host_entry {
    static inline host::entry_point point{
        hipthreads_kernels::fetch_entry_address<Role, MayBeWide, Fn, Args...>, {0}, nullptr};
    static inline const unsigned registered_at_start_up = host::register_entry_point(point);
    // Naming the variable instantiates it, and with it the kernel.
    using registration = std::integral_constant<const unsigned*, &registered_at_start_up>;
};

/// Such a role has `count_start()`, and an ordinary kernel may make its threads.
template <class Role> inline constexpr bool has_no_handle = false;

template <class Role, bool MayBeWide, class Fn, class... Args> struct HIPTHREADS_PER_MODULE thread_maker {
    using task_type = task<Role, MayBeWide, Fn, Args...>;
    using entry = host_entry<Role, MayBeWide, Fn, Args...>;

    static constexpr bool can_be_wide = (std::is_copy_constructible_v<Args> && ...);
    // A function pointer of the host's means nothing on the device.
    static constexpr bool can_leave_host =
        std::is_class_v<Fn> && platform::can_leave_host<Fn> && (platform::can_leave_host<Args> && ...);

    template <class F, class... A>
    __device__ static thread_record* on_device(Role&& role, located_width width, F&& fn, A&&... args) {
        detail::refuse_if_host_only<Fn, F>();
        (detail::refuse_if_host_only<Args, A>(), ...);
        if (!expect(
                !MayBeWide || (width.value >= 1 && width.value <= (can_be_wide ? platform::wave_size() : 1)),
                misuse::invalid_width,
                "a thread has 1 to wthread::native_width() fibers, and only 1 if an argument cannot be "
                "copied",
                width.where)) {
            return nullptr;
        }
        const bool is_in_kernel = has_no_handle<Role> && !is_in_thread();
        const thread_entry run = run_task<Role, MayBeWide, Fn, Args...>;
        constexpr std::size_t size = reserved_size<task_type>();
        const auto fibers = static_cast<u32>(width.value);
        thread_record* const thread = is_in_kernel ? device::create_in_kernel(run, size, fibers, width.where)
                                                   : device::create(run, size, fibers, width.where);
        if (thread == nullptr) return nullptr;
        constexpr bool is_inline = size <= thread_record::inline_capacity;
        void* const memory = is_inline ? thread->inline_task : thread->task;
        auto* const made = ::new (platform::clear_for_doubtful<task_type, Fn, Args...>(memory))
            task_type{std::move(role), {{Args(std::forward<A>(args))}..., Fn(std::forward<F>(fn))}};
        // The copies count, since an object may point into itself.
        if (!expect(made->call.can_leave_lane(), misuse::private_address,
                    "the new thread is given the address of a local or __shared__ variable, which it cannot "
                    "reach; pass the value, or keep the variable in global memory",
                    width.where)) {
            made->~task_type();
            device::free_record(*thread);
            return nullptr;
        }
        made->call.warn_if_doubtful(width.where);
        if constexpr (has_no_handle<Role>) {
            made->role.count_start();
            thread->state = thread_record::unowned;
        }
        is_in_kernel ? device::start_from_kernel(*thread) : device::start(*thread);
        return thread;
    }

    HIPTHREADS_EITHER_SIDE
    template <class F, class... A>
    static thread_record* on_host([[maybe_unused]] const placement& place, [[maybe_unused]] Role&& role,
                                  [[maybe_unused]] located_width width, [[maybe_unused]] F&& fn,
                                  [[maybe_unused]] A&&... args) {
        if constexpr (can_leave_host) {
            const auto make_task = [&] {
                return task_type{role, {{Args(std::forward<A>(args))}..., Fn(std::forward<F>(fn))}};
            };
            thread_record& thread = host::reserve(reserved_size<task_type>(), place.runtime);
            if constexpr (std::is_trivially_destructible_v<task_type>) {
                ::new (thread.task) task_type(make_task());
            } else {
                // nvcc's __host__ __device__ lambdas own host memory, which the device does not need.
                const task_type task = make_task();
                ::memcpy(thread.task, static_cast<const void*>(&task), sizeof task);
            }
            host::start(thread, entry::point, width.value, place.order, width.where);
            return &thread;
        } else {
            platform::reject_callable();
            return nullptr;
        }
    }

    /// Makes the device pass compile the kernel that the host will launch.
    __host__ __device__ static void register_entry() {
        if constexpr (can_leave_host) static_cast<void>(sizeof(typename entry::registration));
    }
};

/// Returns null if the spawn was skipped as misuse.
HIPTHREADS_EITHER_SIDE
template <bool MayBeWide, class Role, class Fn, class... Args>
HIPTHREADS_PER_MODULE __host__ __device__ thread_record* spawn([[maybe_unused]] const placement& place,
                                                               Role role, located_width width, Fn&& fn,
                                                               Args&&... args) {
    using maker = thread_maker<Role, MayBeWide, std::decay_t<Fn>, std::decay_t<Args>...>;
    maker::register_entry();
    HIPTHREADS_BY_SIDE(
        (return maker::on_device(std::move(role), width, std::forward<Fn>(fn), std::forward<Args>(args)...);),
        (return maker::on_host(place, std::move(role), width, std::forward<Fn>(fn),
                               std::forward<Args>(args)...);))
}

/// A thread's callable as the first parameter of a variadic constructor. It is converted to this type so that
/// the conversion can note the caller's place; the optimiser sees through the pointers.
template <class Handle, class... Args> class located_callable {
    template <class Fn>
    struct if_callable : std::enable_if<!std::is_convertible_v<Fn, long long> && !is_start_order<Fn> &&
                                        !std::is_base_of_v<Handle, std::decay_t<Fn>> &&
                                        !std::is_same_v<located_callable, std::decay_t<Fn>>> {};

public:
    template <class Fn, class = typename if_callable<Fn>::type>
    __host__ __device__ located_callable(Fn&& fn, source_location where = source_location::current())
        : fn_((void*)__builtin_addressof(fn)), start_(start_as<Fn>), where_(where) {}

    __host__ __device__ __forceinline__ void start(Handle& handle, start_order order, Args&&... args) const {
        start_(handle, order, where_, fn_, std::forward<Args>(args)...);
    }

private:
    template <class Fn>
    __host__ __device__ static void start_as(Handle& handle, start_order order, source_location where,
                                             void* fn, Args&&... args) {
        handle.template start<false>(order, {1, where}, std::forward<Fn>(*(std::remove_reference_t<Fn>*)fn),
                                     std::forward<Args>(args)...);
    }

    void* fn_;
    void (*start_)(Handle&, start_order, source_location, void*, Args&&...);
    source_location where_;
};

}  // namespace hipthreads::detail
