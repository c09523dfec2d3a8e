// Finds the cycles among the pairs of mutexes that check::lock_order has collected.
#pragma once

#include <hip/__report/order_log.h>

#include <algorithm>
#include <set>
#include <string>
#include <unordered_map>
#include <vector>

namespace hipthreads::detail {

class lock_graph {
public:
    /// Each pair's second mutex is the next one's first.
    using cycle = std::vector<const lock_pair*>;

    /// They must outlive this.
    explicit lock_graph(const std::vector<lock_pair>& pairs) : pairs_(pairs) {
        for (const lock_pair& pair : pairs) {
            mutexes_[pair.first.identity].pairs.push_back(&pair);
            mutexes_[pair.second.identity];
        }
    }

    /// A short one for each set of lines, however many mutexes those lines lock.
    std::vector<cycle> cycles() {
        std::vector<cycle> found;
        std::set<std::string> closing_lines;
        std::set<std::set<std::string>> all_lines;
        for (const lock_pair* closing : closing_pairs()) {
            if (!closing_lines.insert(lines_of(*closing)).second) continue;
            cycle members = shortest_cycle_through(*closing);
            std::set<std::string> lines;
            for (const lock_pair* member : members) lines.insert(lines_of(*member));
            if (all_lines.insert(lines).second) found.push_back(std::move(members));
        }
        return found;
    }

private:
    struct node {
        std::vector<const lock_pair*> pairs;  ///< This node's mutex is the first in these pairs.
        std::size_t followed = 0;
        bool is_on_path = false;
    };

    static std::string lines_of(const lock_pair& pair) {
        return pair.first.file + (':' + std::to_string(pair.first.line)) + pair.second.file + ':' +
               std::to_string(pair.second.line);
    }

    /// Every cycle has one. The search is depth first, with no recursion, as a chain may be long.
    std::vector<const lock_pair*> closing_pairs() {
        std::vector<const lock_pair*> closing;
        for (const lock_pair& start : pairs_) {
            for (std::vector<node*> path{&mutexes_.at(start.first.identity)}; !path.empty();) {
                node& last = *path.back();
                last.is_on_path = last.followed < last.pairs.size();
                if (!last.is_on_path) {
                    path.pop_back();
                    continue;
                }
                const lock_pair* const pair = last.pairs[last.followed++];
                node& next = mutexes_.at(pair->second.identity);
                if (next.is_on_path) {
                    closing.push_back(pair);
                } else {
                    path.push_back(&next);
                }
            }
        }
        return closing;
    }

    cycle shortest_cycle_through(const lock_pair& closing) const {
        std::unordered_map<u32, const lock_pair*> reached_by{{closing.second.identity, &closing}};
        std::vector<u32> queue{closing.second.identity};
        for (std::size_t next = 0; reached_by.count(closing.first.identity) == 0; ++next) {
            for (const lock_pair* pair : mutexes_.at(queue[next]).pairs) {
                if (reached_by.emplace(pair->second.identity, pair).second)
                    queue.push_back(pair->second.identity);
            }
        }
        cycle members{&closing};
        for (const lock_pair* pair = &closing; (pair = reached_by.at(pair->first.identity)) != &closing;)
            members.push_back(pair);
        std::reverse(members.begin(), members.end());
        return members;
    }

    const std::vector<lock_pair>& pairs_;
    std::unordered_map<u32, node> mutexes_;
};

}  // namespace hipthreads::detail
