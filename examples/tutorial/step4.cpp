#include <hip/misuse_catch2>

#include "clerks.h"

__device__ town north, south;

/// The fault: this waits for the second mutex while it holds the first.
__device__ void move_crate_carelessly(town& from, town& to) {
    const hip::lock_guard first(from.mutex);
    const hip::lock_guard second(to.mutex);
    --from.crates;
    ++to.crates;
}

TEST_CASE("move_crate can be called in both directions") {
    const hip::misuse_recorder recorder(hip::check::lock_order);
    hip::wthread([] __device__ {
        move_crate(north, south);
        move_crate(south, north);
    }).join();
    REQUIRE_THAT(recorder, hip::reported_nothing());
}

TEST_CASE("move_crate_carelessly could deadlock") {
    const hip::misuse_recorder recorder(hip::check::lock_order);
    hip::wthread([] __device__ {
        move_crate_carelessly(north, south);
        move_crate_carelessly(south, north);
    }).join();
    REQUIRE_THAT(recorder, hip::reported(hip::misuse::lock_order));
}
