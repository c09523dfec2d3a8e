# A project of a user's. It gets hipthreads from a package, or from GIT_URL if that is set.
cmake_minimum_required(VERSION 3.25)
project(outside LANGUAGES CXX)

if(GIT_URL)
    include(FetchContent)
    FetchContent_Declare(hipthreads GIT_REPOSITORY ${GIT_URL} GIT_TAG ${GIT_TAG})
    FetchContent_MakeAvailable(hipthreads)
    if(TARGET device_tests OR TARGET word_count)
        message(FATAL_ERROR "FetchContent added hipthreads' tests or examples")
    endif()
else()
    find_package(hipthreads 0.1 REQUIRED)
    find_package(hipthreads 0.2 REQUIRED)
endif()

hipthreads_add_executable(app app.cpp)
add_executable(unrelated unrelated.cpp)
