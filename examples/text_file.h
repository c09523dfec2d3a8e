#pragma once

#include <array>
#include <cerrno>
#include <cstdio>
#include <memory>
#include <stdexcept>
#include <string>
#include <system_error>

/// The file's bytes, without a UTF-8 byte-order mark. Throws with the cause if it cannot be read.
inline std::string read_text(const std::string& path) {
    const std::unique_ptr<std::FILE, int (*)(std::FILE*)> file(std::fopen(path.c_str(), "rb"), std::fclose);
    std::string text;
    for (std::array<char, 1 << 16> block{};
         file && std::feof(file.get()) == 0 && std::ferror(file.get()) == 0;) {
        text.append(block.data(), std::fread(block.data(), 1, block.size(), file.get()));
    }
    if (!file || std::ferror(file.get()) != 0) {
        throw std::system_error(errno, std::generic_category(), "cannot read '" + path + "'");
    }
    if (text.find('\0') != std::string::npos) {
        throw std::runtime_error("'" + path +
                                 "' has zero bytes, so it is binary or UTF-16; save it as UTF-8");
    }
    if (text.rfind("\xEF\xBB\xBF", 0) == 0) text.erase(0, 3);
    return text;
}
