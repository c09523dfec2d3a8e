// A stream waits for a thread by running this kernel.
#include "state.h"

namespace hipthreads::detail {

__global__ void hold_stream(stream_join join) {
    const u64 start = platform::nanoseconds();
    while (load<order::relaxed, scope::system>(join.thread->state) != thread_record::finished) {
        // The later work must not go on as if the thread had finished.
        if (load<order::relaxed, scope::system>(join.box->has_failed) != 0) platform::trap();
        platform::pause(static_cast<u32>(back_off(platform::nanoseconds() - start, 0, 50 * microsecond, 16)));
    }
    acquire_after<scope::system>(join.thread->state);
    fetch_add<order::relaxed, scope::device>(state().ended_stream_joins, 1);
    store<order::release, scope::system>(join.thread->state, thread_record::joined_by_stream);
}

}  // namespace hipthreads::detail
