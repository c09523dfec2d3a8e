#pragma once

#include <hip/channel>

#include <array>

namespace test {

/// A channel of that capacity with no owner, so that a test needs neither the host nor a thread to make it.
template <unsigned Capacity, hip::flow Flow = hip::flow::on_device> struct bare_channel {
    hip::detail::port untyped_port() { return {{memory.data(), Capacity, Flow}, ends.data(), 0}; }
    hip::channel_port<unsigned> port() { return hip::channel_port<unsigned>(untyped_port()); }

    std::array<hip::detail::end_words, 2> ends{};
    alignas(128) std::array<char, hip::detail::ring::header_size(Capacity, Flow) +
                                      Capacity * sizeof(unsigned)> memory{};
};

}  // namespace test
