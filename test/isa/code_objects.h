// The device code in a linked AMD program.
#pragma once

#include <cstdlib>
#include <string_view>
#include <vector>

#include "../support/catch.h"
#include "../support/temporary_folder.h"
#include "../support/text.h"

namespace test {

/// The AMD ELF files in a program, each with the rest of the program behind it, which readers ignore. Only
/// recent versions of llvm-objdump can extract them.
inline std::vector<std::string_view> code_objects(std::string_view program) {
    constexpr std::string_view hsa_elf_header = "\177ELF\2\1\1\100";
    std::vector<std::string_view> objects;
    for (auto at = program.find(hsa_elf_header); at != std::string_view::npos;
         at = program.find(hsa_elf_header, at + 1)) {
        objects.push_back(program.substr(at));
    }
    return objects;
}

inline std::string architecture_of(std::string_view code_object) {
    constexpr std::string_view triple = "amdgcn-amd-amdhsa--";
    const std::string_view rest = code_object.substr(code_object.find(triple) + triple.size());
    return std::string(rest.substr(0, rest.find_first_not_of("gx0123456789abcdef")));
}

/// What a command prints when it is given the code object as a file.
inline std::string output_for(std::string_view code_object, const std::string& tool) {
    const temporary_folder folder;
    std::ofstream(folder / "code", std::ios::binary) << code_object;
    const std::string command = tool + " '" + folder / "code" + "' > '" + folder / "text" + "'";
    REQUIRE(std::system(command.c_str()) == 0);  // NOLINT(concurrency-mt-unsafe): there is one thread
    return read_file(folder / "text");
}

}  // namespace test
