find_program(HIPTHREADS_CUOBJDUMP cuobjdump HINTS ${CUDAToolkit_BIN_DIR})
mark_as_advanced(HIPTHREADS_CUOBJDUMP)
if(NOT HIPTHREADS_CUOBJDUMP)
    message(STATUS "hipthreads: static.switch needs cuobjdump and nvdisasm, and is left out")
    return()
endif()
cmake_path(GET HIPTHREADS_CUOBJDUMP PARENT_PATH tool_folder)

add_host_tests(switch_tests switch_test.cpp)
add_dependencies(switch_tests moves)
target_compile_definitions(switch_tests PRIVATE TOOL_FOLDER="${tool_folder}" PROGRAM="$<TARGET_FILE:moves>")
add_cases(static.switch switch_tests "[switch]")

# The package's flags must leave it more than 150.
add_library(hungry_kernel OBJECT)
hipthreads_add_device_sources(hungry_kernel hungry_kernel.cpp)
target_link_libraries(hungry_kernel PRIVATE hipthreads::headers)
add_test(NAME static.registers COMMAND ${HIPTHREADS_CUOBJDUMP} --dump-resource-usage $<TARGET_OBJECTS:hungry_kernel>)
set_tests_properties(static.registers PROPERTIES TIMEOUT 300 PASS_REGULAR_EXPRESSION "REG:(1[5-9]|2[0-9])[0-9] STACK:0 ")

# nvcc links a program whose host code names a kernel that the device's compilation has left out.
foreach(kernel run_range carry_constant put_piece)
    add_test(NAME static.has_${kernel} COMMAND ${HIPTHREADS_CUOBJDUMP} --dump-resource-usage $<TARGET_FILE:waiting_loop>)
    set_tests_properties(static.has_${kernel} PROPERTIES TIMEOUT 300 PASS_REGULAR_EXPRESSION ${kernel})
endforeach()
