// The service thread answers the scheduler, lets it leave and brings it back. It also releases held threads,
// and prints reports.
#pragma once

#include <thread>

#include "../diagnostics/stall_watch.h"
#include "../spawning/start_gate.h"

namespace hipthreads::detail {

/// While the scheduler is up, the service thread makes no HIP call that can block.
class service_thread {
public:
    service_thread(dispatcher& dispatch, device_resources& resources, port_server& port, start_gate& gate,
                   call_thread& calls, stall_watch& stalls)
        : dispatcher_(dispatch),
          resources_(resources),
          port_(port),
          gate_(gate),
          calls_(calls),
          stalls_(stalls) {}

    /// `was_reset` tells whether the resources are gone.
    void start(int device, std::function<bool()> was_reset);
    /// The dispatcher must be over or have ended.
    void join() noexcept;

private:
    void run(const std::function<bool()>& was_reset);
    /// Returns true if the device waits for storage, so that the next look should come soon.
    bool serve();
    void bring_back();
    void deliver_fatal_report();

    dispatcher& dispatcher_;
    device_resources& resources_;
    port_server& port_;
    start_gate& gate_;
    call_thread& calls_;
    stall_watch& stalls_;
    std::thread thread_;
};

}  // namespace hipthreads::detail
