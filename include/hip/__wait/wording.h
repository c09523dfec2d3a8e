// This header has the words that a stall's report uses for each kind of wait.
#pragma once

#include <hip/__wait/wait_site.h>

namespace hipthreads::detail {

struct wait_wording {
    const char* waits_for;
    const char* hint;
};

__host__ __device__ inline wait_wording wording_of(wait_kind kind) {
    const char* const for_lock = "did a kernel end while it held it?";
    switch (kind) {
        case wait_kind::mutex: return {"for a mutex", for_lock};
        case wait_kind::readers: return {"for the readers of a shared mutex", for_lock};
        case wait_kind::writer: return {"for the writer of a shared mutex", for_lock};
        case wait_kind::condition_variable:
            return {"on a condition variable", "was a notify lost? Wait with a predicate"};
        case wait_kind::latch: return {"at a latch", "does it expect more arrivals than can come?"};
        case wait_kind::barrier: return {"at a barrier", "does it expect more members than there are?"};
        case wait_kind::semaphore: return {"for a semaphore", ""};
        case wait_kind::atomic: return {"for a word to change", ""};
        case wait_kind::channel: return {"on a channel", "should it have been closed?"};
        case wait_kind::future: return {"for a future", ""};
        case wait_kind::stop_callback: return {"for a stop callback to return", ""};
        case wait_kind::join: return {"to join a thread", ""};
        case wait_kind::sleep:
        case wait_kind::yield:
        case wait_kind::none: break;
    }
    return {"", ""};
}

}  // namespace hipthreads::detail
