foreach(gpu gfx90a gfx942 gfx1100 gfx1201)
    add_custom_command(OUTPUT ${gpu}.s
        COMMAND ${CMAKE_HIP_COMPILER} -x hip -std=c++17 -O3 --offload-arch=${gpu} --offload-device-only -S
            -Wno-unused-command-line-argument -I${PROJECT_SOURCE_DIR}/include
            ${CMAKE_CURRENT_SOURCE_DIR}/probes.cpp -o ${gpu}.s
        DEPENDS probes.cpp hipthreads)
    list(APPEND assembly ${gpu}.s)
endforeach()

add_host_tests(isa_tests isa_test.cpp ${assembly})
set_source_files_properties(${assembly} PROPERTIES HEADER_FILE_ONLY ON)
target_compile_definitions(isa_tests PRIVATE ASSEMBLY_FOLDER="${CMAKE_CURRENT_BINARY_DIR}")
add_cases(static.isa isa_tests "[isa]")
