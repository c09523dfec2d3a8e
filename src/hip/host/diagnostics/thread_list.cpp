#include "../life/runtime_table.h"
#include "report_output.h"
#include "stall_report.h"

namespace hipthreads::detail {

void host::print_threads() {
    const std::vector<device_runtime*> runtimes = current_runtimes();
    for (device_runtime* runtime : runtimes) {
        const std::string device =
            runtimes.size() > 1 ? "device " + std::to_string(runtime->device()) + ": " : "";
        print_report("THREADS", device + runtime->list_threads());
    }
    if (runtimes.empty()) print_report("THREADS", describe_no_threads());
}

}  // namespace hipthreads::detail
