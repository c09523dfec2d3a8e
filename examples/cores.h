// What the examples' rivals on the host's cores are made of.
#pragma once

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>
#include <vector>

inline const unsigned cores = std::max(std::thread::hardware_concurrency(), 1U);

template <class Work> void on_all_cores(Work work) {
    std::vector<std::thread> threads(cores);
    for (unsigned core = 0; core < cores; ++core) threads[core] = std::thread(work, core);
    for (std::thread& thread : threads) thread.join();
}

/// Calls `visit(item, more, core)` for the first item, and for each that it pushes on the back of `more`.
/// Each core works depth first, and gives the older half of its items to one that has none.
template <class Item, class Visit> void search_on_cores(Item first, Visit visit) {
    std::mutex mutex;
    std::condition_variable changed;
    std::vector<std::deque<Item>> gifts{{first}};
    unsigned idle = 0;
    std::atomic<bool> is_wanted{false};
    on_all_cores([&](unsigned core) {
        for (std::deque<Item> own;;) {
            if (own.empty()) {
                std::unique_lock lock(mutex);
                is_wanted = ++idle > gifts.size();
                if (idle == cores) changed.notify_all();
                changed.wait(lock, [&] { return !gifts.empty() || idle == cores; });
                if (gifts.empty()) return;
                own = std::move(gifts.back());
                gifts.pop_back();
                --idle;
            } else if (own.size() > 1 && is_wanted.load(std::memory_order_relaxed)) {
                const auto middle = own.begin() + static_cast<std::ptrdiff_t>(own.size() / 2);
                const std::lock_guard lock(mutex);
                gifts.emplace_back(own.begin(), middle);
                own.erase(own.begin(), middle);
                is_wanted = idle > gifts.size();
                changed.notify_one();
            }
            const Item item = own.back();
            own.pop_back();
            visit(item, own, core);
        }
    });
}

/// A sum to which each core adds in a cache line of its own.
class sum_over_cores {
public:
    void add(unsigned core, unsigned long long amount) { parts_[core].value += amount; }

    unsigned long long total() const {
        unsigned long long sum = 0;
        for (const part& each : parts_) sum += each.value;
        return sum;
    }

private:
    struct alignas(128) part {
        unsigned long long value = 0;
    };

    std::vector<part> parts_{cores};
};
