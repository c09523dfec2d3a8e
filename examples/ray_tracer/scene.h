// A path tracer for a few spheres under a sky. It knows nothing of threads.
#pragma once

#include <cmath>
#include <cstdint>

#ifndef SCENE_CODE
#define SCENE_CODE
#endif

struct vec3 {
    float x, y, z;

    SCENE_CODE vec3 operator+(vec3 other) const { return {x + other.x, y + other.y, z + other.z}; }
    SCENE_CODE vec3 operator-(vec3 other) const { return {x - other.x, y - other.y, z - other.z}; }
    SCENE_CODE vec3 operator*(vec3 other) const { return {x * other.x, y * other.y, z * other.z}; }
    SCENE_CODE vec3 operator*(float factor) const { return {x * factor, y * factor, z * factor}; }
    SCENE_CODE float dot(vec3 other) const { return x * other.x + y * other.y + z * other.z; }
    SCENE_CODE vec3 unit() const { return *this * (1 / sqrtf(dot(*this))); }
};

struct sphere {
    vec3 centre;
    float radius;
    vec3 colour;
    bool is_mirror;

    /// Negative if the ray misses.
    SCENE_CODE float distance(vec3 origin, vec3 direction) const {
        const vec3 offset = centre - origin;
        const float along = offset.dot(direction);
        const float squared = along * along - offset.dot(offset) + radius * radius;
        return squared < 0 ? -1 : along - sqrtf(squared);
    }
};

constexpr int sphere_count = 26;

/// The ground, and a grid of five by five.
SCENE_CODE inline sphere sphere_number(int index) {
    if (index == sphere_count - 1) return {{0, -100, 0}, 100, {0.6F, 0.6F, 0.6F}, false};
    const int whole_rows = index / 5;
    const auto row = static_cast<float>(whole_rows);
    const auto column = static_cast<float>(index % 5);
    return {{column - 2, 0.36F, 2 - row},
            0.4F,
            {0.15F + 0.2F * column, 0.55F, 0.95F - 0.2F * row},
            index % 3 == 0};
}

struct random_numbers {
    /// From -1 to 1.
    SCENE_CODE float next() {
        state = state * 6364136223846793005ULL + 1442695040888963407ULL;
        return static_cast<float>(state >> 40) / (1 << 23) - 1;
    }

    std::uint64_t state;
};

SCENE_CODE inline vec3 trace(vec3 origin, vec3 direction, random_numbers& random) {
    vec3 filter{1, 1, 1};
    for (int bounce = 0; bounce < 8; ++bounce) {
        int nearest = -1;
        float reach = 1e9F;
        for (int index = 0; index < sphere_count; ++index) {
            const float distance = sphere_number(index).distance(origin, direction);
            if (distance < 1e-3F || distance > reach) continue;
            nearest = index;
            reach = distance;
        }
        if (nearest < 0) return filter * (vec3{0.8F, 0.9F, 1} - vec3{0.4F, 0.3F, 0} * direction.y);
        const sphere hit = sphere_number(nearest);
        origin = origin + direction * reach;
        const vec3 normal = (origin - hit.centre).unit();
        const vec3 jitter = vec3{random.next(), random.next(), random.next()}.unit();
        direction =
            (hit.is_mirror ? direction - normal * (2 * direction.dot(normal)) : normal + jitter * 0.99F)
                .unit();
        filter = filter * hit.colour;
    }
    return {0, 0, 0};
}

/// An image is the sum of its passes.
struct picture {
    static constexpr unsigned passes = 8;
    static constexpr unsigned samples_per_pass = 8;

    SCENE_CODE unsigned pixels() const { return width * height; }

    SCENE_CODE vec3 shade(unsigned pixel, unsigned pass) const {
        random_numbers random{(std::uint64_t{pixel} * passes + pass) * 0x9e3779b97f4a7c15};
        const unsigned row = pixel / width;
        const float across = static_cast<float>(pixel % width) - static_cast<float>(width) / 2;
        const float down = static_cast<float>(row) - static_cast<float>(height) / 2;
        vec3 sum{0, 0, 0};
        for (unsigned sample = 0; sample < samples_per_pass; ++sample) {
            const vec3 offset{across + random.next() / 2, -down + random.next() / 2, 0};
            const vec3 direction = vec3{-0.15F, -0.33F, -1} + offset * (1 / static_cast<float>(width));
            sum = sum + trace({1.2F, 2.6F, 7.5F}, direction.unit(), random);
        }
        return sum * (1.0F / (passes * samples_per_pass));
    }

    /// Adds one pass to every `step`th pixel, from `first` on.
    SCENE_CODE void add_pass(vec3* image, unsigned pass, unsigned first, unsigned step) const {
        for (unsigned pixel = first; pixel < pixels(); pixel += step) {
            image[pixel] = (pass == 0 ? vec3{0, 0, 0} : image[pixel]) + shade(pixel, pass);
        }
    }

    unsigned width;
    unsigned height;
};
