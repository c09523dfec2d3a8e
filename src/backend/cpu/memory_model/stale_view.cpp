#include "stale_view.h"

#include <link.h>

#include <algorithm>
#include <atomic>
#include <unordered_map>
#include <vector>

#include "../device.h"
#include "../timeline.h"

namespace hipthreads::cpu {

struct stale_view::version {
    struct access {
        unsigned place;
        std::uint64_t time;
    };

    std::uint64_t value;
    clocks released;
    std::vector<access> accesses = {};  ///< The first from each place.
};

struct stale_view::history {
    static constexpr std::size_t longest = 16;

    unsigned size = 0;
    std::vector<version> versions;  ///< The oldest is first.
};

struct stale_view::memory {
    std::atomic<std::uint64_t> time{0};  ///< The host reads it at a launch.
    std::unordered_map<const void*, history> histories;
    clocks total_order;  ///< It holds what the sequentially consistent fences and accesses so far came after.
};

namespace {

using clock = stale_view::clock;

static_assert(device::count * device::most_resident <= stale_view::most_places);
static_assert(domain_of_device(device::count - 1) < domain_count);

void add(clock& to, const std::shared_ptr<const clock>& from) {
    if (from == nullptr) return;
    for (unsigned place = 0; place < to.size(); ++place) to[place] = std::max(to[place], (*from)[place]);
}

void add(std::shared_ptr<const clock>& to, const std::shared_ptr<const clock>& from) {
    if (to == nullptr) to = from;
    if (to == from || from == nullptr) return;
    clock sum = *to;
    add(sum, from);
    if (sum != *to) to = std::make_shared<const clock>(sum);
}

clock all_until(std::uint64_t time) {
    clock all;
    all.fill(time);
    return all;
}

bool is_in_a_module(const void* address) {
    const auto holds = [](dl_phdr_info* module, std::size_t /*size*/, void* wanted) {
        const auto offset = reinterpret_cast<std::uintptr_t>(wanted) - module->dlpi_addr;
        return int{
            std::any_of(module->dlpi_phdr, module->dlpi_phdr + module->dlpi_phnum, [=](const auto& part) {
                return part.p_type == PT_LOAD && offset - part.p_vaddr < part.p_memsz;
            })};
    };
    return dl_iterate_phdr(holds, const_cast<void*>(address)) != 0;
}

/// Stacks, __shared__ memory and the C library's heap pass from block to block in ways that the model does
/// not see. A value from a word's former life must not be read, so there each load gets the newest.
bool may_be_stale(const void* word) {
    const auto in_state =
        reinterpret_cast<std::uintptr_t>(word) - reinterpret_cast<std::uintptr_t>(device_state());
    return in_state < device::state_size || allocation_around(word).has_value() || is_in_a_module(word);
}

}  // namespace

stale_view::memory& stale_view::all() {
    // It is never destroyed, since kernels may run while the program exits.
    static auto* const instance = new memory;
    return *instance;
}

stale_view::stale_view(unsigned device, unsigned place)
    : device_(device), place_(place), known_(all_until(all().time.load(std::memory_order_relaxed))) {}

void stale_view::forget_histories() { all().histories = {}; }

stale_view::history& stale_view::history_of(const void* word, unsigned size, std::uint64_t newest) {
    history& own = all().histories[word];
    if (own.size != size || own.versions.back().value != newest) {
        own = {size, {{newest, {}}}};
        own.versions.back().released[system_domain] =
            std::make_shared<const clock>(all_until(all().time.load(std::memory_order_relaxed)));
    }
    return own;
}

bool stale_view::comes_after(const version& earlier) const {
    return std::any_of(earlier.accesses.begin(), earlier.accesses.end(),
                       [this](version::access each) { return each.time <= known_[each.place]; });
}

void stale_view::note_access(version& accessed) {
    known_[place_] = all().time.fetch_add(1, std::memory_order_relaxed) + 1;
    const auto is_own = [this](version::access each) { return each.place == place_; };
    if (std::none_of(accessed.accesses.begin(), accessed.accesses.end(), is_own))
        accessed.accesses.push_back({place_, known_[place_]});
}

void stale_view::read(version& source, ordering how) {
    note_access(source);
    for_each_domain(how.reach, device_, [&](std::size_t domain) {
        acquires(how.order) ? add(known_, source.released[domain])
                            : add(read_[domain], source.released[domain]);
    });
    join_total_order(how);
}

void stale_view::join_total_order(ordering how) {
    if (how.order != __ATOMIC_SEQ_CST) return;
    clocks& total = all().total_order;
    for_each_domain(how.reach, device_, [&](std::size_t domain) { add(known_, total[domain]); });
    for_each_domain(how.reach, device_,
                    [&](std::size_t domain) { total[domain] = std::make_shared<const clock>(known_); });
}

std::uint64_t stale_view::load(const void* word, unsigned size, std::uint64_t newest, ordering how) {
    join_total_order(how);
    std::vector<version>& versions = history_of(word, size, newest).versions;
    std::size_t older = 0;
    while (older + 1 < versions.size() && !comes_after(versions.rbegin()[static_cast<std::ptrdiff_t>(older)]))
        ++older;
    // Half of the loads get the newest value, so a loop that polls sees it soon.
    const bool is_stale = older != 0 && may_be_stale(word) && timeline::choose(2, 0) != 0;
    version& source = versions[versions.size() - 1 - (is_stale ? 1 + timeline::choose(older, 0) : 0)];
    read(source, how);
    return source.value;
}

void stale_view::read_newest(const void* word, unsigned size, std::uint64_t newest, ordering how) {
    read(history_of(word, size, newest).versions.back(), how);
}

void stale_view::write(const void* word, unsigned size, std::uint64_t replaced, std::uint64_t value,
                       ordering how, bool has_read) {
    std::vector<version>& versions = history_of(word, size, replaced).versions;
    version added{value, has_read ? versions.back().released : clocks{}};
    note_access(added);
    join_total_order(how);
    const auto now = releases(how.order) ? std::make_shared<const clock>(known_) : nullptr;
    for_each_domain(how.reach, device_, [&](std::size_t domain) {
        add(added.released[domain], now != nullptr ? now : at_fence_[domain]);
    });
    if (versions.size() == history::longest) versions.erase(versions.begin());
    versions.push_back(std::move(added));
}

void stale_view::fence(ordering how) {
    if (acquires(how.order))
        for_each_domain(how.reach, device_, [&](std::size_t domain) { add(known_, read_[domain]); });
    join_total_order(how);
    if (!releases(how.order)) return;
    const auto now = std::make_shared<const clock>(known_);
    for_each_domain(how.reach, device_, [&](std::size_t domain) { at_fence_[domain] = now; });
}

}  // namespace hipthreads::cpu
