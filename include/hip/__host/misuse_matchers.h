// Users get these names from <hip/misuse_catch2>.
#pragma once

#include <hip/__host/misuse_recorder.h>

#if __has_include(<catch2/catch_test_macros.hpp>) && !defined(CATCH_VERSION_MAJOR)
#include <catch2/catch_version_macros.hpp>
#elif !defined(CATCH_VERSION_MAJOR)
#include <catch2/catch.hpp>
#endif

#if CATCH_VERSION_MAJOR >= 3
#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers.hpp>
#endif

#include <hip/__platform/catch2_pragmas.h>

#include <functional>
#include <string>
#include <utility>

namespace hipthreads {
namespace detail {

#if CATCH_VERSION_MAJOR >= 3
using Catch::Matchers::MatcherBase;
#else
using Catch::MatcherBase;
#endif

class misuse_matcher : public MatcherBase<misuse_recorder> {
public:
    misuse_matcher(std::string description, std::function<bool(const misuse_recorder&)> test)
        : description_(std::move(description)), test_(std::move(test)) {}

    bool match(const misuse_recorder& recorder) const override { return test_(recorder); }
    std::string describe() const override { return description_; }

private:
    std::string description_;
    std::function<bool(const misuse_recorder&)> test_;
};

}  // namespace detail

/// Matches a recorder that has at least one report of this kind.
inline detail::misuse_matcher reported(misuse kind) {
    return {std::string("should include ") + to_string(kind),
            [kind](const misuse_recorder& recorder) { return recorder.count(kind) != 0; }};
}

/// Matches a recorder that has exactly `count` reports, all of this kind.
inline detail::misuse_matcher reported_only(misuse kind, std::size_t count = 1) {
    return {"should be exactly " + std::to_string(count) + " of " + to_string(kind),
            [kind, count](const misuse_recorder& recorder) {
                return recorder.count() == count && recorder.count(kind) == count;
            }};
}

/// Matches a recorder that has no reports.
inline detail::misuse_matcher reported_nothing() {
    return {"should be none", [](const misuse_recorder& recorder) { return recorder.count() == 0; }};
}

}  // namespace hipthreads
