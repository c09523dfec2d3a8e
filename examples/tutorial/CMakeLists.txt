# The programs of docs/tutorial.md.
add_example(tutorial_step1 SOURCES HEADERS_ONLY step1.cpp)
add_example(tutorial_step2 SOURCES HEADERS_ONLY step2.cpp)
add_example(tutorial_step3 SOURCES step3.cpp)
if(TARGET Catch2::Catch2WithMain)
    add_example(tutorial_step4 SOURCES step4.cpp)
    target_link_libraries(tutorial_step4 PRIVATE Catch2::Catch2WithMain)
endif()

# Step 5 traces step 3. The trace must have a run of a clerk.
add_test(NAME example.tutorial_step5 COMMAND tutorial_step3)
set_tests_properties(example.tutorial_step5 PROPERTIES
    TIMEOUT 300 ENVIRONMENT HIPTHREADS_TRACE=clerks.json FIXTURES_SETUP tutorial_trace)
add_test(NAME example.tutorial_trace COMMAND ${CMAKE_COMMAND} -E cat clerks.json)
set_tests_properties(example.tutorial_trace PROPERTIES
    TIMEOUT 300 FIXTURES_REQUIRED tutorial_trace PASS_REGULAR_EXPRESSION "\"name\":\"clerk\"")

add_test(NAME example.tutorial_page COMMAND ${CMAKE_COMMAND} -P ${CMAKE_CURRENT_SOURCE_DIR}/check_page.cmake)
set_tests_properties(example.tutorial_page PROPERTIES TIMEOUT 300)
