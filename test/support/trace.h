// A trace file, as a viewer would read it.
#pragma once

#define BOOST_BIND_GLOBAL_PLACEHOLDERS  // Or Boost 1.74 warns about its own parser.
#include <boost/property_tree/json_parser.hpp>
#include <cmath>
#include <map>
#include <string>
#include <vector>

#include "catch.h"

namespace test {

class trace {
public:
    using track = std::pair<long, long>;

    struct slice {
        std::string name;
        track on;
        long start;  ///< Nanoseconds.
        long end;
        boost::property_tree::ptree arguments;
    };

    /// Fails the test unless it is JSON, its waits and arrows are paired, and the runs of a track do not
    /// overlap.
    explicit trace(const std::string& path) {
        boost::property_tree::ptree events;
        boost::property_tree::read_json(path, events);
        for (const auto& [key, event] : events) add(event);
        CHECK(open_waits_.empty());
        for (const slice& each : runs) CHECK(run_at(each.on, each.start) == &each);
    }

    /// The arrows of one kind, as "from > to" and their number.
    std::map<std::string, int> arrows(const std::string& kind) const {
        std::map<std::string, int> counts;
        for (const auto& [id, ends] : arrows_) {
            REQUIRE(ends.size() == 2);
            CHECK(ends[0].start <= ends[1].start);
            if (ends[0].name == kind) ++counts[name_at(ends[0]) + " > " + name_at(ends[1])];
        }
        return counts;
    }

    static std::vector<slice> named(const std::vector<slice>& slices, const std::string& beginning) {
        std::vector<slice> found;
        std::copy_if(slices.begin(), slices.end(), std::back_inserter(found),
                     [&](const slice& each) { return each.name.rfind(beginning, 0) == 0; });
        return found;
    }

    std::vector<std::string> processes;
    std::vector<slice> runs;
    std::vector<slice> waits;

private:
    void add(const boost::property_tree::ptree& event) {
        const auto time = [&](const char* key) { return std::lround(1000 * event.get(key, 0.0L)); };
        const auto phase = event.get<std::string>("ph");
        const long id = event.get("id", 0L);
        const slice own{event.get<std::string>("name"),
                        {event.get<long>("pid"), event.get("tid", 0L)},
                        time("ts"),
                        time("ts") + time("dur"),
                        event.count("args") != 0 ? event.get_child("args") : boost::property_tree::ptree()};
        if (phase == "M" && own.name == "process_name")
            processes.push_back(event.get<std::string>("args.name"));
        if (phase == "M" && own.name == "thread_name") tracks_[own.on] = event.get<std::string>("args.name");
        if (phase == "X" && event.get<std::string>("cat") == "run") runs.push_back(own);
        if (phase == "s" || phase == "f") arrows_[id].push_back(own);
        if (phase == "b") CHECK(open_waits_.emplace(id, own).second);
        if (phase == "e") {
            waits.push_back(open_waits_.at(id));
            waits.back().end = own.start;
            open_waits_.erase(id);
        }
    }

    /// Null unless there is exactly one.
    const slice* run_at(track on, long time) const {
        const auto covers = [&](const slice& each) {
            return each.on == on && each.start <= time && time < each.end;
        };
        return std::count_if(runs.begin(), runs.end(), covers) == 1
                   ? &*std::find_if(runs.begin(), runs.end(), covers)
                   : nullptr;
    }

    std::string name_at(const slice& point) const {
        const slice* const run = run_at(point.on, point.start);
        return run != nullptr ? run->name : tracks_.at(point.on);
    }

    std::map<track, std::string> tracks_;
    std::map<long, slice> open_waits_;
    std::map<long, std::vector<slice>> arrows_;
};

}  // namespace test
