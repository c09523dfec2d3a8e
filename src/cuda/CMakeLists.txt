hipthreads_add_device_sources(hipthreads ${CMAKE_CURRENT_SOURCE_DIR}/backend.cpp)
target_include_directories(hipthreads PRIVATE .)

target_include_directories(hipthreads_headers INTERFACE $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)
target_compile_options(hipthreads_headers INTERFACE
    "$<$<COMPILE_LANGUAGE:CUDA>:-rdc=true;--extended-lambda;--expt-relaxed-constexpr>")
# The scheduler's stack is set at run time, so nvlink need not warn that it cannot work it out.
target_link_options(hipthreads_headers INTERFACE $<DEVICE_LINK:-Xnvlink=--suppress-stack-size-warning>)

if(HIPTHREADS_INSTALL)
    install(DIRECTORY include/ DESTINATION ${installed_headers})
endif()
