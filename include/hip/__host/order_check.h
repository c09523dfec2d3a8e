// The host's side of check::lock_order.
#pragma once

#include <hip/__host/guards.h>
#include <hip/__host/lock_cycles.h>
#include <hip/__host/plain_stream.h>

#if HIPTHREADS_SHARES_GLOBALS

namespace hipthreads::detail {

template <class T> std::vector<T> read_all(const T* on_device, std::size_t count) {
    std::vector<T> copies(count);
    if (count != 0)
        HIPTHREADS_CHECK(hipMemcpy(copies.data(), on_device, count * sizeof(T), hipMemcpyDeviceToHost));
    return copies;
}

/// Has the locks of the current device keep a log, for its lifetime.
class order_check {
public:
    order_check() {
        HIPTHREADS_CHECK(hipGetDevice(&device_));
        HIPTHREADS_CHECK(hipMemcpyFromSymbol(&outer_, HIP_SYMBOL(newest_order_log), sizeof(void*)));
        HIPTHREADS_CHECK(hipMemset(log_.data(), 0, offsetof(order_log, pairs)));
        HIPTHREADS_CHECK(hipMemcpy(static_cast<void*>(&log_.data()->outer), static_cast<const void*>(&outer_),
                                   sizeof(void*), hipMemcpyHostToDevice));
        HIPTHREADS_CHECK(make_newest(log_.data()));
    }

    order_check(const order_check&) = delete;
    order_check& operator=(const order_check&) = delete;

    ~order_check() {
        const on_device scope(device_);
        hipError_t code = make_newest(outer_);
        for (u32 users = 1; code == hipSuccess && users != 0;)
            code = hipMemcpyFromSymbol(&users, HIP_SYMBOL(order_log_users), sizeof users);
        check_release(code, "ending check::lock_order");
    }

    std::vector<lock_pair> pairs() const {
        u32 count = 0;
        HIPTHREADS_CHECK(
            hipMemcpy(&count, &log_.data()->found.pair_count, sizeof count, hipMemcpyDeviceToHost));
        return read_all(log_.data()->pairs, (std::min)(count, order_log::most_pairs));
    }

    void clear() { HIPTHREADS_CHECK(hipMemset(&log_.data()->found, 0, sizeof(order_log::findings))); }

    static std::string describe(const lock_graph::cycle& members) {
        std::ostringstream out = plain_stream();
        out << "these orders of locking could deadlock; lock in one order, or with hip::scoped_lock:";
        for (const lock_pair* pair : members) {
            char origin[report_origin::longest_text];
            text_writer text(origin);
            pair->origin.write(text);
            out << "\n    " << origin << " locked " << pair->first.mutex << " at " << pair->first.file << ':'
                << pair->first.line << " and then " << pair->second.mutex << " at " << pair->second.file
                << ':' << pair->second.line;
        }
        return out.str();
    }

private:
    static hipError_t make_newest(order_log* log) noexcept {
        const u32 has_log = log != nullptr ? 1 : 0;
        hipError_t code = hipMemcpyToSymbol(HIP_SYMBOL(newest_order_log), &log, sizeof(void*));
        if (code == hipSuccess) code = hipMemcpyToSymbol(HIP_SYMBOL(has_order_log), &has_log, sizeof has_log);
        return code != hipSuccess ? code : hipStreamSynchronize(nullptr);
    }

    device_buffer<order_log> log_{1};
    order_log* outer_ = nullptr;
    int device_ = 0;
};

}  // namespace hipthreads::detail

#endif
