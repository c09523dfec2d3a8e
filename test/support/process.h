// Runs one of the programs that lie beside this one.
#pragma once

#include <sys/wait.h>

#include <array>
#include <cstdio>
#include <filesystem>
#include <string>

#include "backend.h"
#include "catch.h"
#include "text.h"

namespace test {

inline constexpr const char* fatal_stall = "HIPTHREADS_STALL_SECONDS=0.3 HIPTHREADS_STALL_FATAL=1 ";

struct outcome {
    int status;
    std::string output;  ///< Both stdout and stderr.
};

/// `settings` is a list of NAME=value. A hang fails the test.
inline outcome run(const std::string& program_and_arguments, const std::string& settings = {}) {
    constexpr int timed_out = 124;
    const std::string folder = std::filesystem::read_symlink("/proc/self/exe").parent_path();
    const std::string command = "ulimit -c 0; timeout -k 5 100 env " + settings + " '" + folder + "'/" +
                                program_and_arguments + " 2>&1";
    std::FILE* const pipe = popen(command.c_str(), "r");
    REQUIRE(pipe != nullptr);
    outcome result{};
    for (std::array<char, 4096> line{}; std::fgets(line.data(), line.size(), pipe) != nullptr;) {
        result.output += line.data();
    }
    const int status = pclose(pipe);
    result.status = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
    UNSCOPED_INFO(command << "\n" << result.output);
    REQUIRE(result.status != timed_out);
    return result;
}

// These return the output.

inline std::string succeeds(const std::string& program_and_arguments, const std::string& settings = {}) {
    const outcome result = run(program_and_arguments, settings);
    INFO(program_and_arguments << "\n" << result.output);
    CHECK(result.status == 0);
    return result.output;
}

inline std::string fails_or_races(const std::string& program_and_arguments,
                                  const std::string& settings = {}) {
    const outcome result = run(program_and_arguments, settings);
    INFO(program_and_arguments << "\n" << result.output);
    CHECK(result.status != 0);
    return result.output;
}

/// The program's status cannot tell of a race, since it fails anyway.
inline std::string fails(const std::string& program_and_arguments, const std::string& settings = {}) {
    std::string output = fails_or_races(program_and_arguments, settings);
    CHECK_THAT(output, !contains("ThreadSanitizer: data race"));
    return output;
}

}  // namespace test

using namespace test;  // NOLINT(google-global-names-in-headers)
