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

set(gpus gfx90a gfx9-4-generic gfx11-generic)
set(ticks 40 10 10)
foreach(gpu tick IN ZIP_LISTS gpus ticks)
    add_test(NAME static.clock.${gpu}
        COMMAND ${CMAKE_HIP_COMPILER} -x hip -std=c++17 --offload-arch=${gpu} -mcode-object-version=6 --offload-device-only
            -fsyntax-only -nogpulib -DTICK=${tick} -I${PROJECT_SOURCE_DIR}/include ${CMAKE_CURRENT_SOURCE_DIR}/clock.cpp)
    set_tests_properties(static.clock.${gpu} PROPERTIES TIMEOUT 300)
endforeach()

get_filename_component(compiler_folder ${CMAKE_HIP_COMPILER} REALPATH)
cmake_path(GET compiler_folder PARENT_PATH compiler_folder)
find_program(HIPTHREADS_LLVM_OBJDUMP llvm-objdump HINTS ${compiler_folder} REQUIRED)
find_program(HIPTHREADS_LLVM_READELF llvm-readelf HINTS ${compiler_folder} REQUIRED)
mark_as_advanced(HIPTHREADS_LLVM_OBJDUMP HIPTHREADS_LLVM_READELF)

add_host_tests(exec_restore_tests exec_restore_test.cpp)
target_compile_definitions(exec_restore_tests PRIVATE LLVM_OBJDUMP="${HIPTHREADS_LLVM_OBJDUMP}")
add_cases(static.exec_restore exec_restore_tests "[exec_restore]" PROGRAM_LIST=${PROJECT_BINARY_DIR}/device_programs.txt)

add_test_program(light_with_threads light_kernels.cpp)
add_test_program(light_without_threads HEADERS_ONLY light_kernels.cpp)
target_compile_definitions(light_with_threads PRIVATE HAS_THREADS)
add_host_tests(footprint_tests footprint_test.cpp)
target_compile_definitions(footprint_tests PRIVATE LLVM_READELF="${HIPTHREADS_LLVM_READELF}"
    WITH_THREADS="$<TARGET_FILE:light_with_threads>" WITHOUT_THREADS="$<TARGET_FILE:light_without_threads>")
add_cases(static.footprint footprint_tests "[footprint]")

# Lists the programs with device code, in all of the project's folders.
function(list_device_programs)
    set(folders ${PROJECT_SOURCE_DIR})
    set(paths "")
    while(folders)
        list(POP_FRONT folders folder)
        get_directory_property(subfolders DIRECTORY ${folder} SUBDIRECTORIES)
        list(APPEND folders ${subfolders})
        get_directory_property(targets DIRECTORY ${folder} BUILDSYSTEM_TARGETS)
        foreach(target IN LISTS targets)
            get_target_property(type ${target} TYPE)
            get_target_property(language ${target} LINKER_LANGUAGE)
            get_target_property(is_excluded ${target} EXCLUDE_FROM_ALL)
            if(type STREQUAL "EXECUTABLE" AND language STREQUAL "HIP" AND NOT is_excluded)
                string(APPEND paths "$<TARGET_FILE:${target}>\n")
            endif()
        endforeach()
    endwhile()
    file(GENERATE OUTPUT ${PROJECT_BINARY_DIR}/device_programs.txt CONTENT "${paths}")
endfunction()
# Deferred until every target exists.
cmake_language(DEFER DIRECTORY ${PROJECT_SOURCE_DIR} CALL list_device_programs)
