// A team is the threads of one loop, each a full wave. The loop's caller makes it, and waits for it.
#pragma once

#include <hip/__algorithm/lanes.h>
#include <hip/__parallel/work_count.h>
#include <hip/__thread/team_head.h>
#include <hip/__thread/wthread.h>

namespace hipthreads::detail {

/// Further members would then only wait for their turn, and take items that the others would have run.
__device__ inline bool is_pool_taken() { return workers_in_demand() >= this_worker().constants.most_workers; }

/// A small callable is copied to each lane, where it stays in registers.
template <class Fn>
using lane_copy =
    std::conditional_t<std::is_trivially_copyable_v<Fn> && sizeof(Fn) <= 128, const Fn, const Fn&>;

/// All of a member's fibers call the job's `work(team, start)`.
template <class Job> class team : team_head {
public:
    /// The job is made from `arguments`.
    template <class... Arguments>
    __device__ static team& make(source_location where, Arguments&&... arguments) {
        static_assert(alignof(team) == 128, "hipthreads stores values that are aligned to at most 128 bytes");
        void* const memory = device::allocate(sizeof(team), where);
        return *::new (platform::clear_for_doubtful<team, std::decay_t<Arguments>...>(memory))
            team(where, std::forward<Arguments>(arguments)...);
    }

    __device__ void destroy() {
        this->~team();
        device::deallocate(this, sizeof(team));
    }

    __device__ Job& job() { return job_; }
    __device__ u64& next_item() { return next_item_; }
    __device__ u64 size() const { return members_.current(); }
    __device__ source_location where() const { return team_head::where; }

    /// Offers places to the workers, whose members start from 0. If the board is taken, it makes one thread
    /// instead, which starts from the number of the other places, and must offer or drop those.
    __device__ void offer(u32 places) {
        if (!scheduler().offers.try_to_offer(static_cast<team_head*>(this), places))
            start_member(places - 1, places);
    }
    __device__ void drop(u32 places) {
        if (places != 0) members_.finish(places);
    }
    __device__ void withdraw_offer() { drop(scheduler().offers.withdraw(static_cast<team_head*>(this))); }

    /// Any set of fibers may call this, and each adds a member.
    __device__ void recruit(u64 start) {
        members_.add();
        start_member(start, 1);
    }

    /// The search for deadlocks follows the caller's wait to one member, whose first fiber calls this.
    __device__ void lead() {
        thread_record& own = this_worker_thread();
        store<order::relaxed, scope::device>(own.state, thread_record::unowned | thread_record::awaited);
        store<order::relaxed, scope::device>(leader_, this_worker().id);
    }

    /// Returns when all members have ended, or false if the wait was skipped as misuse.
    __device__ bool run(u32 places) {
        members_.begin_with(places);
        offer(places);
        return members_.wait(where(), &leader_);
    }

private:
    template <class... Arguments>
    __device__ explicit team(source_location where, Arguments&&... arguments)
        : team_head{run_member, where, this_worker().is_traced ? trace_stamp::of_caller() : 0},
          job_(std::forward<Arguments>(arguments)...) {}

    __device__ static void run_member(void* task) {
        const membership own = *static_cast<membership*>(task);
        team& all = *platform::in_global_memory(static_cast<team*>(own.team));
        all.job_.work(all, own.start);
        sync_fibers(whole_wave());
        if (threadIdx.x == 0) all.members_.finish();
    }

    __device__ HIPTHREADS_OUTLINED void start_member(u64 start, u32 places) {
        thread_record* const thread =
            device::create(run_member, sizeof(membership), platform::wave_size(), where());
        if (thread == nullptr) return drop(places);
        make_member(*thread, start);
        device::start(*thread);
    }

    lane_id leader_ = 0;
    Job job_;
    // These share a line, so that a small loop's team fits in one block, which is quick to allocate.
    alignas(128) work_count members_;
    u64 next_item_ = 0;
};

}  // namespace hipthreads::detail
