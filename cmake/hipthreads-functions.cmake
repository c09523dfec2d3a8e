# Shared by the build and the installed package.
include("${CMAKE_CURRENT_LIST_DIR}/hipthreads-linking.cmake")

# A macro, because enable_language must run at file scope.
macro(hipthreads_enable_backend backend)
    if("${backend}" STREQUAL "amd")
        set(HIPTHREADS_LANGUAGE HIP)
    elseif("${backend}" STREQUAL "nvidia")
        set(HIPTHREADS_LANGUAGE CUDA)
    else()
        set(HIPTHREADS_LANGUAGE CXX)
    endif()
    enable_language(${HIPTHREADS_LANGUAGE})
    if(HIPTHREADS_LANGUAGE STREQUAL "HIP" AND CMAKE_HIP_COMPILER_VERSION AND CMAKE_HIP_COMPILER_VERSION VERSION_LESS 20)
        message(FATAL_ERROR "hipthreads needs Clang 20 or later, as in ROCm 7.0, but ${CMAKE_HIP_COMPILER} is "
            "${CMAKE_HIP_COMPILER_VERSION}. That compiles __shared__ variables in the functions that a thread calls to a trap.")
    endif()
    set_property(GLOBAL PROPERTY hipthreads_language ${HIPTHREADS_LANGUAGE})
    set_property(GLOBAL PROPERTY hipthreads_architectures "${CMAKE_${HIPTHREADS_LANGUAGE}_ARCHITECTURES}")
endmacro()

# hipthreads_add_device_sources(target sources...)
# Adds .cpp or .hip sources to a target, compiled for the back end.
macro(hipthreads_add_device_sources)
    _hipthreads_enable_language()
    _hipthreads_add_device_sources(${ARGV})
endmacro()

# hipthreads_add_executable(name [HEADERS_ONLY] sources...)
# A program for the back end that links the archive, or with HEADERS_ONLY only uses the locks and misuse reports.
macro(hipthreads_add_executable)
    _hipthreads_enable_language()
    _hipthreads_add_executable(${ARGV})
endmacro()

# Programs written for hipThreads get libhipcxx without naming it. Each machine looks for its own.
function(_hipthreads_offer_libhipcxx target)
    find_package(libhipcxx QUIET CONFIG GLOBAL)
    if(libhipcxx_FOUND)
        target_link_libraries(${target} INTERFACE $<BUILD_INTERFACE:libhipcxx::libhipcxx>)
    endif()
endfunction()

# After FetchContent the language is enabled only in hipthreads' own folder.
macro(_hipthreads_enable_language)
    get_property(_hipthreads_language GLOBAL PROPERTY hipthreads_language)
    if(NOT CMAKE_${_hipthreads_language}_COMPILER_LOADED)
        enable_language(${_hipthreads_language})
    endif()
endmacro()

function(_hipthreads_add_device_sources target)
    get_property(language GLOBAL PROPERTY hipthreads_language)
    get_property(architectures GLOBAL PROPERTY hipthreads_architectures)
    target_sources(${target} PRIVATE ${ARGN})
    list(FILTER ARGN INCLUDE REGEX "\\.(cpp|cc|cxx|hip|cu)$")
    set_source_files_properties(${ARGN} TARGET_DIRECTORY ${target} PROPERTIES LANGUAGE ${language})
    if(language STREQUAL "CXX")
        _hipthreads_warn_of_gpu_only_code(${ARGN})
    else()
        set_target_properties(${target} PROPERTIES ${language}_ARCHITECTURES "${architectures}")
    endif()
    if(language STREQUAL "CUDA")
        set_target_properties(${target} PROPERTIES CUDA_SEPARABLE_COMPILATION ON)
    elseif(language STREQUAL "HIP")
        set_target_properties(${target} PROPERTIES LINKER_LANGUAGE HIP)
        _hipthreads_hide_code_handles(${target})
    endif()
endfunction()

# The CPU back end compiles a file once, as host code, and `__shared__` is static there. This looks in the files, and in what they include by a path from
# their own folder.
function(_hipthreads_warn_of_gpu_only_code)
    set(seen "")
    while(ARGN)
        list(POP_FRONT ARGN file)
        get_filename_component(file "${file}" ABSOLUTE)
        if(file IN_LIST seen OR NOT EXISTS "${file}" OR IS_DIRECTORY "${file}")
            continue()
        endif()
        list(APPEND seen "${file}")
        get_filename_component(folder "${file}" DIRECTORY)
        file(READ "${file}" text)
        if(text MATCHES "#[ \t]*(el)?if[^\n]*(__HIP_DEVICE_COMPILE__|__CUDA_ARCH__)" AND NOT text MATCHES "HIPTHREADS_CPU_RUNTIME")
            string(REGEX MATCH "__HIP_DEVICE_COMPILE__|__CUDA_ARCH__" macro "${text}")
            message(WARNING "${file} tests ${macro}, which hipthreads' CPU back end never defines, so kernels and threads "
                "will run the host's branch. Where HIPTHREADS_CPU_RUNTIME is defined, choose with hip::cpu::in_kernel().")
        endif()
        if(text MATCHES "(^|\n)[^\n/\"]*extern[ \t]+__shared__" AND NOT text MATCHES "HIPTHREADS_CPU_RUNTIME")
            message(WARNING "${file} has extern __shared__, which will fail to compile with conflicting specifiers. A thread "
                "has no dynamic __shared__ memory, so give its array a fixed size. In a kernel, use hip::dynamic_shared<T>().")
        endif()
        string(REGEX MATCHALL "#[ \t]*include[ \t]*\"[^\"\n]+" includes "${text}")
        list(TRANSFORM includes REPLACE "^[^\"]*\"" "${folder}/")
        list(APPEND ARGN ${includes})
    endwhile()
endfunction()

# Clang leaves a handle of device code undefined if it finds one of that name in a shared library on the link line,
# and all that link the archive have the same ones.
function(_hipthreads_hide_code_handles target)
    get_target_property(type ${target} TYPE)
    get_target_property(folder ${target} SOURCE_DIR)
    if(type STREQUAL "SHARED_LIBRARY" AND folder STREQUAL CMAKE_CURRENT_SOURCE_DIR)
        add_custom_command(TARGET ${target} POST_BUILD VERBATIM COMMAND ${CMAKE_OBJCOPY} --wildcard
            --strip-symbol=__hip_gpubin_handle_* --strip-symbol=__hip_fatbin_* $<TARGET_FILE:${target}>)
    endif()
endfunction()

function(_hipthreads_add_executable name)
    cmake_parse_arguments(PARSE_ARGV 1 given HEADERS_ONLY "" "")
    add_executable(${name})
    _hipthreads_add_device_sources(${name} ${given_UNPARSED_ARGUMENTS})
    if(given_HEADERS_ONLY)
        target_link_libraries(${name} PRIVATE hipthreads::headers)
    else()
        target_link_libraries(${name} PRIVATE hipthreads::hipthreads)
    endif()
endfunction()
