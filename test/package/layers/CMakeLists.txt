# Plain C++ programs, each over a plain library, over a library with device code.

# add_layers(name kind source library)
function(add_layers name kind source library)
    add_library(${name}_inner ${kind})
    hipthreads_add_device_sources(${name}_inner ${source})
    target_link_libraries(${name}_inner PRIVATE ${library})
    add_library(layers::${name} ALIAS ${name}_inner)

    add_library(${name}_middle STATIC middle.cpp)
    target_link_libraries(${name}_middle PRIVATE layers::${name})
    add_executable(over_${name} main.cpp)
    target_link_libraries(over_${name} PRIVATE $<BUILD_INTERFACE:${name}_middle>)
    add_run(over_${name})
endfunction()

add_layers(static STATIC with_thread.cpp hipthreads::hipthreads)
add_layers(object OBJECT with_thread.cpp hipthreads::hipthreads)
add_layers(shared SHARED with_thread.cpp hipthreads::hipthreads)
add_layers(headers OBJECT with_reduction.cpp hipthreads::headers)

# A library that is switched off must not break the link.
add_executable(switched_off ../unrelated.cpp)
target_link_libraries(switched_off PRIVATE $<$<BOOL:OFF>:static_middle>)

if(HIPTHREADS_BACKEND STREQUAL "nvidia")
    add_executable(with_own_kernel main.cpp own_kernel.cu)
    target_link_libraries(with_own_kernel PRIVATE object_middle)
endif()
