#pragma once

#include <hip/__base/atomic.h>
#include <hip/__host/guards.h>

namespace hipthreads::detail {

/// Adds to `count`, and copies the sum to `sum` unless that is null.
template <int = 0> HIPTHREADS_PER_MODULE __global__ void add_to_count(u64* count, u64 amount, u64* sum) {
    const u64 before = fetch_add<order::acq_rel, scope::device>(*count, amount);
    if (sum != nullptr) *sum = before + amount;
}

/// Counts the runs that have begun on the host, and those that have ended on the device.
///
/// Events would not do: on AMD, to ask about one breaks a later capture of the stream that it was recorded
/// on.
class run_count {
public:
    run_count() {
        HIPTHREADS_CHECK(hipMemsetAsync(words_.data(), 0, sizeof(u64), stream_.get()));
        // This also has CUDA load the kernel, which could later wait for a run.
        have_all_ended();
    }

    /// Returns a stream for work that waits for none of the user's.
    hipStream_t stream() const { return stream_.get(); }

    /// Counts a run, which must already have been put on `stream`.
    void add(hipStream_t stream) {
        launch(stream, 1, nullptr);
        ++begun_;
    }

    bool have_all_ended() {
        u64 ended = 0;
        launch(stream(), 0, words_.data() + 1);
        HIPTHREADS_CHECK(
            hipMemcpyAsync(&ended, words_.data() + 1, sizeof ended, hipMemcpyDeviceToHost, stream()));
        HIPTHREADS_CHECK(hipStreamSynchronize(stream()));
        return ended == begun_;
    }

private:
    void launch(hipStream_t stream, u64 amount, u64* sum) const {
        u64* count = words_.data();
        void* arguments[] = {&count, &amount, &sum};
        HIPTHREADS_CHECK(
            hipLaunchKernel(platform::launchable(add_to_count<>), dim3(1), dim3(1), arguments, 0, stream));
    }

    unique_stream stream_{hipStreamNonBlocking};
    device_buffer<u64> words_{2};
    u64 begun_ = 0;
};

}  // namespace hipthreads::detail
