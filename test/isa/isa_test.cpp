// No test that runs can be relied on to show a missing fence or wait, so this one reads the code of
// probes.cpp.
#include <algorithm>
#include <regex>
#include <vector>

#include "../support/catch.h"
#include "../support/text.h"

namespace {

/// From LLVM's "User Guide for AMDGPU Backend", for agent scope.
struct target {
    std::string name;
    std::regex acquire;
    std::regex release;
};

/// Only gfx942 has a cache to write back. The others wait for their stores.
const std::vector<target>& targets() {
    static const std::vector<target> all{
        {"gfx90a", std::regex("buffer_wbinvl1_vol"), std::regex(R"(s_waitcnt vmcnt\(0\))")},
        {"gfx942", std::regex("buffer_inv sc1"), std::regex("buffer_wbl2 sc1")},
        {"gfx1100", std::regex("buffer_gl1_inv"), std::regex("s_waitcnt_vscnt null, 0x0")},
        {"gfx1201", std::regex("global_inv scope:SCOPE_DEV"), std::regex("s_wait_storecnt(_dscnt)? 0x0")},
    };
    return all;
}

std::regex cache_operation() { return std::regex("buffer_(wb|inv|gl._inv)|global_(inv|wb)"); }

std::string assembly_for(const std::string& gpu) {
    return test::read_file(std::string(ASSEMBLY_FOLDER) + '/' + gpu + ".s");
}

/// The first piece of inline assembly that has `part`, in the function whose symbol has `name`.
std::string inline_assembly(const std::string& gpu, const std::string& name, const std::string& part) {
    std::istringstream assembly(assembly_for(gpu));
    const std::regex label("^\\w*" + name + "\\w*:");
    std::string line;
    while (std::getline(assembly, line) && !std::regex_search(line, label)) {
    }
    for (std::string piece; std::getline(assembly, line) && line.rfind(".Lfunc_end", 0) != 0;) {
        if (line == "\t;;#ASMEND" && piece.find(part) != std::string::npos) return piece;
        if (line == "\t;;#ASMSTART") {
            piece.clear();
        } else {
            piece += line + '\n';
        }
    }
    return {};
}

struct instruction {
    std::string text;
    bool is_in_loop;
};

class function_code {
public:
    /// The first function whose symbol has `name`, and after it something like `later`.
    function_code(const target& gpu, const std::string& name, const std::string& later = "") {
        std::istringstream assembly(assembly_for(gpu.name));
        const std::regex label("^\\w*" + name + "(E\\w*|I\\w*" + later + "\\w*)?:");
        std::string line;
        while (std::getline(assembly, line) && !std::regex_search(line, label)) {
        }
        // The compiler's comments say which blocks are in a loop.
        for (bool is_in_loop = false; std::getline(assembly, line) && line.rfind(".Lfunc_end", 0) != 0;) {
            if (line.rfind(".LBB", 0) == 0 || line.rfind("; %bb.", 0) == 0) is_in_loop = false;
            if (line.find("Loop") != std::string::npos) is_in_loop = true;
            if (line.rfind('\t', 0) == 0) code_.push_back({line, is_in_loop});
        }
        INFO("no code for " << name);
        REQUIRE_FALSE(code_.empty());
    }

    /// Whether instructions match these, in this order.
    bool has(std::initializer_list<std::regex> patterns) const {
        auto next = code_.begin();
        for (const std::regex& pattern : patterns) {
            next = std::find_if(next, code_.end(), [&](const instruction& each) {
                return std::regex_search(each.text, pattern);
            });
            if (next == code_.end()) return false;
            ++next;
        }
        return true;
    }

    bool has_in_loop(const std::regex& pattern) const {
        return std::any_of(code_.begin(), code_.end(), [&](const instruction& each) {
            return each.is_in_loop && std::regex_search(each.text, pattern);
        });
    }

    std::ptrdiff_t count(const std::regex& pattern) const {
        return std::count_if(code_.begin(), code_.end(),
                             [&](const instruction& each) { return std::regex_search(each.text, pattern); });
    }

    /// Whether the release comes between the store of the data and the write that publishes it.
    bool releases(const target& gpu) const {
        return has({std::regex("global_store_(dword|b32) "), gpu.release,
                    std::regex("(global|flat)_(store|atomic)")});
    }

    bool polls_without_cache_operations() const {
        // The wait loop sleeps in a call.
        return has_in_loop(std::regex("s_sleep|s_swappc")) && !has_in_loop(cache_operation());
    }

private:
    std::vector<instruction> code_;
};

}  // namespace

