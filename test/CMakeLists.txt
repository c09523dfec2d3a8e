hipthreads_add_executable(smoke smoke.cpp)
hipthreads_enable_warnings(smoke)
