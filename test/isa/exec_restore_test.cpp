// Clang can leave vector instructions where EXEC has not been restored yet; see keep_exec_restore in amd.h.
// That depends on register allocation, so this reads the linked code of every program in the build.
#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <map>
#include <set>
#include <string_view>
#include <vector>

#include "code_objects.h"

namespace {

using std::string_view;

bool starts_with(string_view text, string_view start) { return text.substr(0, start.size()) == start; }
bool has(string_view text, string_view part) { return text.find(part) != string_view::npos; }

struct instruction {
    string_view function;
    string_view text;
    std::uint64_t address;

    string_view name() const { return text.substr(0, text.find(' ')); }
    string_view operands() const { return text.substr(std::min(name().size() + 1, text.size())); }

    bool is_branch() const { return name() == "s_branch" || starts_with(text, "s_cbranch"); }
    bool leaves_function() const { return name() == "s_endpgm" || starts_with(text, "s_setpc"); }

    std::uint64_t branch_target() const {
        const auto words = static_cast<std::int16_t>(std::stoi(std::string(operands())));
        return address + 4 + 4 * std::int64_t{words};
    }

    bool writes_exec() const {
        return has(name(), "saveexec") || starts_with(text, "v_cmpx") ||
               (starts_with(operands(), "exec") && !starts_with(text, "s_cmp"));
    }

    /// Around a spill of whole registers. Afterwards EXEC is put back as it was.
    bool borrows_all_lanes() const { return writes_exec() && has(operands(), ", -1"); }
    bool may_remove_lanes() const { return writes_exec() && !starts_with(text, "s_or_"); }

    /// All but scalar instructions and those that ignore EXEC. That takes in the fences' cache operations.
    bool needs_lanes() const {
        return !starts_with(text, "s_") && name() != "v_nop" && !starts_with(text, "v_readlane") &&
               !starts_with(text, "v_writelane") && !starts_with(text, "v_readfirstlane");
    }
};

/// The output of llvm-objdump, which must outlive this.
class listing {
public:
    explicit listing(string_view text) {
        string_view function;
        while (!text.empty()) {
            const string_view line = text.substr(0, text.find('\n'));
            text.remove_prefix(std::min(line.size() + 1, text.size()));
            if (const auto comment = line.find("// "); comment != string_view::npos) {
                string_view code = line.substr(0, line.find_last_not_of(' ', comment - 1) + 1);
                code.remove_prefix(code.find_first_not_of(" \t"));
                code_.push_back({function, code, std::strtoull(&line[comment + 3], nullptr, 16)});
            } else if (has(line, ">:")) {
                function = line.substr(line.find('<'));
            }
        }
    }

    /// Where a wave goes when its last lane has left a loop, or when no lane takes a branch.
    std::set<std::size_t> places_with_no_lanes() const {
        std::set<std::size_t> places;
        // Clang also writes jumps that are always taken as s_cbranch_execnz. No lane leaves before those.
        bool may_be_empty = false;
        for (std::size_t at = 0; at < code_.size(); ++at) {
            const instruction& here = code_[at];
            if (here.borrows_all_lanes()) {
                at = end_of_borrowing(at);
            } else if (here.writes_exec()) {
                may_be_empty = here.may_remove_lanes();
            } else if (here.is_branch() || here.leaves_function()) {
                if (may_be_empty && has(here.name(), "exec")) {
                    const std::size_t next = next_with_no_lanes(at).front();
                    if (next < code_.size() && code_[next].function == here.function) places.insert(next);
                }
                may_be_empty = false;
            }
        }
        return places;
    }

    /// The function and instructions for each place from which something runs for no lane.
    std::string faults() const {
        std::ostringstream report;
        for (const std::size_t place : places_with_no_lanes()) {
            const std::set<std::size_t> reached = reached_before_restore(place);
            const auto needs_lanes = [this](std::size_t at) { return code_[at].needs_lanes(); };
            if (std::none_of(reached.begin(), reached.end(), needs_lanes)) continue;
            report << std::hex << code_[place].function << " EXEC is 0 at " << code_[place].address << '\n';
            for (const std::size_t at : reached) {
                report << (needs_lanes(at) ? "  ! " : "    ") << code_[at].address << "  " << code_[at].text
                       << '\n';
            }
        }
        return report.str();
    }

private:
    std::set<std::size_t> reached_before_restore(std::size_t start) const {
        std::set<std::size_t> reached;
        for (std::vector<std::size_t> pending{start}; !pending.empty();) {
            const std::size_t at = pending.back();
            pending.pop_back();
            // A function that does not return has nothing at its end, and no wave goes there.
            if (at >= code_.size() || code_[at].function != code_[start].function) continue;
            if (!reached.insert(at).second) continue;
            for (const std::size_t next : next_with_no_lanes(at)) pending.push_back(next);
        }
        return reached;
    }

