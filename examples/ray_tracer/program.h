// All of the ray tracer's program but the threads.
#pragma once

#include <vector>

struct picture;
struct vec3;

using renderer = std::vector<vec3> (*)(picture size, void (*show_progress)(unsigned passes_done));

/// Usage: ray_tracer FILE.png [WIDTH]. Returns the exit status.
int run_ray_tracer(int argc, char** argv, renderer render);
