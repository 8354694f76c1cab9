install(DIRECTORY ${PROJECT_SOURCE_DIR}/docs/ TYPE DOC)
install(FILES warren.toml DESTINATION ${CMAKE_INSTALL_DATADIR}/warren)
install(FILES warren.service run-warren.mount DESTINATION lib/systemd/system)

install(FILES completion/zsh RENAME _warren DESTINATION ${CMAKE_INSTALL_DATADIR}/zsh/site-functions)
foreach(program warren warrend)
  install(FILES completion/bash RENAME ${program}
          DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
  install(FILES completion/fish RENAME ${program}.fish
          DESTINATION ${CMAKE_INSTALL_DATADIR}/fish/vendor_completions.d)
endforeach()

# Each program writes its own man page, which a build for another machine cannot have it do.
if(NOT CMAKE_CROSSCOMPILING)
  add_custom_command(OUTPUT warren.1 warrend.1 DEPENDS warren_cli warrend
                     COMMAND warren_cli --man-page > warren.1
                     COMMAND warrend --man-page > warrend.1)
  add_custom_target(warren-man-pages ALL DEPENDS warren.1 warrend.1)
  install(FILES ${CMAKE_CURRENT_BINARY_DIR}/warren.1 ${CMAKE_CURRENT_BINARY_DIR}/warrend.1
          DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
endif()

set(CPACK_GENERATOR DEB TGZ)
set(CPACK_PACKAGE_CONTACT "The warren authors")
set(CPACK_PACKAGE_FILE_NAME warren-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_STRIP_FILES ON)
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE
    GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_PRE_BUILD_SCRIPTS ${CMAKE_CURRENT_SOURCE_DIR}/debian/stage.cmake)

set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION net)
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION
    "Queues, exchanges, acknowledgements and calls between processes. This package
has the daemon, the command, a systemd service, and the libraries.")
set(CPACK_DEBIAN_PACKAGE_DEPENDS "passwd, procps")
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA conffiles postinst prerm triggers)
list(TRANSFORM CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/debian/)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
include(CPack)