TEST_CASE("lock and the waits acquire after they succeed", "[isa]") {
    for (const target& gpu : targets()) {
        INFO(gpu.name);
        const std::regex sleep("s_sleep|s_swappc");
        CHECK(function_code(gpu, "lock_and_read")
                  .has({std::regex("atomic_or"), gpu.acquire, std::regex("global_load_(dword|b32) ")}));
        CHECK(function_code(gpu, "10hipthreads5latch4wait").has({sleep, gpu.acquire}));
        CHECK(function_code(gpu, "wait_at_barrier").has({sleep, gpu.acquire}));
        CHECK(function_code(gpu, "wait_for_condition")
                  .has({gpu.release, std::regex("atomic_or"), gpu.acquire}));
    }
}

TEST_CASE("unlock and arrival release before they publish", "[isa]") {
    for (const target& gpu : targets()) {
        INFO(gpu.name);
        CHECK(function_code(gpu, "write_and_unlock").releases(gpu));
        CHECK(function_code(gpu, "write_and_count_down").releases(gpu));
        CHECK_FALSE(function_code(gpu, "write_and_unlock_without_release").releases(gpu));
    }
}

TEST_CASE("each write-back of the L2 cache is waited for before anything is published", "[isa]") {
    const std::regex prints("print|append_to_message|__ockl");
    const std::regex goes_on(R"(\t((global|flat)_(store|atomic)|s_c?branch|s_setpc|s_swappc|s_endpgm).*)");
    for (const std::string gpu : {"gfx90a", "gfx942"}) {
        std::istringstream assembly(assembly_for(gpu));
        std::string function;
        int waited_for = 0;
        bool is_pending = false;
        for (std::string line; std::getline(assembly, line);) {
            if (line.find("-- Begin function") != std::string::npos)
                function = std::regex_search(line, prints) ? "" : line;
            // AMD's own code for printing is not ours to mend.
            if (function.empty()) continue;
            if (is_pending && line.find("vmcnt(0)") != std::string::npos) {
                ++waited_for;
                is_pending = false;
            } else if (is_pending && std::regex_match(line, goes_on)) {
                FAIL_CHECK(gpu << function << '\n' << line);
                is_pending = false;
            }
            is_pending |= line.rfind("\tbuffer_wbl2", 0) == 0;
        }
        CHECK(waited_for > 0);
    }
}

TEST_CASE("polling loops leave the caches alone", "[isa]") {
    for (const target& gpu : targets()) {
        CHECK(function_code(gpu, "wait_at_barrier").polls_without_cache_operations());
        for (const char* poll : {"lock_queuer", "wait_word", "9wait_long", "13sleep_in_line"}) {
            INFO(gpu.name << ' ' << poll);
            CHECK(function_code(gpu, "17spin_until_review", poll).polls_without_cache_operations());
        }
        CHECK_FALSE(function_code(gpu, "poll_with_acquire").polls_without_cache_operations());
    }
}

TEST_CASE("a graph's task is acquired once and released once", "[isa]") {
    for (const target& gpu : targets()) {
        INFO(gpu.name);
        const function_code code(gpu, "9run_graph");
        CHECK(code.count(gpu.acquire) == 1);
        // The others wait for their stores at each barrier too.
        CHECK((gpu.name == "gfx942" ? code.count(gpu.release) == 1 : code.count(gpu.release) >= 1));
        CHECK(
            code.has({std::regex("s_barrier"), std::regex("(global|flat)_store"), std::regex("s_barrier")}));
    }
}

TEST_CASE("on gfx9 a worker has every SGPR that the switch restores", "[isa]") {
    for (const std::string gpu : {"gfx90a", "gfx942"}) {
        const std::string assembly = assembly_for(gpu);
        const std::size_t count = assembly.find(".set enter_worker.numbered_sgpr,");
        INFO(gpu);
        REQUIRE(count != std::string::npos);
        CHECK_THAT(assembly.substr(count, assembly.find('\n', count) - count), contains("102"));
    }
}

TEST_CASE("on gfx12 assembly that writes an SGPR for the compiler starts and ends with a wait", "[isa]") {
    const std::regex between_waits(R"(\s*s_wait_alu 0\n[\s\S]*\ns_wait_alu 0\s*)");
    for (const std::string& piece : {inline_assembly("gfx1201", "15call_to_suspend", ", s32"),
                                     inline_assembly("gfx1201", "13kernel_number", "s_getpc")}) {
        INFO(piece);
        CHECK(std::regex_match(piece, between_waits));
    }
}
