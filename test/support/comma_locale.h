#pragma once

#include <locale>
#include <string>

namespace test {

/// For its scope, the global locale writes 1234.5 as 1.2.3.4,5. A machine need not have a named locale like
/// that.
class comma_locale {
public:
    comma_locale() = default;
    comma_locale(const comma_locale&) = delete;
    comma_locale& operator=(const comma_locale&) = delete;
    ~comma_locale() { std::locale::global(previous_); }

private:
    struct punctuation : std::numpunct<char> {
        char do_decimal_point() const override { return ','; }
        char do_thousands_sep() const override { return '.'; }
        std::string do_grouping() const override { return "\1"; }
    };

    std::locale previous_ = std::locale::global(std::locale(std::locale::classic(), new punctuation));
};

}  // namespace test
