target_compile_options(hipthreads_headers INTERFACE $<$<COMPILE_LANGUAGE:HIP>:-fgpu-rdc>)
target_link_options(hipthreads_headers INTERFACE $<$<LINK_LANGUAGE:HIP>:-fgpu-rdc --hip-link>)
_hipthreads_offer_libhipcxx(hipthreads)
