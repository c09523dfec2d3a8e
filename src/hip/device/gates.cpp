// A stream starts a thread by opening a gate.
//
// The host launches open_gate on the stream, and posts the thread. A worker fetches the thread while that
// launch is on its way. Whichever of the two comes to the gate second has the thread started.
//
// a gate's word | meaning
// 0             | it has never been opened
// odd           | the last pass for which it was opened
// else          | the record of a thread that was set aside until it opens
//
// The host gives a gate to another thread only when it has been opened. So a worker that finds a record there
// knows that the opening for its own thread is past.
#include "stealing.h"

namespace hipthreads::detail {
namespace {

/// A launch on an idle stream arrives well within this time.
constexpr u64 patience_at_gate = 30 * microsecond;

__device__ bool is_record(u64 word) { return word != 0 && word % 2 == 0; }
__device__ bool is_open_for(u64 pass, u64 word) { return word >= pass || is_record(word); }

/// Acquires what came before the opening. Returns false if the gate is still shut when the worker has
/// something better to do, and `seen` is then the gate's word.
__device__ bool opens_shortly(const u64& gate, u64 pass, u64& seen) {
    // The kernel has often come first, and then this is the only round trip.
    seen = load<order::acquire, scope::system>(gate);
    if (is_open_for(pass, seen)) return true;
    for (const u64 start = platform::nanoseconds();; platform::pause(0)) {
        const bool is_wanted = run_queue::length() > 0;
        seen = load<order::relaxed, scope::device>(gate);
        if (is_open_for(pass, seen)) break;
        if (is_wanted || platform::nanoseconds() - start > patience_at_gate) return false;
    }
    acquire_after<scope::system>(gate);
    return true;
}

}  // namespace

__device__ HIPTHREADS_OUTLINED bool pass_gate(thread_record& thread) {
    u64& gate = state().tables.gates[gate_pass(thread.pass).gate()];
    const bool are_others_aside = load<order::relaxed, scope::device>(state().set_aside) != 0;
    u64 seen = 0;
    const bool is_open = thread.pass == gate_pass::already_open || opens_shortly(gate, thread.pass, seen);
    // A thread that was made earlier and set aside may be in the run queue by now, and must go first.
    if (is_open && (!are_others_aside || run_queue::length() <= 0)) return true;
    fetch_add<order::relaxed, scope::device>(state().set_aside, 1);
    if (is_open ||
        compare_exchange<order::release, scope::device>(gate, seen, reinterpret_cast<u64>(&thread)) != seen) {
        acquire_after<scope::system>(gate);
        own_lot().ready().push({work_item::start_gated, &thread});
    }
    count_end();
    return false;
}

__global__ void open_gate(gate_opening opening) {
    const u64 pass = opening.pass.word();
    if constexpr (platform::can_refresh_constants)
        fetch_add<order::relaxed, scope::device>(state().gate_openings, 1);
    // This passes the stream's earlier work on to the worker that finds the gate open.
    platform::release_fence();
    u64& gate = opening.gates[opening.pass.gate()];
    const u64 before = exchange<order::relaxed, scope::device>(gate, pass);
    // If the scheduler has failed since this launch, another may have taken its place.
    if (is_record(before) && state().box == opening.box) {
        acquire_after<scope::device>(gate);
        // A report would need a stack, for which AMD's runtime gives the user's queue hundreds of MiB.
        scheduler().constants.lot.ready().push<false>(
            {work_item::start_gated, reinterpret_cast<void*>(before)});
    }
    store<order::release, scope::system>(opening.box->opened[opening.pass.gate()], pass);
}

}  // namespace hipthreads::detail
