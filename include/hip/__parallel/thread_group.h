// Users get these names from <hip/parallel>.
#pragma once

#include <hip/__parallel/work_count.h>
#include <hip/__thread/spawn.h>

namespace hipthreads {
namespace detail {

struct group_link {
    work_count* live;
    u64 module;
};

namespace host {

class group;

group* open_group();
/// Takes the record, also if it throws.
void add(group* threads, thread_record& thread);
/// For the threads that device code adds, which from now on start with no call of the host's.
group_link link_for_spawner(group* threads);
void wait(group* threads, source_location where);
/// Waits, and prints a failure instead of throwing it.
void close(group* threads, source_location where) noexcept;

}  // namespace host

/// A thread with no handle, which is counted until all that it owns has been destroyed.
struct group_role : exit_action {
    template <bool MayBeWide, class Call> __device__ void run(Call& call) {
        if (threadIdx.x == 0) {
            exit_action::run = [](signature /*tag*/, exit_action* self) {
                static_cast<group_role*>(self)->live->finish();
            };
            // It is the thread's first exit action, and no sibling has begun.
            next = 0;
            this_worker_thread().exit_actions = reinterpret_cast<u64>(static_cast<exit_action*>(this));
        }
        if constexpr (MayBeWide) sync_fibers(low_bits(this_worker().width));
        call.template call<MayBeWide>();
    }

    // NOLINTNEXTLINE(clang-analyzer-core.CallAndMessage): it has the host make a group and the device use it
    __device__ void count_start() const { live->add(); }

    work_count* live;
};

template <> inline constexpr bool has_no_handle<group_role> = true;

}  // namespace detail

/// A trivially copyable handle through which device code adds threads to a thread_group.
///
/// Threads and kernels may use it, from any set of lanes, for as long as the group exists. A kernel must be
/// built with `-fgpu-rdc`, into the same program or shared library as the group.
class spawner {
public:
    /// Makes a spawner that belongs to no group.
    constexpr spawner() = default;

    /// \{
    /// Adds a thread that runs `fn(args...)`, with `width` fibers or else one.
    ///
    /// It reports what the constructors of wthread do, except that a kernel may call it. It reports
    /// misuse::no_runtime if the spawner has no group, or if a kernel uses that of another shared library.
    template <class... Args>
    __device__ void run(const detail::same_as<detail::located_callable<const spawner, Args...>>& fn,
                        Args&&... args) const {
        fn.start(*this, {}, std::forward<Args>(args)...);
    }

    template <class Fn, class... Args>
    __device__ void run(detail::located_width width, Fn&& fn, Args&&... args) const {
        start<true>({}, width, std::forward<Fn>(fn), std::forward<Args>(args)...);
    }
    /// \}

private:
    template <class, class...> friend class detail::located_callable;
    friend class thread_group;

    __host__ __device__ explicit spawner(detail::group_link group) : group_(group) {}

    HIPTHREADS_EITHER_SIDE
    template <bool MayBeWide, class Fn, class... Args>
    __host__ __device__ void start(start_order /*order*/, [[maybe_unused]] detail::located_width width,
                                   [[maybe_unused]] Fn&& fn, [[maybe_unused]] Args&&... args) const {
        using maker [[maybe_unused]] =
            detail::thread_maker<detail::group_role, MayBeWide, std::decay_t<Fn>, std::decay_t<Args>...>;
        HIPTHREADS_BY_SIDE(
            (if (expect_group(width.where)) maker::on_device({{}, group_.live}, width, std::forward<Fn>(fn),
                                                             std::forward<Args>(args)...);),
            (throw std::logic_error(
                 "hipThreads: a spawner is for device code; on the host call the group's run");))
    }

    __device__ bool expect_group(detail::source_location where) const {
        return detail::expect(group_.live != nullptr, misuse::no_runtime,
                              "this spawner belongs to no group; get one from hip::thread_group::spawner",
                              where) &&
               detail::expect(
                   detail::is_in_thread() || detail::device::is_own_module(group_.module), misuse::no_runtime,
                   "this spawner is from another shared library, which has a scheduler of its own; make "
                   "the group where the kernel is",
                   where);
    }

