target_compile_options(hipthreads_headers INTERFACE $<$<COMPILE_LANGUAGE:HIP>:-fgpu-rdc>)
target_link_options(hipthreads_headers INTERFACE $<$<LINK_LANGUAGE:HIP>:-fgpu-rdc --hip-link>)
set_target_properties(hipthreads_headers PROPERTIES
    pkg_config_cflags -fgpu-rdc pkg_config_libs "-fgpu-rdc;--hip-link;-Wl,-Bsymbolic-functions")
if(HIPTHREADS_WARNINGS_AS_ERRORS)
    # ROCm 6.4's rocPRIM has a #warning for gfx950, which it does not know. The shuffle that we take from it does not care.
    target_compile_options(hipthreads_headers INTERFACE $<BUILD_INTERFACE:$<$<COMPILE_LANGUAGE:HIP>:-Wno-error=cpp>>)
endif()
_hipthreads_offer_libhipcxx(hipthreads)

hipthreads_add_device_sources(hipthreads ${CMAKE_CURRENT_SOURCE_DIR}/leaves.cpp)
set_property(SOURCE leaves.cpp TARGET_DIRECTORY hipthreads APPEND PROPERTY COMPILE_OPTIONS -mllvm=-force-attribute=norecurse)
