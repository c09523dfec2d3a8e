# cmake --install and CPack.
include(CMakePackageConfigHelpers)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/hipthreads)

install(TARGETS hipthreads hipthreads_headers EXPORT hipthreads)
install(DIRECTORY include/ DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/hipthreads)
install(EXPORT hipthreads NAMESPACE hipthreads:: FILE hipthreads-targets.cmake DESTINATION ${package_dir})

configure_file(cmake/hipthreads-config.cmake.in hipthreads-config.cmake @ONLY)
configure_file(cmake/hipthreads-config-version.cmake.in hipthreads-config-version.cmake @ONLY)
foreach(version ${PROJECT_VERSION} 1.0.0)
    write_basic_package_version_file(version-${version}.cmake VERSION ${version} COMPATIBILITY SameMajorVersion)
    install(FILES ${PROJECT_BINARY_DIR}/version-${version}.cmake DESTINATION ${package_dir})
endforeach()
install(FILES
    cmake/hipthreads-functions.cmake
    cmake/hipthreads-linking.cmake
    ${PROJECT_BINARY_DIR}/hipthreads-config.cmake
    ${PROJECT_BINARY_DIR}/hipthreads-config-version.cmake
    DESTINATION ${package_dir})

# The paths in pkg-config's files start at those files, so that an installed tree can be moved.
file(RELATIVE_PATH pc_prefix ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_PREFIX})
string(REGEX REPLACE "/$" "" pc_prefix ${pc_prefix})
cmake_path(APPEND pc_includedir "\${prefix}" ${CMAKE_INSTALL_INCLUDEDIR})
cmake_path(APPEND pc_libdir "\${prefix}" ${CMAKE_INSTALL_LIBDIR})
list(JOIN built_architectures " " pc_architectures)
get_property(pc_cflags TARGET hipthreads_headers PROPERTY pkg_config_cflags)
get_property(pc_libs TARGET hipthreads_headers PROPERTY pkg_config_libs)
list(JOIN pc_cflags " " pc_cflags)
list(JOIN pc_libs " " pc_libs)
foreach(file hipthreads.pc hipthreads-headers.pc)
    configure_file(cmake/${file}.in ${file} @ONLY)
    install(FILES ${PROJECT_BINARY_DIR}/${file} DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endforeach()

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
