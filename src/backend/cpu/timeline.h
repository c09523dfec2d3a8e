// When each block runs, and what time it sees.
//
// Normally the OS decides, and the time is real. Under HIPTHREADS_CPU_SEED one block runs at a time, a random
// generator chooses the next at each pause, and the clock is simulated. The generator starts afresh whenever
// a kernel finds the devices idle, so all that follows from one launch depends on the seed alone.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "order_search.h"

namespace hipthreads::cpu::timeline {

void start(std::uint64_t seed);
/// It makes the choices in place of the generator, unless it is null.
void use_search(order_search* search);

/// A block's right to run.
struct turn;

/// Called with the back end's mutex held, so that the order of the turns does not depend on the OS.
std::vector<turn*> add(std::size_t count);
void begin(turn* own);
void end(turn* own);

void pause(unsigned nanoseconds);
std::uint64_t now();

unsigned steps_between_switches();
/// A number below `count`: as the seed or the search chooses, and else `usual` wrapped round.
std::size_t choose(std::size_t count, std::size_t usual);

}  // namespace hipthreads::cpu::timeline
