// The host's side of a workspace that grows while its kernel runs.
#pragma once

#include <hip/__algorithm/chunk_pool.h>
#include <hip/__host/guards.h>

#include <algorithm>
#include <chrono>
#include <mutex>
#include <thread>
#include <vector>

namespace hipthreads::detail {

/// A `host_line` for one call. Freeing pinned memory waits for all kernels, so lines are kept for later
/// calls. They are ordinary memory that is registered, since a reset would free any other kind behind our
/// back.
class HIPTHREADS_PER_MODULE borrowed_line {
public:
    borrowed_line() {
        *line_ = {};
        if (hipHostGetDevicePointer(&on_device_, line_.get(), 0) == hipSuccess) return;
        static_cast<void>(hipGetLastError());
        HIPTHREADS_CHECK(
            hipHostRegister(line_.get(), sizeof(host_line), hipHostRegisterMapped | hipHostRegisterPortable));
        HIPTHREADS_CHECK(hipHostGetDevicePointer(&on_device_, line_.get(), 0));
    }

    host_line& on_host() const { return *line_; }
    host_line* on_device() const { return static_cast<host_line*>(on_device_); }

private:
    struct shelf {
        /// It is never destroyed, since static destructors may run loops.
        static shelf& get() {
            static auto* const instance = new shelf;
            return *instance;
        }

        host_line* take() {
            const std::lock_guard<std::mutex> lock(mutex);
            if (lines.empty()) return new host_line;
            const scope_exit taken([this] { lines.pop_back(); });
            return lines.back();
        }

        std::mutex mutex;
        std::vector<host_line*> lines;
    };

    struct put_back {
        void operator()(host_line* line) const {
            const std::lock_guard<std::mutex> lock(shelf::get().mutex);
            shelf::get().lines.push_back(line);
        }
    };

    std::unique_ptr<host_line, put_back> line_{shelf::get().take()};
    void* on_device_ = nullptr;
};

/// One item may add any number of others, and its function cannot be put aside meanwhile. So the host, which
/// waits for the kernel anyway, adds memory when that asks.
class HIPTHREADS_PER_MODULE workspace_growth {
public:
    workspace_growth(std::size_t first_size, u32 chunk_size) : total_(first_size), chunk_size_(chunk_size) {}

    host_line* line() const { return line_.on_device(); }

    /// Returns when the work on `stream` has ended or failed.
    void serve(hipStream_t stream) {
        using namespace std::chrono_literals;
        HIPTHREADS_CHECK(hipEventRecord(end_.get(), stream));
        const auto start = std::chrono::steady_clock::now();
        host_line& line = line_.on_host();
        while (hipEventQuery(end_.get()) == hipErrorNotReady) {
            if (__atomic_load_n(&line.asked, __ATOMIC_RELAXED) > segments_.size() && !has_refused_)
                answer(line);
            // A sleep is a small part of a wait that has lasted this long.
            if (std::chrono::steady_clock::now() - start > 5ms) std::this_thread::sleep_for(20us);
        }
        static_cast<void>(hipGetLastError());
    }

private:
    void answer(host_line& line) {
        const auto number = static_cast<u32>(segments_.size() + 1);
        const std::size_t size = number <= chunk_pool::most_added ? add_segment() : 0;
        has_refused_ = size == 0;
        const u64 start = has_refused_ ? 0 : reinterpret_cast<u64>(segments_.back().data());
        __atomic_store_n(&line.memory, (start + chunk_size_ - 1) / chunk_size_ * chunk_size_,
                         __ATOMIC_RELAXED);
        __atomic_store_n(&line.chunks, has_refused_ ? 0 : size / chunk_size_ - 1, __ATOMIC_RELAXED);
        __atomic_store_n(&line.answered, number, __ATOMIC_RELEASE);
    }

    /// As much again as there is, or what the device has left. Returns its size, or 0.
    std::size_t add_segment() {
        constexpr std::size_t smallest = 1 << 20;
        std::size_t free = 0;
        std::size_t all = 0;
        // The CPU back end would go on giving memory until the system had none.
        if (hipMemGetInfo(&free, &all) != hipSuccess) return 0;
        for (std::size_t size = (std::min)(total_, all - (std::min)(all, total_)); size >= smallest;
             size /= 2) {
            try {
                segments_.emplace_back(size);
                total_ += size;
                return size;
            } catch (const error&) {  // NOLINT(bugprone-empty-catch)
                // Less may fit, and if not the kernel reports that.
            }
        }
        return 0;
    }

    borrowed_line line_;
    /// A query of the stream itself would wait for another host thread that synchronises it.
    unique_event end_{hipEventDisableTiming};
    std::vector<device_buffer<char>> segments_;
    std::size_t total_;
    u32 chunk_size_;
    bool has_refused_ = false;
};

}  // namespace hipthreads::detail
