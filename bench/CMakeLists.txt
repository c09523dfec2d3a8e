# Only for a GPU: timing the CPU back end would tell nothing about either.
if(HIPTHREADS_CHOSEN_BACKEND STREQUAL "cpu")
    return()
endif()
find_package(benchmark REQUIRED)

find_package(Boost 1.74 CONFIG REQUIRED COMPONENTS fiber)
add_library(fiber_rival STATIC fiber_rival.cpp)
target_link_libraries(fiber_rival PRIVATE Boost::fiber)
target_compile_features(fiber_rival PRIVATE cxx_std_17)
hipthreads_enable_warnings(fiber_rival)

set(baselines portable)
if(HIPTHREADS_CHOSEN_BACKEND STREQUAL "nvidia")
    set(baselines cuda)
endif()

function(add_benchmark name)
    hipthreads_add_executable(${name} ${ARGN})
    target_include_directories(${name} PRIVATE ${baselines})
    target_link_libraries(${name} PRIVATE benchmark::benchmark_main)
    hipthreads_enable_warnings(${name})
endfunction()

add_benchmark(bench_primitives memory.cpp spawn.cpp locks.cpp many_locks.cpp barrier.cpp bulk.cpp parking.cpp parallel.cpp)
target_link_libraries(bench_primitives PRIVATE fiber_rival)
add_benchmark(bench_applications applications.cpp)
