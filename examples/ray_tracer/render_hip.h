// The renderer with hip::wthread. Compare render_std.h.
#pragma once

#include <hip/guards>
#include <hip/thread>
#include <vector>

#define SCENE_CODE __host__ __device__
#include "scene.h"

namespace with_hip {

inline std::vector<vec3> render(picture size, void (*show_progress)(unsigned passes_done)) {
    const hip::pinned_buffer<vec3> image(size.pixels());
    std::vector<hip::wthread> threads(hip::wthread::hardware_concurrency());
    const auto count = static_cast<unsigned>(threads.size());
    for (unsigned pass = 0; pass < picture::passes; ++pass) {
        for (unsigned index = 0; index < count; ++index) {
            threads[index] = hip::wthread(32, [=, out = image.data()] __device__ {
                size.add_pass(out, pass, index * 32 + hip::this_thread::get_fiber_id(), count * 32);
            });
        }
        for (auto& thread : threads) thread.join();
        show_progress(pass + 1);
    }
    return {image.data(), image.data() + image.size()};
}

}  // namespace with_hip
