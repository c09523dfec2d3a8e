// The host thread that answers the scheduler: it lets it leave and brings it back, releases held threads, and
// prints reports.
#pragma once

#include <thread>

#include "../spawning/start_gate.h"
#include "call_thread.h"

namespace hipthreads::detail {

/// While the scheduler is up, it makes no HIP call that can block.
class service_thread {
public:
    service_thread(dispatcher& threads, device_resources& resources, start_gate& gate, call_thread& calls)
        : dispatcher_(threads), resources_(resources), gate_(gate), calls_(calls) {}

    /// `was_reset` tells whether the resources are gone.
    void start(int device, std::function<bool()> was_reset);
    /// After the dispatcher is over or has ended.
    void join() noexcept;

    /// How many host threads wait for the scheduler to leave, in order to free memory.
    std::atomic<unsigned> frees{0};

private:
    using clock = std::chrono::steady_clock;

    /// Becomes true once for each time that a condition has held that long.
    class suspicion {
    public:
        bool is_confirmed(bool holds, double seconds);

    private:
        std::optional<clock::time_point> since_;
        bool is_reported_ = false;
    };

    void run(const std::function<bool()>& was_reset);
    void serve();
    void bring_back();
    void deliver_fatal_report();
    void answer_census();
    void watch_for_stalls();

    dispatcher& dispatcher_;
    device_resources& resources_;
    start_gate& gate_;
    call_thread& calls_;

    const void* word_of_host_ = nullptr;  ///< What the last census found a thread waiting for.
    clock::time_point next_watch_;
    u32 room_reports_ = 0;
    u32 watched_launch_ = 0;
    suspicion late_launch_;
    suspicion polling_;
    std::thread thread_;
};

}  // namespace hipthreads::detail
