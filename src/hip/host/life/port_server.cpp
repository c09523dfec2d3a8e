#include "port_server.h"

#include <cstring>

namespace hipthreads::detail {

void port_server::serve_if_asked() {
    if (__atomic_load_n(&resources_.box().port.asked, __ATOMIC_RELAXED) !=
        answered_.load(std::memory_order_relaxed))
        serve();
}

bool port_server::serve() {
    const std::unique_lock<std::mutex> lock(mutex_, std::try_to_lock);
    if (!lock || !dispatcher_.is_up()) return false;
    port_words& port = resources_.box().port;
    const bool is_asked =
        __atomic_load_n(&port.asked, __ATOMIC_ACQUIRE) != answered_.load(std::memory_order_relaxed);
    if (is_asked) read(port.request);
    host_answer answer = own_part();
    if (is_asked && port.request.leave.what != leave_request::none) {
        const leave_request leave = port.request.leave;
        word_of_paused_.store(
            reinterpret_cast<const void*>(u64{leave.word_of_host[1]} << 32 | leave.word_of_host[0]),
            std::memory_order_relaxed);
        if (dispatcher_.try_to_dismiss(leave, answer, [this](const host_answer& last) { send(last); }))
            return false;
    }
    dispatcher_.fill_in(answer);
    if (is_asked) {
        send(answer);
    } else if (!has_called_ && is_news(answer)) {
        has_called_ = true;
        __atomic_store_n(&port.calls, port.calls + 1, __ATOMIC_RELAXED);
    }
    return wanted_slabs_ > given_.storage.answered;
}

bool port_server::is_news(host_answer answer) const {
    // These only keep the scheduler from asking to leave. It learns of them soon enough when it is refused.
    // At exit it may keep closing the pool and never get as far as asking.
    answer.stream_joins = given_.stream_joins;
    if (answer.is_ending == 0) answer.is_held &= given_.is_held;
    return std::memcmp(&answer, &given_, sizeof answer) != 0;
}

void port_server::read(const device_request& request) {
    calls_.order(request);
    wanted_slabs_ = request.slabs;
    concurrency_.store(request.concurrency, std::memory_order_relaxed);
    if (std::exchange(done_listing_, request.listing) != request.listing)
        listing_ = std::make_shared<const thread_listing>(resources_.box().listing);
    if (std::exchange(questions_, request.questions) != request.questions) answer_questions();
}

void port_server::answer_questions() {
    mailbox& box = resources_.box();
    for (u32 index = 0; index < word_owner::table_size; ++index) {
        const u64 question = __atomic_load_n(&box.word_questions[index], __ATOMIC_RELAXED);
        if (question == (box.word_answers[index] & ~word_owner::is_host)) continue;
        const bool is_host = backend::is_host_memory(word_owner::address_in(question));
        __atomic_store_n(&box.word_answers[index], question | (is_host ? word_owner::is_host : 0),
                         __ATOMIC_RELAXED);
    }
}

host_answer port_server::own_part() {
    host_answer answer{};
    answer.storage = resources_.storage().grant();
    answer.wants_count = wants_count_.load(std::memory_order_relaxed) ? 1 : 0;
    // The mailbox has room for one listing, so the next is not asked for until this one has been copied.
    answer.listing = wanted_listing_ != done_listing_ ? done_listing_ + 1 : done_listing_;
    answer.dismissed_launch = given_.dismissed_launch;
    return answer;
}

void port_server::send(const host_answer& answer) {
    port_words& port = resources_.box().port;
    port.answer = given_ = answer;
    has_called_ = false;
    __atomic_store_n(&port.answered, answered_.fetch_add(1, std::memory_order_relaxed) + 1, __ATOMIC_RELEASE);
}

u32 port_server::concurrency() {
    wants_count_.store(true, std::memory_order_relaxed);
    return concurrency_.load(std::memory_order_relaxed);
}

u32 port_server::ask_for_listing() {
    const std::lock_guard<std::mutex> lock(mutex_);
    return wanted_listing_ = given_.listing + 1;
}

std::shared_ptr<const thread_listing> port_server::listing_since(u32 number) {
    const std::lock_guard<std::mutex> lock(mutex_);
    return done_listing_ >= number ? listing_ : nullptr;
}

}  // namespace hipthreads::detail
