#include "trace_buffer.h"

#include <hip/__host/settings.h>

#include <algorithm>
#include <cstdio>
#include <cstring>
#include <mutex>
#include <vector>

#include "../life/forks.h"
#include "../life/other_modules.h"
#include "../memory/zeroed_memory.h"
#include "trace_file.h"
#include "trace_timeline.h"

namespace hipthreads::detail {
namespace {

// Nothing is destroyed, as static destructors may spawn. The list is made with the first buffer, as a library
// that has none may be closed.
std::mutex trace_mutex;
std::vector<trace_buffer*>* trace_buffers = nullptr;

u64 trace_capacity() {
    u64 capacity = 1;
    while (capacity < settings::get().trace_events) capacity *= 2;
    return capacity;
}

/// Copies memory that the device may be writing.
template <class T> T snapshot_of(const u64* source) {
    u64 words[sizeof(T) / sizeof(u64)];
    for (u64& word : words) word = __atomic_load_n(source++, __ATOMIC_RELAXED);
    T copy;
    std::memcpy(&copy, words, sizeof copy);
    return copy;
}

}  // namespace

std::unique_ptr<trace_buffer> trace_buffer::make_if_wanted() {
    return settings::get().is_traced() ? std::make_unique<trace_buffer>() : nullptr;
}

trace_buffer::trace_buffer()
    : capacity_(trace_capacity()),
      head_(zeroed_lasting<trace_head>(1)),
      texts_(zeroed_lasting<trace_text>(trace_text::most)),
      events_(zeroed_lasting<u64>(capacity_ * trace_event::words)) {
    HIPTHREADS_CHECK(hipGetDevice(&device_));
}

trace_buffer::~trace_buffer() {
    const std::lock_guard<std::mutex> lock(trace_mutex);
    write();
    if (trace_buffers == nullptr) return;
    trace_buffers->erase(std::remove(trace_buffers->begin(), trace_buffers->end(), this),
                         trace_buffers->end());
}

trace_setup trace_buffer::for_device() const {
    return {head_.data(), events_.data(), capacity_, texts_.data()};
}

void trace_buffer::begin() {
    to_host_time_ = steady_nanoseconds() - head_.data()->first_time;
    if (backend::traits.reset_frees_lasting_memory) memory_ = reset_witness(head_.data());
    const std::lock_guard<std::mutex> lock(trace_mutex);
    if (trace_buffers == nullptr) trace_buffers = new std::vector<trace_buffer*>;
    trace_buffers->push_back(this);
}

void trace_buffer::write_all() noexcept {
    if (host::is_forked_child()) return;
    const std::lock_guard<std::mutex> lock(trace_mutex);
    if (trace_buffers == nullptr) return;
    for (trace_buffer* each : *trace_buffers) each->write();
}

void trace_buffer::write_before_death() noexcept {
    if (host::is_forked_child()) return;
    for (const module_calls* module : modules_with_threads()) module->write_trace();
}

void trace_buffer::answer_requests() noexcept {
    std::unique_lock<std::mutex> lock(trace_mutex);
    const auto is_asking = [](const trace_buffer* each) {
        const handshake& request = each->head_.data()->before_trap;
        // No test sees this acquire, since the events are read by the host's atomics, which are never stale.
        return each->is_readable() && __atomic_load_n(&request.asked, __ATOMIC_ACQUIRE) != request.answered;
    };
    if (trace_buffers == nullptr || std::none_of(trace_buffers->begin(), trace_buffers->end(), is_asking))
        return;
    lock.unlock();
    write_before_death();
    lock.lock();
    for (trace_buffer* each : *trace_buffers) {
        if (is_asking(each)) __atomic_store_n(&each->head_.data()->before_trap.answered, 1, __ATOMIC_RELAXED);
    }
}

void trace_buffer::write() noexcept try {
    if (!is_readable()) return;
    recorded_trace recorded{device_, to_host_time_, steady_nanoseconds(), 0, {}, {}};
    for (u64 slot = 0; slot < capacity_; ++slot) {
        const auto event = snapshot_of<trace_event>(events_.data() + slot * trace_event::words);
        if (event.check == event.checksum() && event.number >= written_) recorded.events.push_back(event);
    }
    if (recorded.events.empty()) return;
    std::sort(recorded.events.begin(), recorded.events.end(),
              [](const trace_event& a, const trace_event& b) { return a.number < b.number; });
    const u64 first = std::exchange(written_, recorded.events.back().number + 1);
    recorded.dropped = written_ - first - recorded.events.size();
    for (u32 index = 0; index < trace_text::most; ++index) {
        const auto text = snapshot_of<trace_text>(texts_.data()[index].words);
        recorded.texts.emplace_back(reinterpret_cast<const char*>(text.words));
    }
    trace_file::section section;
    write_timeline(recorded, section);
    section.finish();
} catch (const std::exception& failure) {
    std::fprintf(stderr, "%s\n", failure.what());
}

}  // namespace hipthreads::detail
