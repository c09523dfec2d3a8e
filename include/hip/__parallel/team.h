// The threads of one loop, each a full wave. The caller makes and joins the first, and the members recruit
// the rest.
#pragma once

#include <hip/__algorithm/lanes.h>
#include <hip/__parallel/work_count.h>
#include <hip/__thread/wthread.h>

namespace hipthreads::detail {

/// Further members are of no use while as many threads as there can be workers are already queued.
__device__ inline bool is_queue_short() {
    return run_queue::length() < static_cast<int>(this_worker().constants.most_workers);
}

/// A small callable is copied to each lane, where it stays in registers.
template <class Fn>
using lane_copy =
    std::conditional_t<std::is_trivially_copyable_v<Fn> && sizeof(Fn) <= 128, const Fn, const Fn&>;

/// `Job` has `work(team, start)` for all of a member's fibers, and `finish()`. The first member starts from
/// zero.
template <class Job> class team {
public:
    /// For all of the first member's fibers. The job is made from `arguments`.
    template <class... Arguments> __device__ static void run(const Arguments&... arguments) {
        const source_location where = this_worker_thread().made_at;
        auto* const all = reinterpret_cast<team*>(from_lane_0([&] {
            return reinterpret_cast<u64>(::new (device::allocate(sizeof(team), where))
                                             team(where, arguments...));
        }));
        member{all, 0}();
        if (threadIdx.x != 0) return;
        all->members_.wait(where);
        all->job_.finish();
        device::deallocate(all, sizeof(team));
    }

    __device__ u64 size() const { return members_.current(); }
    __device__ source_location where() const { return where_; }

    /// For any set of fibers, each of which adds a member.
    __device__ HIPTHREADS_OUTLINED void recruit(u64 start) {
        members_.add();
        thread_record* const thread = thread_maker<plain_role, true, member>::on_device(
            {}, {platform::wave_size(), where_}, member{this, start});
        if (thread == nullptr) return members_.finish();
        device::detach(*thread);
    }

private:
    struct member {
        __device__ HIPTHREADS_OUTLINED void operator()() const {
            all->job_.work(*all, start);
            sync_fibers(whole_wave());
            if (threadIdx.x == 0) all->members_.finish();
        }

        team* all;
        u64 start;
    };

    template <class... Arguments>
    __device__ explicit team(source_location where, const Arguments&... arguments)
        : job_(arguments...), where_(where) {
        members_.add();
    }

    Job job_;
    source_location where_;
    alignas(128) work_count members_;
};

}  // namespace hipthreads::detail
