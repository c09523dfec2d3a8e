set(installed_headers ${CMAKE_INSTALL_INCLUDEDIR}/hipthreads)
find_package(Threads REQUIRED)

# Locks and misuse reports, with no archive.
add_library(hipthreads_headers INTERFACE)
add_library(hipthreads::headers ALIAS hipthreads_headers)
set_target_properties(hipthreads_headers PROPERTIES EXPORT_NAME headers)
target_include_directories(hipthreads_headers INTERFACE
    $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:${installed_headers}>)
string(TOLOWER ${HIPTHREADS_LANGUAGE} language)
target_compile_features(hipthreads_headers INTERFACE cxx_std_17 ${language}_std_17)

add_library(hipthreads STATIC)
add_library(hipthreads::hipthreads ALIAS hipthreads)
hipthreads_add_device_sources(hipthreads
    hip/device_memory.cpp
    hip/device_resources.cpp
    hip/device_runtime.cpp
    hip/device_threads.cpp
    hip/entry_points.cpp
    hip/host_threads.cpp
    hip/record_pool.cpp
    hip/report_output.cpp
    hip/service.cpp
    hip/stall_watch.cpp
    hip/stop_channel.cpp
    hip/worker.cpp)
target_link_libraries(hipthreads PUBLIC hipthreads_headers PRIVATE Threads::Threads)
set_target_properties(hipthreads PROPERTIES POSITION_INDEPENDENT_CODE ON)
hipthreads_enable_warnings(hipthreads)

if(HIPTHREADS_CHOSEN_BACKEND STREQUAL "amd")
    add_subdirectory(amd)
elseif(HIPTHREADS_CHOSEN_BACKEND STREQUAL "nvidia")
    add_subdirectory(cuda)
else()
    add_subdirectory(cpu)
endif()
