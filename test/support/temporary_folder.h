#pragma once

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <string>

#include "catch.h"

namespace test {

class temporary_folder {
public:
    temporary_folder() { REQUIRE(mkdtemp(path_.data()) != nullptr); }
    temporary_folder(const temporary_folder&) = delete;
    temporary_folder& operator=(const temporary_folder&) = delete;
    ~temporary_folder() {
        std::error_code ignored;
        std::filesystem::remove_all(path_, ignored);
    }

    std::string operator/(const std::string& name) const { return path_ + '/' + name; }

private:
    std::string path_ = std::filesystem::temp_directory_path() / "hipthreads-XXXXXX";
};

class text_file {
public:
    explicit text_file(const std::string& text) { std::ofstream(path, std::ios::binary) << text; }

    temporary_folder folder;
    std::string path = folder / "text";
};

}  // namespace test
