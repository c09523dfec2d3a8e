target_compile_options(hipthreads_headers INTERFACE $<$<COMPILE_LANGUAGE:HIP>:-fgpu-rdc>)
target_link_options(hipthreads_headers INTERFACE $<$<LINK_LANGUAGE:HIP>:-fgpu-rdc --hip-link>)
_hipthreads_offer_libhipcxx(hipthreads)

hipthreads_add_device_sources(hipthreads ${CMAKE_CURRENT_SOURCE_DIR}/leaves.cpp)
set_property(SOURCE leaves.cpp TARGET_DIRECTORY hipthreads APPEND PROPERTY COMPILE_OPTIONS -mllvm=-force-attribute=norecurse)
