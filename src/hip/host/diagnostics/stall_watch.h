// The stall watch judges from the keeper's status whether the threads get nowhere, and reports that. Nothing
// else depends on it.
#pragma once

#include "../life/host_waits.h"
#include "../life/port_server.h"
#include "../spawning/start_gate.h"

namespace hipthreads::detail {

class stall_watch {
public:
    stall_watch(dispatcher& dispatch, device_resources& resources, port_server& port, start_gate& gate,
                call_thread& calls, const host_waits& waits)
        : dispatcher_(dispatch),
          resources_(resources),
          port_(port),
          gate_(gate),
          calls_(calls),
          waits_(waits) {}

    /// The service thread calls this often while the scheduler is up. It never blocks.
    void look();

private:
    using clock = std::chrono::steady_clock;

    /// A suspicion is confirmed once for each time that its condition has held for `seconds`.
    class suspicion {
    public:
        bool is_confirmed(bool holds, double seconds);

    private:
        std::optional<clock::time_point> since_;
        bool is_reported_ = false;
    };

    void watch_waiters(const scheduler_status& status);
    void watch_room(const scheduler_status& status);
    void watch_polling(const scheduler_status& status);

    dispatcher& dispatcher_;
    device_resources& resources_;
    port_server& port_;
    start_gate& gate_;
    call_thread& calls_;
    const host_waits& waits_;

    clock::time_point next_look_;
    scheduler_status last_{};
    scheduler_status at_standstill_{};  ///< No thread has got anywhere since this status.
    u32 listing_ = 0;                   ///< The listing of this number was asked for, to confirm a stall.
    bool is_stall_reported_ = false;
    u32 last_launch_ = 0;
    clock::time_point last_poll_;
    suspicion late_launch_;
    suspicion no_room_;
    suspicion polling_;
};

}  // namespace hipthreads::detail
