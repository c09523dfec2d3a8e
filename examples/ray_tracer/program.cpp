#include "program.h"

#define STB_IMAGE_WRITE_IMPLEMENTATION
#include <stb_image_write.h>

#include <algorithm>
#include <cerrno>
#include <charconv>
#include <iostream>
#include <string>
#include <system_error>

#include "scene.h"

namespace {

unsigned parse_width(std::string_view text) {
    unsigned width = 0;
    const char* const end = text.data() + text.size();
    if (std::from_chars(text.data(), end, width).ptr != end || width < 16 || width > 16384) {
        throw std::invalid_argument("the width is '" + std::string(text) + "', but must be 16 to 16384");
    }
    return width;
}

void show_progress(unsigned passes_done) {
    std::cerr << "\rpass " << passes_done << " of " << picture::passes
              << (passes_done == picture::passes ? "\n" : "");
}

/// Traces some pixels again. Rounding sends the odd ray another way on a GPU, so it compares the mean
/// difference.
void check(picture size, const std::vector<vec3>& image) {
    constexpr unsigned probes = 100;
    float difference = 0;
    for (unsigned probe = 0; probe < probes; ++probe) {
        const auto pixel = static_cast<unsigned>(std::uint64_t{size.pixels() - 1} * probe / (probes - 1));
        vec3 error = image[pixel];
        for (unsigned pass = 0; pass < picture::passes; ++pass) error = error - size.shade(pixel, pass);
        difference += std::sqrt(error.dot(error)) / probes;
    }
    if (!(difference < 0.005F)) throw std::runtime_error("the image differs from one traced without threads");
}

void write_png(const char* path, picture size, const std::vector<vec3>& image) {
    std::vector<unsigned char> bytes;
    for (const vec3& pixel : image) {
        for (const float light : {pixel.x, pixel.y, pixel.z}) {
            bytes.push_back(static_cast<unsigned char>(255 * std::sqrt(std::clamp(light, 0.0F, 1.0F))));
        }
    }
    if (stbi_write_png(path, static_cast<int>(size.width), static_cast<int>(size.height), 3, bytes.data(),
                       0) == 0) {
        throw std::system_error(errno, std::generic_category(), std::string("cannot write '") + path + "'");
    }
}

}  // namespace

int run_ray_tracer(int argc, char** argv, renderer render) try {
    if (argc != 2 && argc != 3) {
        std::cerr << "Usage: ray_tracer FILE.png [WIDTH]\n";
        return 2;
    }
    const unsigned width = argc == 3 ? parse_width(argv[2]) : 960;
    const picture size{width, width * 9 / 16};
    const std::vector<vec3> image = render(size, show_progress);
    check(size, image);
    write_png(argv[1], size, image);
    std::cout << "wrote " << argv[1] << '\n';
    return 0;
} catch (const std::exception& error) {
    std::cerr << "ray_tracer: " << error.what() << '\n';
    return 1;
}
