// What ThreadSanitizer makes of fences and scopes.
#include "../support/process.h"

namespace {

/// 0 for no order, and 1 to 3 for a block's, a device's and the system's scope.
int width_of(const std::string& order) {
    if (order.find(":block") != std::string::npos) return 1;
    if (order.find(":device") != std::string::npos) return 2;
    return order.find(":system") != std::string::npos ? 3 : 0;
}

void check_message(const std::string& sides, bool is_ordered, const std::string& settings = {}) {
    const std::string command = "message_passing " + sides;
    if (is_ordered) {
        CHECK(succeeds(command, settings) == "read 42\n");
    } else {
        CHECK_THAT(fails_or_races(command, settings),
                   contains("ThreadSanitizer: data race") && contains("read 42"));
    }
}

auto each_order() {
    return Catch::Generators::values<std::string>({"none", "misplaced", "narrow", "fence:block",
                                                   "fence:device", "fence:system", "order:block",
                                                   "order:device", "order:system"});
}

}  // namespace

TEST_CASE("a message between blocks is a race unless both sides order it across the device", "[race]") {
    const std::string order = GENERATE(each_order());
    const std::string right = GENERATE("fence:device", "order:device");
    check_message("0 " + order + " 0 " + right, width_of(order) >= 2);
    check_message("0 " + right + " 0 " + order, width_of(order) >= 2);
}

TEST_CASE("a message between devices, or to or from the host, needs the system's scope", "[race]") {
    const std::string order = GENERATE(each_order());
    const std::string other = GENERATE("1 fence:system", "host -");
    check_message("0 " + order + " " + other, width_of(order) == 3);
    check_message(other + " 0 " + order, width_of(order) == 3);
}

TEST_CASE("a message between the lanes of a block is a race unless both sides order it", "[race]") {
    const std::string order = GENERATE(each_order());
    const std::string right = GENERATE("fence:block", "order:device");
    const bool is_ordered = width_of(order) >= 1 || order == "narrow";
    check_message("lane " + order + " lane " + right, is_ordered);
    check_message("lane " + right + " lane " + order, is_ordered);
}

TEST_CASE("a block's reduction is reported if any one __syncthreads is missing", "[race]") {
    CHECK(succeeds("block_sum 0") == "the sum is 16768\n");
    for (unsigned distance = 1; distance <= 64; distance *= 2) {
        CHECK_THAT(fails_or_races("block_sum " + std::to_string(distance)),
                   contains("ThreadSanitizer: data race") && contains("block_sum.cpp"));
    }
}

TEST_CASE("a seed's turns hide no race", "[race]") {
    const std::string order = GENERATE(each_order());
    check_message("0 " + order + " 0 fence:device", width_of(order) >= 2, "HIPTHREADS_CPU_SEED=1");
}

TEST_CASE("the manual's example is reported unless its fence is the device's", "[race]") {
    CHECK(succeeds("checked_example device") == "the sum is 36\n");
    for (const std::string fence : {"block", "none"}) {
        CHECK_THAT(fails_or_races("checked_example " + fence),
                   contains("ThreadSanitizer: data race") && contains("missing_fence.cpp"));
    }
}
