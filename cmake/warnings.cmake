# The warnings for one of this project's own targets, and any further ones.
function(hipthreads_enable_warnings target)
    set(warnings -Wall -Wextra -Wshadow ${ARGN})
    list(JOIN warnings "," host_warnings)
    target_compile_options(${target} PRIVATE
        "$<$<COMPILE_LANGUAGE:CXX,HIP>:${warnings}>"
        "$<$<OR:$<COMPILE_LANG_AND_ID:CXX,Clang>,$<COMPILE_LANGUAGE:HIP>>:-Wthread-safety>"
        "$<$<COMPILE_LANGUAGE:CUDA>:-Xcompiler=${host_warnings}>")
    set_target_properties(${target} PROPERTIES COMPILE_WARNING_AS_ERROR ${HIPTHREADS_WARNINGS_AS_ERRORS})
endfunction()
