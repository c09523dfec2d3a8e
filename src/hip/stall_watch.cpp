#include "stall_watch.h"

#include <algorithm>
#include <cstring>
#include <map>
#include <set>
#include <sstream>
#include <tuple>
#include <vector>

#include "settings.h"

namespace hipthreads::detail {
namespace {

constexpr std::size_t most_lines = 16;

template <class T> T read(const T& word) { return __atomic_load_n(&word, __ATOMIC_ACQUIRE); }

std::string file_of(const wait_notice& notice) {
    char text[sizeof notice.file + 1] = {};
    for (std::size_t index = 0; index < std::size(notice.file); ++index) {
        const u32 word = read(notice.file[index]);
        std::memcpy(text + index * sizeof word, &word, sizeof word);
    }
    return text;
}

struct wording {
    const char* waits_for;
    const char* hint;
};

wording wording_of(wait_kind kind) {
    switch (kind) {
        case wait_kind::mutex: return {"for a mutex", ""};
        case wait_kind::readers: return {"for the readers of a shared mutex", ""};
        case wait_kind::condition_variable:
            return {"on a condition variable", "was a notify lost? Wait with a predicate"};
        case wait_kind::latch: return {"at a latch", "does it expect more arrivals than can come?"};
        case wait_kind::barrier:
            return {"at a barrier", "all its members must run at once: hardware_concurrency() at most"};
        case wait_kind::semaphore: return {"for a semaphore", ""};
        case wait_kind::future: return {"for a future", ""};
        case wait_kind::stop_callback: return {"for a stop callback to return", ""};
        case wait_kind::join: return {"to join a thread", ""};
        case wait_kind::join_without_stack:
            return {"to join a thread", "no stack is left to run it in place; raise HIPTHREADS_STACK_SIZE"};
        case wait_kind::sleep: break;
    }
    return {"", ""};
}

struct group {
    wait_kind kind;
    std::string place;
    u64 threads = 0;
    std::set<u64> objects;
};

std::string threads(u64 count) { return std::to_string(count) + (count == 1 ? " thread" : " threads"); }

void print(std::ostream& out, const group& waiters) {
    const wording words = wording_of(waiters.kind);
    out << "\n  " << threads(waiters.threads) << (waiters.threads == 1 ? " waits " : " wait ")
        << words.waits_for;
    if (waiters.objects.size() == 1) {
        out << " (0x" << std::hex << *waiters.objects.begin() << std::dec << ')';
    } else {
        out << " (" << waiters.objects.size() << " different ones)";
    }
    out << " at " << waiters.place;
    if (*words.hint != '\0') out << "\n    " << words.hint;
}

}  // namespace

bool stall_watch::finds_new_stall() {
    const double threshold_ms = settings::get().stall_seconds * 1000;
    u32 long_waiters = 0;
    u32 busy = 0;
    for (u32 worker = 0; worker < workers_; ++worker) {
        if (read(notices_[worker].waited_ms) < threshold_ms) continue;
        ++long_waiters;
        busy = std::max(busy, read(notices_[worker].busy_workers));
    }
    const bool was_stalled = is_stalled_;
    is_stalled_ = long_waiters != 0 && long_waiters >= busy;
    return is_stalled_ && !was_stalled;
}

std::string stall_watch::describe(u64 queued_threads) const {
    std::map<std::tuple<std::string, u32, u32>, group> by_line;
    u64 running = 0;
    u64 beneath = 0;
    for (u32 worker = 0; worker < workers_; ++worker) {
        const wait_notice& notice = notices_[worker];
        if (read(notice.waited_ms) == 0) continue;
        const std::string file = file_of(notice);
        group& waiters = by_line[{file, read(notice.line), read(notice.kind)}];
        waiters.kind = static_cast<wait_kind>(read(notice.kind));
        waiters.place = file + ':' + std::to_string(read(notice.line));
        ++waiters.threads;
        waiters.objects.insert(read(notice.object));
        ++running;
        beneath += read(notice.threads_beneath);
    }
    std::vector<const group*> groups;
    groups.reserve(by_line.size());
    for (const auto& line : by_line) groups.push_back(&line.second);
    std::sort(groups.begin(), groups.end(), [](const group* a, const group* b) {
        return std::tie(b->threads, a->place) < std::tie(a->threads, b->place);
    });

    std::ostringstream out;
    out << "every running thread has been waiting for " << settings::get().stall_seconds << " s ("
        << threads(running) << " on " << workers_ << (workers_ == 1 ? " worker; " : " workers; ")
        << queued_threads << " queued)";
    for (std::size_t index = 0; index < std::min(groups.size(), most_lines); ++index)
        print(out, *groups[index]);
    if (groups.size() > most_lines)
        out << "\n  and threads at " << groups.size() - most_lines << " more lines";
    if (beneath != 0)
        out << "\n  " << threads(beneath) << " gave way to these, and cannot go on until they end";
    return out.str();
}

}  // namespace hipthreads::detail