    /// What can follow an instruction while EXEC stays 0.
    std::vector<std::size_t> next_with_no_lanes(std::size_t at) const {
        const instruction& here = code_[at];
        if (here.borrows_all_lanes()) return {end_of_borrowing(at) + 1};
        if (here.writes_exec() || here.leaves_function()) return {};
        if (!here.is_branch() || here.name() == "s_cbranch_execnz") return {at + 1};
        const std::size_t target = index_of(here.branch_target());
        if (here.name() == "s_branch" || here.name() == "s_cbranch_execz") return {target};
        return {at + 1, target};
    }

    std::size_t end_of_borrowing(std::size_t at) const {
        while (at < code_.size() && (code_[at].borrows_all_lanes() || !code_[at].writes_exec())) ++at;
        return at;
    }

    std::size_t index_of(std::uint64_t address) const {
        const auto found =
            std::partition_point(code_.begin(), code_.end(),
                                 [address](const instruction& each) { return each.address < address; });
        if (found == code_.end() || found->address != address) FAIL("no instruction at " << address);
        return static_cast<std::size_t>(found - code_.begin());
    }

    std::vector<instruction> code_;
};

/// The faults of a function whose instructions take four bytes each.
std::string faults_in(std::initializer_list<string_view> code) {
    std::ostringstream text;
    text << "0 <planted>:\n" << std::hex;
    unsigned address = 0;
    for (const string_view line : code) text << '\t' << line << " // " << 4 * address++ << ":\n";
    return listing(text.str()).faults();
}

}  // namespace

TEST_CASE("no program runs vector instructions or fences before EXEC is restored", "[exec_restore]") {
    std::map<std::string, std::size_t> places_by_architecture;
    // A file with one path a line.
    const char* const list =
        std::getenv("PROGRAM_LIST");  // NOLINT(concurrency-mt-unsafe): there is one thread
    REQUIRE(list != nullptr);
    std::ifstream programs(list);
    for (std::string path; std::getline(programs, path);) {
        INFO(path);
        const std::string program = test::read_file(path);
        const std::vector<string_view> objects = test::code_objects(program);
        CHECK_FALSE(objects.empty());
        for (const string_view object : objects) {
            const std::string architecture = test::architecture_of(object);
            const std::string text = test::output_for(object, "'" LLVM_OBJDUMP "' --disassemble --demangle");
            const listing code(text);
            places_by_architecture[architecture] += code.places_with_no_lanes().size();
            const std::string faults = code.faults();
            INFO(architecture << '\n' << faults);
            CHECK(faults.empty());
        }
    }
    // A listing that this cannot read must not pass.
    CHECK_FALSE(places_by_architecture.empty());
    for (const auto& [architecture, places] : places_by_architecture) {
        INFO(architecture);
        CHECK(places > 0);
    }
}

TEST_CASE("the scan finds planted faults behind a loop", "[exec_restore]") {
    const auto behind_loop = [](string_view planted) {
        return faults_in({"s_andn2_b64 exec, exec, s[2:3]", "s_cbranch_execnz 65534", planted,
                          "s_or_b64 exec, exec, s[0:1]", "v_mov_b32_e32 v0, 0"});
    };
    for (const std::string fault : {"v_accvgpr_read_b32 v1, a1", "scratch_load_dword v1, off, s33",
                                    "buffer_inv sc1", "global_wb scope:SCOPE_SYS"}) {
        CHECK_THAT(behind_loop(fault), contains("<planted>") && contains("! 8  " + fault));
    }
    CHECK(behind_loop("v_readlane_b32 s0, v62, 12").empty());
    CHECK(behind_loop("s_sleep 1").empty());
}

TEST_CASE("the scan follows the ways that a wave with no lanes can take", "[exec_restore]") {
    constexpr string_view leave = "s_and_not1_b32 exec_lo, exec_lo, s2";
    constexpr string_view reload = "scratch_load_b32 v1, off, s33";
    constexpr string_view restore = "s_or_b32 exec_lo, exec_lo, s0";

    CHECK_THAT(faults_in({leave, "s_cbranch_execz 1", restore, reload}), contains("! c"));
    CHECK_THAT(faults_in({reload, restore, leave, "s_cbranch_execnz 65534", "s_branch 65531"}),
               contains("! 0"));
    CHECK_THAT(faults_in({leave, "s_cbranch_execnz 65534", "s_cbranch_scc1 1", restore, reload}),
               contains("! 10"));
    CHECK(faults_in({leave, "s_cbranch_execz 1", reload, restore}).empty());
    CHECK(faults_in({restore, "s_cbranch_execnz 1", reload, "s_endpgm"}).empty());

    const auto behind_spill = [&](string_view last) {
        return faults_in({leave, "s_cbranch_execnz 65534", "s_or_saveexec_b32 s4, -1", reload,
                          "s_mov_b32 exec_lo, s4", last});
    };
    CHECK_THAT(behind_spill(reload), contains("! 14"));
    CHECK(behind_spill(restore).empty());
    CHECK(faults_in({"s_mov_b32 exec_lo, -1", reload, "s_mov_b32 exec_lo, s4", "s_cbranch_execz 0", reload})
              .empty());
}
