#pragma once

#include <locale>
#include <sstream>

namespace hipthreads::detail {

/// Returns a stream for the text of a report. A new stream would follow the program's global locale, which
/// may write line 1234 as 1.234 and put dots into an address.
inline std::ostringstream plain_stream() {
    std::ostringstream out;
    out.imbue(std::locale::classic());
    return out;
}

}  // namespace hipthreads::detail
