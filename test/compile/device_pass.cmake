# As a script: looks at a user's sources as the CPU back end does.
cmake_minimum_required(VERSION 3.25)
include(${CMAKE_CURRENT_LIST_DIR}/../../cmake/hipthreads-functions.cmake)
file(WRITE device_pass/app.cpp "#include \"detail/sides.h\"\r\n")
file(WRITE device_pass/detail/sides.h "#include \"../app.cpp\"\r\n#if defined(__HIP_DEVICE_COMPILE__)\r\n#endif")
_hipthreads_warn_of_gpu_only_code(device_pass/app.cpp)
file(WRITE device_pass/dynamic.cpp "void f() {\r\n    extern __shared__ int numbers[];\r\n}")
_hipthreads_warn_of_gpu_only_code(device_pass/dynamic.cpp)
