// HIP's calls for memory.
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>

#include "host_call.h"
#include "sanitizer_calls.h"

using namespace hipthreads::cpu;

namespace {

std::atomic<std::size_t> memory_size{0};

/// With no limit, a device claims a quarter of the machine's memory.
std::size_t quarter_of(int pages) { return static_cast<std::size_t>(sysconf(pages) / 4 * getpagesize()); }

/// Returns the bytes that are left. The devices must have a memory limit.
std::size_t free_memory(const device& owner) {
    std::size_t left = memory_size;
    for (const auto& [start, each] : owner.allocations)
        left -= each.is_pinned ? 0 : std::min(left, each.size);
    return left;
}

hipError_t allocate(const char* call, void** memory, std::size_t size, hipStream_t stream = nullptr,
                    bool is_pinned = false) {
    return stream_call(call, stream, [&](device& owner, hipthreads::cpu::stream&, device::lock_type& lock) {
        static std::uint64_t allocations = 0;
        // As on a GPU, pinned memory has pages of its own.
        const std::size_t alignment = is_pinned ? 4096 : 256;
        *memory = nullptr;
        if (size == 0) return hipSuccess;
        if (!is_pinned && has_memory_limit() && size > free_memory(owner)) {
            owner.wait_for_all(lock);
            return hipErrorOutOfMemory;
        }
        if (posix_memalign(memory, alignment, is_pinned ? std::max(size, alignment) : size) != 0)
            return hipErrorOutOfMemory;
        owner.allocations[*memory] = {++allocations, size, is_pinned};
        return hipSuccess;
    });
}

device* owner_of(const void* memory) {
    for (int index = 0; index < device::count; ++index) {
        if (device::at(index).allocations.count(memory) != 0) return &device::at(index);
    }
    return nullptr;
}

void release(device& owner, void* memory) {
    if (owner.allocations.erase(memory) != 0) std::free(memory);
}

/// It waits, as HIP does for pageable memory, unless `is_async`.
hipError_t in_stream(const char* call, hipStream_t stream, bool is_async,
                     const std::function<void()>& action) {
    return stream_call(call, stream,
                       [&](device& owner, hipthreads::cpu::stream& queue, device::lock_type& lock) {
                           const operation_pointer added = owner.enqueue(queue, action);
                           return is_async ? hipSuccess : owner.wait_for(added, lock);
                       });
}

bool is_allocated(const void* memory) {
    const device::lock_type lock(device::mutex());
    return owner_of(memory) != nullptr;
}

std::function<void()> copier(void* to, const void* from, std::size_t size) {
    return [=] {
        if (size != 0) std::memmove(to, from, size);
    };
}

std::function<void()> filler(void* to, int byte, std::size_t size) {
    return [=] {
        if (size != 0) std::memset(to, byte, size);
    };
}

}  // namespace

void hipthreads::cpu::set_memory_size(std::size_t bytes) { memory_size = bytes; }
bool hipthreads::cpu::has_memory_limit() { return memory_size != 0; }

std::size_t hipthreads::cpu::total_memory() {
    return has_memory_limit() ? memory_size.load() : quarter_of(_SC_PHYS_PAGES);
}

hipError_t hipMemGetInfo(std::size_t* free, std::size_t* total) {
    return host_call(__func__, [&](device& current, device::lock_type&) {
        if (free == nullptr || total == nullptr) return hipErrorInvalidValue;
        *free = has_memory_limit() ? free_memory(current) : quarter_of(_SC_AVPHYS_PAGES);
        *total = total_memory();
        return hipSuccess;
    });
}

hipError_t hipthreads::cpu::get_allocation_number(const void* memory, std::uint64_t* number) noexcept {
    const device::lock_type lock(device::mutex());
    if (const hipError_t code = device::status_of_all(); code != hipSuccess) return code;
    device* const owner = owner_of(memory);
    if (owner == nullptr) return hipErrorInvalidValue;
    *number = owner->allocations[memory].number;
    return hipSuccess;
}

std::optional<int> hipthreads::cpu::device_of(const void* memory) noexcept {
    const device::lock_type lock(device::mutex());
    const device* const owner = owner_of(memory);
    return owner != nullptr ? std::optional(static_cast<int>(owner - &device::at(0))) : std::nullopt;
}

std::optional<allocation> hipthreads::cpu::allocation_around(const void* address) {
    const unseen_section unseen;
    const device::lock_type lock(device::mutex());
    for (int index = 0; index < device::count; ++index) {
        const auto& all = device::at(index).allocations;
        const auto after = all.upper_bound(address);
        if (after == all.begin()) continue;
        const auto& [start, each] = *std::prev(after);
        if (reinterpret_cast<std::uintptr_t>(address) - reinterpret_cast<std::uintptr_t>(start) < each.size)
            return each;
    }
    return std::nullopt;
}

bool hipthreads::cpu::is_pinned(const void* address) noexcept {
    const std::optional<allocation> around = allocation_around(address);
    return around && around->is_pinned;
}

hipError_t hipMalloc(void** memory, std::size_t size) { return allocate(__func__, memory, size); }
hipError_t hipMallocAsync(void** memory, std::size_t size, hipStream_t stream) {
    return allocate(__func__, memory, size, stream);
}
hipError_t hipHostMalloc(void** memory, std::size_t size, unsigned /*flags*/) {
    return allocate(__func__, memory, size, nullptr, true);
}

hipError_t hipthreads::cpu::wait_and_free(const char* call, void* memory) {
    return host_call(call, [&](device&, device::lock_type& lock) {
        device* const owner = owner_of(memory);
        if (owner == nullptr) return memory == nullptr ? hipSuccess : hipErrorInvalidValue;
        const hipError_t code = owner->wait_for_all(lock);
        if (code == hipSuccess) release(*owner, memory);
        return code;
    });
}

hipError_t hipFreeAsync(void* memory, hipStream_t stream) {
    return stream_call(__func__, stream,
                       [&](device& current, hipthreads::cpu::stream& queue, device::lock_type&) {
                           device* const owner = owner_of(memory);
                           if (owner == nullptr) return memory == nullptr ? hipSuccess : hipErrorInvalidValue;
                           current.enqueue(queue, [owner, memory] { release(*owner, memory); });
                           return hipSuccess;
                       });
}

hipError_t hipMemcpy(void* to, const void* from, std::size_t size, hipMemcpyKind /*kind*/) {
    return in_stream(__func__, nullptr, false, copier(to, from, size));
}

hipError_t hipMemcpyAsync(void* to, const void* from, std::size_t size, hipMemcpyKind kind,
                          hipStream_t stream) {
    const bool is_async =
        (is_allocated(to) && is_allocated(from)) || (kind == hipMemcpyHostToDevice && is_pinned(from));
    return in_stream(__func__, stream, is_async, copier(to, from, size));
}

hipError_t hipMemset(void* to, int byte, std::size_t size) {
    return in_stream(__func__, nullptr, false, filler(to, byte, size));
}

hipError_t hipMemsetAsync(void* to, int byte, std::size_t size, hipStream_t stream) {
    return in_stream(__func__, stream, true, filler(to, byte, size));
}
