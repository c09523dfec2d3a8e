// The context switch on the CPU; see carrier.h. A worker is one lane, which adds others for a wide thread.
#include <hip/__report/reporter.h>

#include "../context_interface.h"
#include "carrier.h"

namespace hipthreads::detail::context {
namespace {

void report_not_a_block(const char* what, const char* file, const char* function, unsigned line) {
    report_misuse(misuse::not_a_block, what, {file, function, line});
}

}  // namespace

u32 worker_lanes() { return 1; }
bool leaves_shared_memory_behind() { return false; }
u32 stack_for_switch() { return 0; }
lane_mask blocked_fibers() { return cpu::block_runner::current().own_wave().blocked(); }

void prepare(u32* can_switch) {
    if (platform::lane_index() == 0) *can_switch = 1;
}

void enter(u32 launch) {
    if (platform::lane_index() != 0) return;
    __syncthreads();  // The other lanes have now ended.
    platform::own_worker_block().platform_word = 1;
    if (!check_in(blockIdx.z, launch)) return leave();
    work();
}

void leave() { platform::own_worker_block().platform_word = 0; }

void start(u32 width) {
    cpu::thread_here = {width, report_not_a_block};
    width == 1 ? run_fiber() : cpu::block_runner::current().run_in_lanes(width, run_fiber);
    cpu::thread_here = {};
}

void suspend(lane_mask /*fibers*/, bool has_seat) {
    if (!has_seat) return;
    reserve_saved_stack(sizeof(cpu::carrier*));
    saved_stack().at<cpu::carrier*>(0) = &cpu::own_carrier();
    if (!cpu::pass_on(work)) {
        report_no_room_to_park(
            "the system has no more threads or mappings to give, and on the CPU back end each parked thread "
            "takes one of each; park fewer at once");
    }
}

void go_on() {}
void prefetch_saved_stack() {}

void resume(lane_mask /*fibers*/) { cpu::pass_to(*saved_stack().at<cpu::carrier*>(0), work); }

}  // namespace hipthreads::detail::context
