// HIP's calls for launches, streams and events.
#include <algorithm>
#include <thread>

#include "host_call.h"

using namespace hipthreads::cpu;

namespace {

using lock_type = device::lock_type;

hipError_t progress_of(const operation_pointer& last) {
    return last == nullptr || last->is_done ? hipSuccess : hipErrorNotReady;
}

template <class Handle>
hipError_t destroy(const char* call, Handle* handle, std::list<Handle> device::* list) {
    return host_call(call, [&](device&, lock_type&) {
        if (handle == nullptr) return hipErrorInvalidHandle;
        (handle->owner->*list).remove_if([handle](const Handle& each) { return &each == handle; });
        return hipSuccess;
    });
}

}  // namespace

hipError_t hipthreads::cpu::launch(dim3 grid, dim3 block, std::size_t shared_bytes, stream* given,
                                   std::function<void()> kernel) {
    return stream_call("hipLaunchKernel", given, [&](device& owner, stream& queue, lock_type&) {
        const std::uint64_t lanes = std::uint64_t{block.x} * block.y * block.z;
        if (lanes == 0 || lanes > device::largest_block || grid.x == 0 || grid.y == 0 || grid.z == 0) {
            return hipErrorInvalidConfiguration;
        }
        if (shared_bytes > device::most_shared_memory) return hipErrorInvalidValue;
        owner.launch(queue, grid, block, shared_bytes, std::move(kernel));
        return hipSuccess;
    });
}

hipError_t hipStreamCreateWithPriority(hipStream_t* made, unsigned flags, int /*priority*/) {
    return stream_call(__func__, nullptr, [&](device& current, stream&, lock_type&) {
        *made = &current.add_stream((flags & hipStreamNonBlocking) == 0, false);
        return hipSuccess;
    });
}

hipError_t hipthreads::cpu::create_private_stream(stream** made) {
    return stream_call(__func__, nullptr, [&](device& current, stream&, lock_type&) {
        *made = &current.add_stream(false, true);
        return hipSuccess;
    });
}

hipError_t hipStreamGetDevice(hipStream_t given, int* index) {
    return stream_call(__func__, given, [&](device& owner, stream&, lock_type&) {
        *index = static_cast<int>(&owner - &device::at(0));
        return hipSuccess;
    });
}

hipError_t hipStreamDestroy(hipStream_t given) { return destroy(__func__, given, &device::streams); }

hipError_t hipStreamQuery(hipStream_t given) {
    return stream_call(__func__, given, [](device& owner, stream& queue, lock_type&) {
        const auto is_busy = [&](const stream& other) {
            const bool counts = &other == &queue || (&queue == &owner.default_stream() && other.is_blocking);
            return counts && progress_of(other.last) != hipSuccess;
        };
        return std::any_of(owner.streams.begin(), owner.streams.end(), is_busy) ? hipErrorNotReady
                                                                                : hipSuccess;
    });
}

hipError_t hipStreamSynchronize(hipStream_t given) {
    return stream_call(__func__, given, [](device& owner, stream& queue, lock_type& lock) {
        return owner.wait_for(owner.enqueue(queue, nullptr), lock);
    });
}

hipError_t hipStreamWaitEvent(hipStream_t given, hipEvent_t awaited, unsigned /*flags*/) {
    return stream_call(__func__, given, [&](device& owner, stream& queue, lock_type&) {
        owner.enqueue(queue, nullptr, awaited->mark);
        return hipSuccess;
    });
}

hipError_t hipEventCreateWithFlags(hipEvent_t* made, unsigned /*flags*/) {
    return stream_call(__func__, nullptr, [&](device& current, stream&, lock_type&) {
        current.events.push_back({&current, nullptr});
        *made = &current.events.back();
        return hipSuccess;
    });
}

hipError_t hipEventDestroy(hipEvent_t given) { return destroy(__func__, given, &device::events); }

hipError_t hipEventRecord(hipEvent_t recorded, hipStream_t given) {
    return stream_call(__func__, given, [&](device& owner, stream& queue, lock_type&) {
        if (recorded == nullptr || recorded->owner != &owner) return hipErrorInvalidHandle;
        recorded->mark = owner.enqueue(queue, nullptr);
        return hipSuccess;
    });
}

hipError_t hipEventQuery(hipEvent_t given) {
    const hipError_t code =
        host_call(__func__, [&](device&, lock_type&) { return progress_of(given->mark); });
    // A host that polls shares its cores with the device.
    if (code == hipErrorNotReady) std::this_thread::yield();
    return code;
}

hipError_t hipEventSynchronize(hipEvent_t given) {
    return host_call(__func__,
                     [&](device&, lock_type& lock) { return given->owner->wait_for(given->mark, lock); });
}

hipError_t hipEventElapsedTime(float* milliseconds, hipEvent_t start, hipEvent_t stop) {
    return host_call(__func__, [&](device&, lock_type&) {
        if (start->mark == nullptr || stop->mark == nullptr) return hipErrorInvalidHandle;
        if (!start->mark->is_done || !stop->mark->is_done) return hipErrorNotReady;
        *milliseconds =
            std::chrono::duration<float, std::milli>(stop->mark->done_at - start->mark->done_at).count();
        return hipSuccess;
    });
}
