// The OS threads that run blocks.
//
// `__shared__` is thread_local, so a suspended thread keeps its OS thread, with all its lanes as they stand.
// It is the worker that moves: its place on the device passes from one OS thread to another.
#pragma once

#include "block_runner.h"

namespace hipthreads::cpu {

class carrier;

/// Runs the blocks of a place on a new OS thread. Throws std::system_error if the system has none to give.
void start_carrier(residency place);

// These are for a running lane.

carrier& own_carrier();

/// Passes the caller's place to another OS thread, which goes on with `work`, or returns from its `pass_to`.
/// Returns true when a place is passed back, or false at once if the system has no thread to give.
bool pass_on(void (*work)());

/// Passes the caller's place to a carrier that is in `pass_on`. The caller ends, or returns from this when it
/// is needed for another place with the same `work`.
void pass_to(carrier& suspended, void (*work)());

}  // namespace hipthreads::cpu
