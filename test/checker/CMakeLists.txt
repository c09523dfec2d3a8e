# The CPU back end's model of a GPU's memory, and the library's protocols under it.
function(add_seeded_program name)
    list(TRANSFORM ARGN REPLACE ".+" "${CMAKE_CURRENT_SOURCE_DIR}/\\0_test.cpp" OUTPUT_VARIABLE files)
    hipthreads_join_sources(${name}.cpp ${files})
    add_test_program(${name} ${CMAKE_CURRENT_BINARY_DIR}/${name}.cpp)
    target_link_libraries(${name} PRIVATE Catch2::Catch2WithMain)
    target_compile_definitions(${name} PRIVATE
        HIPTHREADS_TEST_SEEDS=$<IF:$<BOOL:${is_sanitized}>,40,2000> HIPTHREADS_TEST_DETOURS=$<IF:$<BOOL:${is_sanitized}>,1,2>)
endfunction()

add_seeded_program(seeded_tests litmus queues locks signals channels crossings fibers threads parts scheduler)
# Two workers are too few for three threads, so those must park.
foreach(area run_queue alarm_tree parking_lot lock_word shared_mutex semaphore latch barrier
        condition_variable line atomic_wait call_once channel select crossings offers slab future stop stop_state worklist chunk_pool pairs work_count reports
        gate detach storage
        every_queue_order every_alarm_order every_lot_order every_lock_order every_gift_order every_slab_order
        every_ticket_order every_offer_order)
    add_cases(seeded.${area} seeded_tests "[${area}]" HIPTHREADS_WORKERS=2 HIPTHREADS_STALL_FATAL=1)
endforeach()

# These set the scheduler's state up themselves, so they cannot share a program with threads.
add_seeded_program(bare_tests workers starts seats)
foreach(area pool growth gates slabs relays seats)
    add_cases(seeded.bare.${area} bare_tests "[${area}]")
endforeach()

# These make the host's threads race, which no seed steers.
add_seeded_program(host_order_tests host)
foreach(area first_runtime host)
    add_cases(orders.${area} host_order_tests "[${area}]" HIPTHREADS_WORKERS=2)
endforeach()

# These are built with no sanitizer too, so that the linter reads them.
add_test_program(message_passing message_passing.cpp)
add_test_program(block_sum block_sum.cpp)
add_host_tests(race_tests race_test.cpp)

if(CMAKE_CXX_FLAGS MATCHES "-fsanitize=thread")
    add_test_program(checked_example HEADERS_ONLY ${PROJECT_SOURCE_DIR}/examples/missing_fence.cpp)
    add_dependencies(race_tests message_passing block_sum checked_example)
    add_cases(seeded.fibers seeded_tests "[fibers]" HIPTHREADS_WORKERS=2 HIPTHREADS_STALL_FATAL=1)
    add_cases(race race_tests "[race]")
else()
    # Those with too narrow a scope are races on purpose.
    add_cases(seeded.litmus seeded_tests "[litmus]")
endif()