    detail::group_link group_{};
};

/// Threads that have no handles, and are waited for together.
///
/// The host or a thread may make a group, and it stays on that side. Any set of fibers may each make one of
/// their own.
class thread_group {
    using place = detail::source_location;

public:
    /// Makes an empty group. In a kernel it reports misuse::no_runtime.
    __host__ __device__ explicit thread_group(place where = place::current()) : made_at_(where) {
        HIPTHREADS_BY_SIDE((open_on_device();), (on_host_ = detail::host::open_group();))
    }
    thread_group(const thread_group&) = delete;
    thread_group& operator=(const thread_group&) = delete;

    /// Waits as wait() does. On the host it prints a failure on stderr instead of throwing it.
    __host__ __device__ ~thread_group() {
        HIPTHREADS_BY_SIDE((close_on_device();), (detail::host::close(on_host_, made_at_);))
    }

    /// \{
    /// Adds a thread that runs `fn(args...)`, with `width` fibers or else one. It reports and throws as the
    /// constructors of wthread do.
    template <class... Args>
    __host__ __device__ void run(const detail::same_as<detail::located_callable<thread_group, Args...>>& fn,
                                 Args&&... args) {
        fn.start(*this, {}, std::forward<Args>(args)...);
    }

    template <class Fn, class... Args>
    __host__ __device__ void run(detail::located_width width, Fn&& fn, Args&&... args) {
        start<true>({}, width, std::forward<Fn>(fn), std::forward<Args>(args)...);
    }
    /// \}

    /// Waits until all the group's threads have ended, also those that are added meanwhile.
    ///
    /// The group can then be used again. The host first waits for the default stream, whose kernels may add
    /// threads too, but not for kernels on non-blocking streams. It gets hip::error if a thread was lost to a
    /// trap or a fault.
    __host__ __device__ void wait(place where = place::current()) {
        HIPTHREADS_BY_SIDE((if (on_device_ != nullptr) on_device_->wait(where);),
                           (detail::host::wait(on_host_, where);))
    }

    /// Returns a handle through which threads and kernels can add to this group. Once the host has called
    /// this, shutdown() throws until the group has been destroyed.
    __host__ __device__ hipthreads::spawner spawner() {
        HIPTHREADS_BY_SIDE((return hipthreads::spawner({on_device_, detail::device::own_module()});),
                           (return hipthreads::spawner(detail::host::link_for_spawner(on_host_));))
    }

private:
    template <class, class...> friend class detail::located_callable;

    HIPTHREADS_EITHER_SIDE
    template <bool MayBeWide, class Fn, class... Args>
    __host__ __device__ void start(start_order order, detail::located_width width, Fn&& fn, Args&&... args) {
        using maker =
            detail::thread_maker<detail::plain_role, MayBeWide, std::decay_t<Fn>, std::decay_t<Args>...>;
        maker::register_entry();
        HIPTHREADS_BY_SIDE(
            (spawner().start<MayBeWide>(order, width, std::forward<Fn>(fn), std::forward<Args>(args)...);),
            (detail::host::add(on_host_, *maker::on_host({order}, {}, width, std::forward<Fn>(fn),
                                                         std::forward<Args>(args)...));))
    }

    __device__ void open_on_device() {
        if (detail::expect_thread(made_at_))
            on_device_ = ::new (detail::device::allocate(sizeof *on_device_, made_at_)) detail::work_count;
    }

    __device__ void close_on_device() {
        if (on_device_ == nullptr) return;
        // It is still in use if the wait was skipped as misuse.
        if (on_device_->wait(made_at_)) detail::device::deallocate(on_device_, sizeof *on_device_);
    }

    detail::host::group* on_host_ = nullptr;
    detail::work_count* on_device_ = nullptr;
    place made_at_;
};

}  // namespace hipthreads
