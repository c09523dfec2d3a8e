# As a script: sees which AMD GPUs the headers refuse. The preprocessor is enough for that, and takes little time.
cmake_minimum_required(VERSION 3.25)

# Sets `status` and `errors`.
macro(preprocess header gpu)
    execute_process(
        COMMAND ${COMPILER} -x hip -std=c++17 -E --offload-device-only --offload-arch=${gpu} -mcode-object-version=6
            -nogpulib ${ARGN} -I${INCLUDE} -include ${header} /dev/null
        RESULT_VARIABLE status OUTPUT_QUIET ERROR_VARIABLE errors)
endmacro()

function(expect_refusal reason gpu)
    preprocess(hip/mutex ${gpu} ${ARGN})
    # Not every Clang knows every GPU.
    if(status EQUAL 0 OR NOT errors MATCHES "hipthreads does not support ${reason}|invalid target ID")
        message(SEND_ERROR "${gpu} ${ARGN} is not refused:\n${errors}")
    endif()
endfunction()

foreach(gpu gfx906 gfx908 gfx1010 gfx1250)
    expect_refusal("this AMD GPU" ${gpu})
endforeach()
expect_refusal("waves of 64" gfx1100 -mwavefrontsize64)

# The refusal says which GPUs to use instead. Each of those must be accepted.
preprocess(hip/__platform/amd_targets.h gfx906 -nogpuinc)
string(REGEX MATCH "It supports [^\n]*" advice "${errors}")
string(REGEX MATCHALL "gfx[0-9]+ to gfx[0-9]+|gfx[-0-9a-z]+" entries "${advice}")
set(advised "")
foreach(entry IN LISTS entries)
    if(entry MATCHES "gfx([0-9]+) to gfx([0-9]+)")
        foreach(number RANGE ${CMAKE_MATCH_1} ${CMAKE_MATCH_2})
            list(APPEND advised gfx${number})
        endforeach()
    else()
        list(APPEND advised ${entry})
    endif()
endforeach()
if(NOT "gfx942" IN_LIST advised)
    message(SEND_ERROR "The refusal does not name the GPUs that are supported:\n${errors}")
endif()
foreach(gpu IN LISTS advised)
    preprocess(hip/__platform/amd_targets.h ${gpu} -nogpuinc)
    if(NOT status EQUAL 0)
        message(SEND_ERROR "${gpu} is refused:\n${errors}")
    endif()
endforeach()
