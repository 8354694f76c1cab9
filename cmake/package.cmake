include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/warren)
set(pkgconfig_dir ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

install(TARGETS warren_client warren_broker warren_c EXPORT warren
        INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(TARGETS warrend warren_cli)
install(DIRECTORY include/warren bindings/c/include/warren TYPE INCLUDE)
install(FILES LICENSE TYPE DOC)

install(EXPORT warren NAMESPACE warren:: FILE warren-targets.cmake DESTINATION ${package_dir})
write_basic_package_version_file(package/warren-config-version.cmake
                                 COMPATIBILITY SameMinorVersion)
install(FILES cmake/warren-config.cmake ${PROJECT_BINARY_DIR}/package/warren-config-version.cmake
        DESTINATION ${package_dir})

# The .pc files name every directory from their own, so the installed tree can move.
file(RELATIVE_PATH pkgconfig_to_include ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig
     ${CMAKE_INSTALL_FULL_INCLUDEDIR})
foreach(name warren warren-broker warren-c)
  configure_file(cmake/${name}.pc.in package/${name}.pc @ONLY)
  install(FILES ${PROJECT_BINARY_DIR}/package/${name}.pc DESTINATION ${pkgconfig_dir})
endforeach()
