// The renderer with std::thread. Compare render_hip.h.
#pragma once

#include <thread>
#include <vector>

#include "scene.h"

namespace with_std {

inline std::vector<vec3> render(picture size, void (*show_progress)(unsigned passes_done)) {
    std::vector<vec3> image(size.pixels());
    std::vector<std::thread> threads(std::thread::hardware_concurrency());
    const auto count = static_cast<unsigned>(threads.size());
    for (unsigned pass = 0; pass < picture::passes; ++pass) {
        for (unsigned index = 0; index < count; ++index) {
            threads[index] = std::thread([=, out = image.data()] { size.add_pass(out, pass, index, count); });
        }
        for (auto& thread : threads) thread.join();
        show_progress(pass + 1);
    }
    return image;
}

}  // namespace with_std
