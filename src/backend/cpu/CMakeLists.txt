find_package(Boost 1.74 CONFIG REQUIRED COMPONENTS context)

# This back end's HIP runtime. It is shared, so that a program and its libraries have the same devices.
# The model tells the sanitizers what to see.
set(memory_model
    memory_model/lane_clocks.cpp memory_model/memory_model.cpp memory_model/race_clocks.cpp memory_model/stale_view.cpp)
set_source_files_properties(${memory_model} PROPERTIES COMPILE_OPTIONS -fno-sanitize=all)
# Lanes that take turns share this code's data, and that must neither order them nor count as a race.
set(lanes block_runner.cpp coroutine.cpp lane_calls.cpp wave.cpp)
set_source_files_properties(${lanes} PROPERTIES COMPILE_OPTIONS -fno-sanitize=thread)
add_library(hipthreads_cpu SHARED
    ${memory_model}
    ${lanes}
    carrier.cpp
    device.cpp
    device_calls.cpp
    memory_calls.cpp
    order_search.cpp
    overflow_signal.cpp
    stream_calls.cpp
    timeline.cpp)
target_include_directories(hipthreads_cpu PUBLIC
    $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:${installed_headers}>)
target_include_directories(hipthreads_cpu PRIVATE ${PROJECT_SOURCE_DIR}/include)
target_compile_features(hipthreads_cpu PUBLIC cxx_std_17)
target_link_libraries(hipthreads_cpu PRIVATE Boost::context Threads::Threads)
# Its threads outlast a library that loaded it.
target_link_options(hipthreads_cpu PRIVATE LINKER:-z,nodelete)
set_target_properties(hipthreads_cpu PROPERTIES EXPORT_NAME cpu SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
hipthreads_enable_warnings(hipthreads_cpu)

# Here a function has one body for the host and the device, so a host's loop also names the code of a thread's.
target_link_libraries(hipthreads_headers INTERFACE hipthreads hipthreads_cpu)
set_target_properties(hipthreads_headers PROPERTIES
    pkg_config_libs "-L\${libdir};-lhipthreads;-lhipthreads_cpu;-lpthread;-ldl;-Wl,-Bsymbolic-functions")
target_link_libraries(hipthreads PRIVATE $<BUILD_INTERFACE:Boost::headers>)

if(HIPTHREADS_INSTALL)
    install(TARGETS hipthreads_cpu EXPORT hipthreads)
    install(DIRECTORY include/ DESTINATION ${installed_headers})
endif()
