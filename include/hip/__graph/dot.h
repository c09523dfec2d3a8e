// A graph in Graphviz's language.
#pragma once

#include <hip/__graph/edges.h>

#include <ostream>
#include <string>
#include <string_view>

namespace hipthreads::detail {

/// Graphviz gives a meaning to quotes, backslashes and entities in a label, and passes control characters on
/// to formats that forbid them.
inline std::string quoted_for_dot(std::string_view text) {
    std::string quoted = "\"";
    for (const char each : text) {
        if (each == '"' || each == '\\') quoted += '\\';
        if (each == '\n') {
            quoted += "\\n";
        } else if (each == '&') {
            quoted += "&amp;";
        } else {
            quoted += static_cast<unsigned char>(each) < ' ' ? ' ' : each;
        }
    }
    return quoted + '"';
}

/// The numbers go through to_string, since the stream's locale may group their digits.
template <class Label> void write_dot(std::ostream& out, const task_lists& before, Label label) {
    out << "digraph tasks {\n";
    for (u32 task = 0; task < before.size(); ++task) {
        const std::string name = std::to_string(task);
        out << "  " << name << " [label=" << quoted_for_dot(label(task)) << "];\n";
        for (const u32 earlier : before.of(task))
            out << "  " << std::to_string(earlier) << " -> " << name << ";\n";
    }
    out << "}\n";
}

}  // namespace hipthreads::detail
