#include "trace_timeline.h"

#include <hip/__base/clock.h>
#include <hip/__host/settings.h>
#include <hip/__wait/wording.h>

#include <algorithm>
#include <map>
#include <set>
#include <tuple>
#include <unordered_map>

namespace hipthreads::detail {
namespace {

/// The format counts in microseconds.
std::string microseconds_text(u64 nanoseconds) {
    return std::to_string(nanoseconds / 1000) + '.' + std::to_string(1000 + nanoseconds % 1000).substr(1);
}

/// Makes each JSON string of a trace only once.
class trace_phrases {
public:
    explicit trace_phrases(const std::vector<std::string>& texts) : texts_(texts) {}

    /// Returns the thread's name, or else where it was made.
    const std::string& title(const trace_event& begun, u32 name) {
        return name != 0 ? once({0, name, 0}, [&] { return texts_[name]; })
                         : once({1, begun.file, begun.line}, [&] { return short_place(begun); });
    }

    const std::string& place(const trace_event& event) {
        return once({2, event.file, event.line}, [&] { return full_place(event); });
    }

    const std::string& wait(const trace_event& event) {
        return once({3 + event.wait, event.file, event.line}, [&] {
            const auto kind = static_cast<wait_kind>(event.wait);
            if (kind == wait_kind::yield) return std::string("yields");
            const std::string verb =
                kind == wait_kind::sleep ? "sleeps" : std::string("waits ") + wording_of(kind).waits_for;
            return verb + " at " + short_place(event);
        });
    }

private:
    using key = std::tuple<u32, u32, u32>;

    template <class Make> const std::string& once(key which, Make make) {
        std::string& known = known_[which];
        if (known.empty()) known = trace_file::quoted(make());
        return known;
    }

    std::string full_place(const trace_event& event) const {
        return texts_[event.file] + ':' + std::to_string(event.line);
    }
    std::string short_place(const trace_event& event) const {
        const std::string whole = full_place(event);
        return whole.substr(whole.rfind('/') + 1);
    }

    const std::vector<std::string>& texts_;
    std::map<key, std::string> known_;
};

class timeline_writer {
public:
    timeline_writer(const recorded_trace& recorded, trace_file::section& out)
        : recorded_(recorded), out_(out), phrases_(recorded.texts), process_(out.position() / 64 + 1) {}

    void write() {
        write_title();
        for (const trace_event& event : recorded_.events) follow(event);
        end_ = std::max(end_, recorded_.end);
        for (const auto& [id, thread] : threads_) {
            if (thread.parked != nullptr) add_wait(*thread.parked, end_, true);
        }
        for (run& each : runs_) each.end = std::min(each.end, end_);
        for (const run& each : runs_) write_run(each);
        for (const run& each : runs_) write_arrow(each);
        write_track_names();
    }

private:
    struct run {
        const trace_event* begun;
        const trace_event* stopped;  ///< It is null if the thread still ran.
        u64 start;
        u64 end;
        u64 end_of_waits;
        u32 name;
    };

    struct thread_history {
        std::vector<std::size_t> runs;
        const trace_event* parked = nullptr;
    };

    u64 on_host(u64 device_time) const { return device_time + recorded_.to_host_time; }

    /// Returns the run of the event's thread that is under way, or null if its beginning was dropped.
    run* current_run(const trace_event& event) {
        const std::vector<std::size_t>& own = on_worker_[event.worker];
        run* const last = own.empty() ? nullptr : &runs_[own.back()];
        return last != nullptr && last->stopped == nullptr && last->begun->thread == event.thread ? last
                                                                                                  : nullptr;
    }

    void follow(const trace_event& event) {
        const u64 time = on_host(event.time);
        end_ = std::max(end_, time);
        run* const current = current_run(event);
        switch (event.what) {
            case trace_event::started:
            case trace_event::woken:
            case trace_event::resumed: return begin_run(event, time);
            case trace_event::named:
                if (current != nullptr) current->name = event.name;
                return;
            case trace_event::waited: return add_wait(event, time, false);
            case trace_event::left:
                if (static_cast<wait_kind>(event.wait) != wait_kind::yield)
                    threads_[event.thread].parked = &event;
                break;
            case trace_event::ended: threads_.erase(event.thread); break;
        }
        if (current == nullptr) return;
        current->stopped = &event;
        current->end = std::max(time, current->start + 1);
    }

    void begin_run(const trace_event& event, u64 time) {
        std::vector<std::size_t>& own = on_worker_[event.worker];
        if (!own.empty()) {
            // The clock may not have moved, and the slices of a track must not overlap.
            run& last = runs_[own.back()];
            if (last.stopped == nullptr) last.end = std::max(time, last.start + 1);
            time = std::max(time, last.end);
        }
        // The run needs a length even if its start is the last event, and seems later than the host's now.
        end_ = std::max(end_, time + 1);
        own.push_back(runs_.size());
        thread_history& thread = threads_[event.thread];
        thread.runs.push_back(runs_.size());
        thread.parked = nullptr;
        runs_.push_back({&event, nullptr, time, no_time, time, event.name});
    }

