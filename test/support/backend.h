#pragma once

#include <string_view>

namespace test {

inline constexpr std::string_view backend = HIPTHREADS_TEST_BACKEND;

}  // namespace test
