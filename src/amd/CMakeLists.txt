hipthreads_add_device_sources(hipthreads ${CMAKE_CURRENT_SOURCE_DIR}/backend.cpp)
target_include_directories(hipthreads PRIVATE .)
target_link_libraries(hipthreads PRIVATE ${CMAKE_DL_LIBS})

target_compile_options(hipthreads_headers INTERFACE $<$<COMPILE_LANGUAGE:HIP>:-fgpu-rdc>)
target_link_options(hipthreads_headers INTERFACE $<$<LINK_LANGUAGE:HIP>:-fgpu-rdc --hip-link>)
