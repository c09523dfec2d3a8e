#include "program.h"
#include "render_hip.h"

int main(int argc, char** argv) { return run_ray_tracer(argc, argv, with_hip::render); }
