foreach(way find_package pkg_config fetch_content without_testing)
  add_test(NAME package.${way} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/check ${way})
  set(environment
      WARREN_SOURCE=${PROJECT_SOURCE_DIR} WARREN_BUILD=${PROJECT_BINARY_DIR}
      WARREN_LIBDIR=${CMAKE_INSTALL_LIBDIR} CXX=${CMAKE_CXX_COMPILER}
      "CMAKE_GENERATOR=${CMAKE_GENERATOR}")
  set_tests_properties(package.${way} PROPERTIES
                       ENVIRONMENT "${environment}" LABELS no-sanitizer TIMEOUT 600)
endforeach()

# Never built here: this gives the linter the program's flags.
add_library(warren-package-user OBJECT EXCLUDE_FROM_ALL user/main.cpp)
target_link_libraries(warren-package-user PRIVATE warren::warren)
