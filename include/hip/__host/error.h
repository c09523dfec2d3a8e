// Users get these names from <hip/guards>.
#pragma once

#include <hip/__base/source_location.h>

#include <stdexcept>
#include <string>

namespace hipthreads {

/// The exception that the host gets when a HIP call fails, or when a thread is lost to a trap or a fault.
///
/// If a thread was stopped for misuse, `what()` has the text of the report.
class error : public std::runtime_error {
public:
    /// Makes the error of a failed call. `call` must be a string literal, and `advice` is added to the
    /// message.
    error(hipError_t code, const char* call, const std::string& advice = {},
          detail::source_location where = detail::source_location::current())
        : std::runtime_error(std::string("hipThreads: ") + call + " failed at " + where.file + ":" +
                             std::to_string(where.line) + ": " + hipGetErrorName(code) + " (" +
                             hipGetErrorString(code) + ")" + (advice.empty() ? "" : "; " + advice)),
          code_(code),
          call_(call),
          where_(where) {}

    /// Returns HIP's error code.
    hipError_t code() const noexcept { return code_; }

    /// Returns the name or the text of the call that failed.
    const char* call() const noexcept { return call_; }

    /// \{
    /// Returns where in the source the call was made.
    const char* file() const noexcept { return where_.file; }
    unsigned line() const noexcept { return where_.line; }
    /// \}

private:
    hipError_t code_;
    const char* call_;
    detail::source_location where_;
};

namespace detail {

inline constexpr const char* no_code_advice =
    "if there is no code for this GPU, build the program and the archive for it (CMAKE_HIP_ARCHITECTURES or "
    "CMAKE_CUDA_ARCHITECTURES); before main, the code may not be loaded yet";

inline void check_call(hipError_t code, const char* call, const char* advice = "",
                       source_location where = source_location::current()) {
    if (code == hipSuccess) return;
    // The exception now carries the error, so the user's next hipGetLastError must not find it.
    static_cast<void>(hipGetLastError());
    if (platform::prints_by_hostcall && code == hipErrorIllegalState) {
        advice =
            "an AMD GPU gives this error for a kernel that can print, as any with a lock or a thread can, "
            "if it has no PCIe atomics; `dmesg | grep 'PCIE atomic'` tells, and the cure is a slot or a "
            "virtual machine that passes them on";
    }
    throw error(code, call, advice, where);
}

}  // namespace detail
}  // namespace hipthreads

/// Makes a HIP call on the host, and throws hip::error if it fails.
#define HIPTHREADS_CHECK(...) ::hipthreads::detail::check_call((__VA_ARGS__), #__VA_ARGS__)
