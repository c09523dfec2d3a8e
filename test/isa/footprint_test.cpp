// What the kernels of light_kernels.cpp take from the GPU, as the linked programs declare it.
#include <regex>

#include "code_objects.h"

namespace {

struct footprint {
    std::string kernel;
    int shared_bytes;
    int stack_bytes;
    bool has_dynamic_stack;
    int vgprs;
};

std::vector<footprint> footprints_in(std::string_view code_object, const std::regex& names) {
    const std::regex entry(R"(^ +(- )?\.(\w+): +(\w+)$)");
    std::istringstream notes(test::output_for(code_object, "'" LLVM_READELF "' --notes"));
    std::vector<footprint> all;
    footprint next{};
    std::smatch field;
    // The keys are in alphabetical order.
    for (std::string line; std::getline(notes, line);) {
        if (!std::regex_match(line, field, entry)) continue;
        if (field[2] == "group_segment_fixed_size") next.shared_bytes = std::stoi(field[3]);
        if (field[2] == "name") next.kernel = field[3];
        if (field[2] == "private_segment_fixed_size") next.stack_bytes = std::stoi(field[3]);
        if (field[2] == "uses_dynamic_stack") next.has_dynamic_stack = field[3] != "false";
        if (field[2] != "vgpr_count") continue;
        next.vgprs = std::stoi(field[3]);
        if (std::regex_search(next.kernel, names)) all.push_back(next);
        next = {};
    }
    return all;
}

}  // namespace

TEST_CASE("a small kernel with any primitive runs at full occupancy, on a small fixed stack", "[footprint]") {
    for (const char* path : {WITH_THREADS, WITHOUT_THREADS}) {
        const std::string program = test::read_file(path);
        const std::vector<std::string_view> objects = test::code_objects(program);
        CHECK_FALSE(objects.empty());
        for (const std::string_view object : objects) {
            const std::vector<footprint> kernels = footprints_in(object, std::regex("^light_"));
            CHECK(kernels.size() == 16);
            for (const footprint& each : kernels) {
                INFO(path << ' ' << test::architecture_of(object) << ' ' << each.kernel);
                CHECK(each.vgprs <= 64);
                CHECK_FALSE(each.has_dynamic_stack);
                CHECK(each.stack_bytes <= 1024);
                CHECK(each.shared_bytes == 0);
            }
        }
    }
}

// A queue that runs a kernel with any stack keeps scratch memory for every wave of the device.
TEST_CASE("the runtime's small kernels, some of which run on the user's streams, have no stack",
          "[footprint]") {
    const std::string program = test::read_file(WITH_THREADS);
    const std::vector<std::string_view> objects = test::code_objects(program);
    CHECK_FALSE(objects.empty());
    for (const std::string_view object : objects) {
        const std::vector<footprint> kernels =
            footprints_in(object, std::regex("open_gate|hold_stream|set_up_scheduler|close_scheduler"));
        CHECK(kernels.size() == 4);
        for (const footprint& each : kernels) {
            INFO(test::architecture_of(object) << ' ' << each.kernel);
            CHECK((each.stack_bytes == 0 && !each.has_dynamic_stack));
        }
    }
}
