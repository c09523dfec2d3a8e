// Every environment variable that hipthreads reads. docs/settings.md describes them.
#pragma once

#include <hip/__host/options.h>
#include <hip/__host/plain_stream.h>
#include <hip/thread_config>

#include <algorithm>
#include <atomic>
#include <charconv>
#include <cstdint>
#include <cstdlib>
#include <limits>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>

namespace hipthreads::detail {

class settings {
    options given_;

public:
    /// They are read on the first call. A bad value throws std::invalid_argument, on that call and on each
    /// later one.
    [[gnu::visibility("hidden")]] static const settings& get() {
        return *current().load(std::memory_order_acquire);
    }

    /// Reads them anew. The old ones stay valid, since another host thread may be looking at them.
    [[gnu::visibility("hidden")]] static void replace(const options& given) {
        auto* const fresh = new settings(given);
        fresh->previous_ = current().exchange(fresh, std::memory_order_acq_rel);
    }

    using number = std::optional<std::uint64_t>;

    number workers = read_number("HIPTHREADS_WORKERS", 1, 1'000'000, given_.workers, "workers");
    number resident_workers =
        read_number("HIPTHREADS_RESIDENT_WORKERS", 1, 1'000'000, given_.resident_workers, "resident_workers");
    std::uint64_t workers_per_unit_pair =
        read_number("HIPTHREADS_VCORES_PER_WGP", 1, 1024).value_or(HIPTHREADS_DEFAULT_VCORES_PER_WGP);
    number stack_size = read_number("HIPTHREADS_STACK_SIZE", 4096, 16 << 20, given_.stack_size, "stack_size");
    number thread_storage = read_number("HIPTHREADS_THREAD_STORAGE", 1 << 20, 1ULL << 36,
                                        given_.thread_storage, "thread_storage");
    double stall_seconds = read("HIPTHREADS_STALL_SECONDS", 0.1, 1e6, "a number from 0.1 to 1000000",
                                given_.stall_seconds, "stall_seconds")
                               .value_or(10);
    bool is_stall_fatal =
        read_number("HIPTHREADS_STALL_FATAL", 0, 1).value_or(given_.stall_is_fatal.value_or(false) ? 1 : 0) ==
        1;
    bool sweeps_all = read_number("HIPTHREADS_SWEEP", 0, 1) != 0U;
    std::uint64_t trace_events = read_number("HIPTHREADS_TRACE_EVENTS", 16, 1 << 26).value_or(1 << 20);
    unsigned cpu_wave_size = read_cpu_wave_size();
    number cpu_queues = read_number("HIPTHREADS_CPU_QUEUES", 1, 1024);
    number cpu_seed = read_number("HIPTHREADS_CPU_SEED", 0, (std::numeric_limits<std::uint64_t>::max)());

    /// The stall time for a call or a launch, which may take seconds when HIP starts up.
    double seconds_for_hip() const { return (std::max)(stall_seconds, 3.0); }

    /// Empty unless Open MPI, MPICH or Slurm started this process.
    std::string rank{first_text({"OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK", "SLURM_PROCID"})};
    std::string log_path = read_path("HIPTHREADS_LOG", given_.log);
    std::string trace_path = read_path("HIPTHREADS_TRACE", given_.trace);
    bool is_traced() const { return !trace_path.empty(); }

    /// The name of a variable that makes a launch wait for the kernel's end, if one is set.
    const char* blocks_launches =
        first_enabled({"HIP_LAUNCH_BLOCKING", "CUDA_LAUNCH_BLOCKING", "AMD_SERIALIZE_KERNEL"});
    /// HIP then prepares a launch later, on a thread of its own.
    bool defers_launches = text("AMD_DIRECT_DISPATCH") == "0";
    /// AMD's runtime then never takes back a queue's scratch memory.
    bool keeps_all_scratch = text("HSA_NO_SCRATCH_RECLAIM") == "1";
    unsigned cuda_queues = read_cuda_queues();

private:
    explicit settings(options given) : given_(std::move(given)) {}

    /// Settings are never destroyed, since static destructors may spawn.
    [[gnu::visibility("hidden")]] static std::atomic<const settings*>& current() {
        static std::atomic<const settings*> instance{new settings({})};
        return instance;
    }

    const settings* previous_ = nullptr;  ///< This keeps a search for leaks from finding the old ones.

    static std::string_view text(const char* name) {
        const char* const value = std::getenv(name);  // NOLINT(concurrency-mt-unsafe): there is no other way
        return value != nullptr ? value : "";
    }

    static std::string_view first_text(std::initializer_list<const char*> names) {
        for (const char* name : names) {
            if (!text(name).empty()) return text(name);
        }
        return {};
    }

    static const char* first_enabled(std::initializer_list<const char*> names) {
        for (const char* name : names) {
            if (!text(name).empty() && text(name) != "0") return name;
        }
        return nullptr;
    }

    [[noreturn]] static void reject(const char* name, const std::string& accepted) {
        throw std::invalid_argument("hipThreads: " + std::string(name) + " is '" + std::string(text(name)) +
                                    "', but must be " + accepted);
    }

    /// `option` is the value from hip::configure, where its member is called `member`.
    template <class T>
    static std::optional<T> read(const char* name, T least, T most, const std::string& accepted,
                                 std::optional<T> option = {}, const char* member = "") {
        if (option && !(*option >= least && *option <= most)) {
            std::ostringstream out = plain_stream();
            out << "hipThreads: hip::options::" << member << " is " << *option << ", but must be "
                << accepted;
            throw std::invalid_argument(out.str());
        }
        const std::string_view given = text(name);
        if (given.empty()) return option;
        T value{};
        const char* const end = given.data() + given.size();
        const std::from_chars_result parsed = std::from_chars(given.data(), end, value);
        const bool is_valid =
            parsed.ec == std::errc() && parsed.ptr == end && value >= least && value <= most;
        if (!is_valid) reject(name, accepted);
        return value;
    }

    static number read_number(const char* name, std::uint64_t least, std::uint64_t most, number option = {},
                              const char* member = "") {
        return read(name, least, most,
                    "a whole number from " + std::to_string(least) + " to " + std::to_string(most), option,
                    member);
    }

    /// Returns the path with the rank in place of each `%r`.
    std::string read_path(const char* name, const std::optional<std::string>& option) const {
        std::string path = text(name).empty() ? option.value_or("") : std::string(text(name));
        const std::string own = rank.empty() ? "0" : rank;
        for (auto at = path.find("%r"); at != std::string::npos; at = path.find("%r", at + own.size()))
            path.replace(at, 2, own);
        return path;
    }

    /// The variable is CUDA's, so a bad value is not ours to refuse.
    static unsigned read_cuda_queues() {
        const std::string_view given = text("CUDA_DEVICE_MAX_CONNECTIONS");
        unsigned queues = 8;
        std::from_chars(given.data(), given.data() + given.size(), queues);
        return std::clamp(queues, 1U, 32U);
    }

    static unsigned read_cpu_wave_size() {
        const char* const name = "HIPTHREADS_CPU_WAVE_SIZE";
        const unsigned size = read(name, 32U, 64U, "32 or 64").value_or(32);
        if (size % 32 != 0) reject(name, "32 or 64");
        return size;
    }
};

}  // namespace hipthreads::detail
