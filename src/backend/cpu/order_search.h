// The choices of hip::cpu::for_each_order.
#pragma once

#include <cstddef>
#include <vector>

namespace hipthreads::cpu {

/// Goes depth first through all the runs that take the usual option at every choice but a few, the *detours*.
/// Each run repeats an earlier one up to its last detour.
class order_search {
public:
    explicit order_search(unsigned most_detours) : most_detours_(most_detours) {}

    /// The next choice of the current run.
    std::size_t choose(std::size_t count, std::size_t usual);

    /// Follows a run, and returns false if that was the last. Throws std::logic_error if the run did not
    /// repeat the earlier one.
    bool begin_next_run();

private:
    struct choice {
        std::size_t count;
        std::size_t offset;  ///< It counts from the usual option.
    };

    const unsigned most_detours_;
    std::vector<choice> choices_;
    std::size_t made_ = 0;
    bool has_strayed_ = false;
};

}  // namespace hipthreads::cpu
