# cmake --install and CPack.
include(CMakePackageConfigHelpers)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/hipthreads)
set(built_architectures "${CMAKE_${HIPTHREADS_LANGUAGE}_ARCHITECTURES}")

install(TARGETS hipthreads hipthreads_headers EXPORT hipthreads)
install(DIRECTORY include/ DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/hipthreads)
install(EXPORT hipthreads NAMESPACE hipthreads:: FILE hipthreads-targets.cmake DESTINATION ${package_dir})

configure_file(cmake/hipthreads-config.cmake.in hipthreads-config.cmake @ONLY)
write_basic_package_version_file(hipthreads-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES
    cmake/hipthreads-functions.cmake
    ${PROJECT_BINARY_DIR}/hipthreads-config.cmake
    ${PROJECT_BINARY_DIR}/hipthreads-config-version.cmake
    DESTINATION ${package_dir})
install(FILES README.md CHANGELOG.md TYPE DOC)
install(DIRECTORY docs TYPE DOC)

if(PROJECT_IS_TOP_LEVEL)
    set(CPACK_GENERATOR TGZ DEB)
    set(CPACK_PACKAGE_FILE_NAME hipthreads-${HIPTHREADS_CHOSEN_BACKEND}-${PROJECT_VERSION})
    set(CPACK_PACKAGE_CONTACT "The hipthreads maintainers")
    set(CPACK_DEBIAN_PACKAGE_NAME libhipthreads-${HIPTHREADS_CHOSEN_BACKEND}-dev)
    set(CPACK_DEBIAN_PACKAGE_SECTION libdevel)
    # The back ends install the same files.
    set(CPACK_DEBIAN_PACKAGE_PROVIDES libhipthreads-dev)
    set(CPACK_DEBIAN_PACKAGE_CONFLICTS libhipthreads-dev)
    if(HIPTHREADS_CHOSEN_BACKEND STREQUAL "cpu")
        set(CPACK_DEBIAN_PACKAGE_DEPENDS libboost-context-dev)
    endif()
    include(CPack)
endif()
