hipthreads_add_device_sources(hipthreads ${CMAKE_CURRENT_SOURCE_DIR}/register_frames.cpp)
# With -G too, the context switch must be optimised.
set_source_files_properties(register_frames.cpp TARGET_DIRECTORY hipthreads PROPERTIES COMPILE_OPTIONS -dopt=on)

target_include_directories(hipthreads_headers INTERFACE $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)
# The scheduler's kernel takes as many registers as the hungriest thread function, and parking saves 64. The cap
# leaves the user's kernels alone.
set(compile_flags -rdc=true --extended-lambda --expt-relaxed-constexpr -Xptxas=--device-function-maxrregcount=64)
target_compile_options(hipthreads_headers INTERFACE "$<$<COMPILE_LANGUAGE:CUDA>:${compile_flags}>")
# The scheduler's stack is set at run time, so nvlink need not warn that it cannot work it out.
set(link_flag -Xnvlink=--suppress-stack-size-warning)
target_link_options(hipthreads_headers INTERFACE $<DEVICE_LINK:${link_flag}>)
set_target_properties(hipthreads_headers PROPERTIES
    pkg_config_cflags "${compile_flags}" pkg_config_libs "${link_flag};-Xlinker=-Bsymbolic-functions")

if(HIPTHREADS_INSTALL)
    install(DIRECTORY include/ DESTINATION ${installed_headers})
endif()
