#include <map>
#include <string>

#include "scenario.h"

namespace {

std::map<std::string, void (*)()>& scenarios() {
    static std::map<std::string, void (*)()> all;
    return all;
}

}  // namespace

bool test::add_scenario(const char* name, void (*run)()) { return scenarios().emplace(name, run).second; }

int main(int argc, char** argv) {
    std::setvbuf(stdout, nullptr, _IOLBF, 0);
    try {
        scenarios().at(argc == 2 ? argv[1] : "")();
    } catch (const std::exception& error) {
        std::printf("threw: %s\n", error.what());
        return 1;
    }
    std::puts("finished");
}
