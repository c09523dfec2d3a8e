// Edges that follow from the addresses which tasks read and write.
//
// Users get these names from <hip/task_graph>.
#pragma once

#include <hip/__platform/platform.h>

#include <array>
#include <unordered_map>
#include <vector>

namespace hipthreads {
namespace detail {

template <bool AreWritten, std::size_t Count> struct address_list {
    std::array<const volatile void*, Count> addresses;
};

/// So that the next `count` elements are added with no exception, and the vector still grows by doubling.
template <class T> void make_room(std::vector<T>& all, std::size_t count) {
    if (all.capacity() - all.size() < count) all.reserve(2 * all.size() + count);
}

/// The history keeps, for each address, its last writer and the tasks that have read it since.
class access_history {
public:
    /// Appends the tasks that one with these accesses must follow. The next call of `add` then cannot throw.
    template <std::size_t Reads, std::size_t Writes>
    void find_edges(const address_list<false, Reads>& read, const address_list<true, Writes>& written,
                    std::vector<u32>& before) {
        make_room(readers_, Reads);
        for (const volatile void* address : read.addresses) {
            if (const use& last = uses_[address]; last.writer != no_writer) before.push_back(last.writer);
        }
        for (const volatile void* address : written.addresses) {
            const use& last = uses_[address];
            // The readers follow the writer already.
            if (last.newest_reader == 0 && last.writer != no_writer) before.push_back(last.writer);
            for (std::size_t link = last.newest_reader; link != 0; link = readers_[link - 1].previous)
                before.push_back(readers_[link - 1].task);
        }
    }

    template <std::size_t Reads, std::size_t Writes>
    void add(u32 task, const address_list<false, Reads>& read, const address_list<true, Writes>& written) {
        for (const volatile void* address : read.addresses) {
            std::size_t& newest = uses_[address].newest_reader;
            readers_.push_back({task, newest});
            newest = readers_.size();
        }
        for (const volatile void* address : written.addresses) uses_[address] = {task, 0};
    }

private:
    static constexpr u32 no_writer = ~u32{0};

    struct use {
        u32 writer = no_writer;
        std::size_t newest_reader = 0;  ///< A link is one more than an index in `readers_`, or 0.
    };

    struct reader {
        u32 task;
        std::size_t previous;
    };

    std::unordered_map<const volatile void*, use> uses_;
    std::vector<reader> readers_;
};

}  // namespace detail

/// Lists what a task reads, for task_graph::add(). Only the host may call it. The pointers are compared, and
/// never followed.
template <class... T> [[nodiscard]] detail::address_list<false, sizeof...(T)> reads(T*... pointers) {
    return {{pointers...}};
}

/// Lists what a task writes, for task_graph::add(). Only the host may call it. The pointers are compared, and
/// never followed.
template <class... T> [[nodiscard]] detail::address_list<true, sizeof...(T)> writes(T*... pointers) {
    return {{pointers...}};
}

}  // namespace hipthreads