    /// The whole wait goes on a track for its line. The parts for which it kept a worker also go under the
    /// thread's runs.
    void add_wait(const trace_event& event, u64 end, bool is_unfinished) {
        const u64 start = std::min(on_host(event.other), end);
        const std::string name = R"("name":)" + phrases_.wait(event);
        const std::string shared =
            name + R"(,"cat":"wait","id":)" + new_id() + R"(,"pid":)" + std::to_string(process_);
        out_.add(R"("ph":"b",)" + shared + R"(,"ts":)" + microseconds_text(start) + R"(,"args":{"thread":")" +
                 std::to_string(event.thread) + R"(","at":)" + phrases_.place(event) +
                 (is_unfinished ? R"(,"unfinished":true})" : "}"));
        out_.add(R"("ph":"e",)" + shared + R"(,"ts":)" + microseconds_text(end));

        const std::vector<std::size_t>& own = threads_[event.thread].runs;
        for (auto index = own.rbegin(); index != own.rend() && runs_[*index].end > start; ++index) {
            run& each = runs_[*index];
            // The slice lies strictly inside the run, so that a viewer cannot take it for the outer one.
            const u64 from = std::max(start, each.end_of_waits + 1);
            const u64 to = std::min(end, each.end);
            if (from >= to) continue;
            write_slice(each.begun->worker, from, to, name + R"(,"cat":"spin")");
            each.end_of_waits = to;
        }
    }

    void write_run(const run& each) {
        std::string arguments = R"("thread":")" + std::to_string(each.begun->thread) + R"(","made at":)" +
                                phrases_.place(*each.begun) + R"(,"then":)";
        if (each.stopped == nullptr) {
            arguments += R"("still runs")";
        } else {
            arguments +=
                each.stopped->what == trace_event::ended ? R"("ends")" : phrases_.wait(*each.stopped);
        }
        write_slice(each.begun->worker, each.start, each.end,
                    R"("name":)" + phrases_.title(*each.begun, each.name) + R"(,"cat":"run","args":{)" +
                        arguments + '}');
    }

    /// A viewer ties each end of an arrow to the slice around it.
    void write_arrow(const run& target) {
        const trace_event& event = *target.begun;
        if (event.what == trace_event::resumed) return;
        const u32 track = trace_stamp::track_of(event.other);
        u64 time = track == trace_stamp::of_host ? trace_stamp::time_of(event.other, target.start)
                                                 : on_host(trace_stamp::time_of(event.other, event.time));
        time = std::min(time, target.start - 1);  // The two clocks drift.
        const std::string name =
            event.what == trace_event::started ? R"("name":"spawn")" : R"("name":"wake")";
        if (track == trace_stamp::of_host || track == trace_stamp::of_kernels) {
            write_slice(track, time, time + 1, name + R"(,"cat":"call")");
        } else if (!find_run_at(track, time)) {
            return;
        }
        const std::string shared = name + R"(,"cat":"cause","id":)" + new_id() + ',';
        out_.add(R"("ph":"s",)" + shared + place_on(track, time));
        out_.add(R"("ph":"f","bp":"e",)" + shared + place_on(event.worker, target.start));
    }

    /// Moves `time` into the worker's run at that time. Returns false if that run was dropped.
    bool find_run_at(u32 worker, u64& time) {
        const std::vector<std::size_t>& own = on_worker_[worker];
        const auto later = std::partition_point(
            own.begin(), own.end(), [&](std::size_t index) { return runs_[index].start <= time; });
        if (later == own.begin()) return false;
        time = std::min(time, runs_[*std::prev(later)].end - 1);
        return true;
    }

    void write_title() {
        const std::string& rank = settings::get().rank;
        std::string title =
            (rank.empty() ? "" : "rank " + rank + ", ") + "device " + std::to_string(recorded_.device);
        if (recorded_.dropped != 0) title += " (" + std::to_string(recorded_.dropped) + " events dropped)";
        write_label("process_name", 0, R"("name":)" + trace_file::quoted(title));
    }

    void write_track_names() {
        for (const u32 track : tracks_) {
            const std::string name = track == trace_stamp::of_host      ? "host"
                                     : track == trace_stamp::of_kernels ? "kernels"
                                                                        : "worker " + std::to_string(track);
            write_label("thread_name", track, R"("name":")" + name + '"');
        }
    }

    void write_label(const std::string& kind, u32 track, const std::string& arguments) {
        out_.add(R"("ph":"M","name":")" + kind + R"(",)" + ids_of(track) + R"(,"args":{)" + arguments + '}');
    }

    void write_slice(u32 track, u64 start, u64 end, const std::string& members) {
        tracks_.insert(track);
        out_.add(R"("ph":"X",)" + place_on(track, start) + R"(,"dur":)" + microseconds_text(end - start) +
                 ',' + members);
    }

    /// The tracks of the host and the kernels come first.
    std::string ids_of(u32 track) const {
        return R"("pid":)" + std::to_string(process_) + R"(,"tid":)" +
               std::to_string(process_ + (track + 3) % 0x10000);
    }
    std::string place_on(u32 track, u64 time) const {
        return ids_of(track) + R"(,"ts":)" + microseconds_text(time);
    }
    std::string new_id() const { return std::to_string(out_.position()); }

    const recorded_trace& recorded_;
    trace_file::section& out_;
    trace_phrases phrases_;
    const u64 process_;  ///< Each section is shown as a process, with a number that no other has.
    u64 end_ = 0;
    std::vector<run> runs_;
    std::unordered_map<u32, std::vector<std::size_t>> on_worker_;
    std::unordered_map<lane_id, thread_history> threads_;
    std::set<u32> tracks_;
};

}  // namespace

void write_timeline(const recorded_trace& recorded, trace_file::section& out) {
    timeline_writer(recorded, out).write();
}

}  // namespace hipthreads::detail
