#include "program.h"
#include "render_std.h"

int main(int argc, char** argv) { return run_ray_tracer(argc, argv, with_std::render); }
