set(installed_headers ${CMAKE_INSTALL_INCLUDEDIR}/hipthreads)
find_package(Threads REQUIRED)

# Locks and misuse reports, with no archive.
add_library(hipthreads_headers INTERFACE)
add_library(hipthreads::headers ALIAS hipthreads_headers)
set_target_properties(hipthreads_headers PROPERTIES EXPORT_NAME headers)
target_include_directories(hipthreads_headers INTERFACE
    $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:${installed_headers}>)
string(TOLOWER ${HIPTHREADS_LANGUAGE} language)
target_compile_features(hipthreads_headers INTERFACE cxx_std_17 ${language}_std_17)
target_compile_definitions(hipthreads_headers INTERFACE HIPTHREADS_DEFAULT_VCORES_PER_WGP=${HIPTHREADS_DEFAULT_VCORES_PER_WGP})
# Each shared library has a scheduler of its own, so it must call its own copies of the headers' functions.
target_link_options(hipthreads_headers INTERFACE $<HOST_LINK:LINKER:-Bsymbolic-functions>)

add_library(hipthreads STATIC)
add_library(hipthreads::hipthreads ALIAS hipthreads)

# Parsing HIP's headers takes longer than compiling one of these files, so each side is compiled as one.
file(GLOB device_sources CONFIGURE_DEPENDS hip/device/*.cpp backend/${HIPTHREADS_CHOSEN_BACKEND}/context.cpp)
file(GLOB host_sources CONFIGURE_DEPENDS hip/host/*/*.cpp backend/${HIPTHREADS_CHOSEN_BACKEND}/host.cpp)
foreach(side device host)
    hipthreads_join_sources(${side}_side.cpp ${${side}_sources})
    hipthreads_add_device_sources(hipthreads ${CMAKE_CURRENT_BINARY_DIR}/${side}_side.cpp)
endforeach()
target_link_libraries(hipthreads PUBLIC hipthreads_headers PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
set_target_properties(hipthreads PROPERTIES POSITION_INDEPENDENT_CODE ON ${HIPTHREADS_LANGUAGE}_VISIBILITY_PRESET hidden)
hipthreads_enable_warnings(hipthreads)

add_subdirectory(backend/${HIPTHREADS_CHOSEN_BACKEND})
