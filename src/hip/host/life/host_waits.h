// These counts say what the host's own threads wait for. They tell a stall from a server that is only idle.
#pragma once

#include <atomic>

namespace hipthreads::detail {

struct host_waits {
    using count = std::atomic<int>;

    class counted {
    public:
        explicit counted(count& total, int change = 1) noexcept : total_(total), change_(change) {
            total_.fetch_add(change_, std::memory_order_relaxed);
        }
        counted(const counted&) = delete;
        counted& operator=(const counted&) = delete;
        ~counted() { total_.fetch_sub(change_, std::memory_order_relaxed); }

    private:
        count& total_;
        int change_;
    };

    /// While this lives, the calling host thread waits for threads to end, with no deadline.
    class joining {
    public:
        explicit joining(host_waits& waits) noexcept
            : joins_(waits.joins), feeds_(feeders, is_feeder ? -1 : 0) {}

    private:
        counted joins_;
        counted feeds_;
    };

    /// From now on the calling host thread is one that may wake a server.
    static void note_use_of_channel() {
        struct feeder : counted {
            feeder() : counted(feeders) { is_feeder = true; }
            feeder(const feeder&) = delete;
            feeder& operator=(const feeder&) = delete;
            ~feeder() { is_feeder = false; }
        };
        thread_local const feeder own;
    }

    /// If this is true, a thread that waits for the host is likely to wait for ever.
    bool is_host_stuck() const noexcept {
        return joins.load(std::memory_order_relaxed) != 0 && feeders.load(std::memory_order_relaxed) == 0;
    }

    count joins{0};
    count frees{0};  ///< This many frees wait for the scheduler to leave.

    /// It counts the live host threads that have used a channel, and are in no join.
    static inline count feeders{0};
    static inline thread_local bool is_feeder = false;
};

}  // namespace hipthreads::detail
