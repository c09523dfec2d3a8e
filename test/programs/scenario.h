// Programs that end in a trap, a stall or an exit. process_test.cpp runs each in a process of its own.
#pragma once

#include <hip/thread>

#include "../support/device_check.h"
#include "../support/threads.h"

namespace test {

bool add_scenario(const char* name, void (*run)());

/// Prints what a join did.
inline void try_join(hip::wthread& thread) {
    try {
        thread.join();
        std::puts("joined");
    } catch (const hip::error& error) {
        std::printf("join threw: %s\n", error.what());
    }
}

}  // namespace test

using namespace test;  // NOLINT(google-global-names-in-headers)

#define SCENARIO(name)                                      \
    void name();                                            \
    const bool name##_is_added = add_scenario(#name, name); \
    void name()
