find_package(GTest REQUIRED)
include(GoogleTest)

add_custom_target(threaded-tests)
add_custom_target(emulated-tests)

# warren_add_tests(<name> SOURCES <file>... [LIBRARIES <target>...] [LABELS <label>...]
#                  [TIMEOUT <seconds for each test>])
#
# Builds a GoogleTest program on tests/support and registers each of its tests. The labels are:
#   no-sanitizer  cannot run under a sanitizer
#   threads       shares one Client among threads, which is all that ThreadSanitizer can follow
#   emulated      runs under qemu-user: no exec, ptrace, seccomp or namespaces
# A program that the build's sanitizer would not run is neither built nor registered.
function(warren_add_tests name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "TIMEOUT" "SOURCES;LIBRARIES;LABELS")
  if(NOT arg_TIMEOUT)
    set(arg_TIMEOUT 120)
  endif()
  add_executable(${name} ${arg_SOURCES})
  target_link_libraries(${name} PRIVATE warren-test-support GTest::gtest_main ${arg_LIBRARIES})
  if((WARREN_SANITIZE AND "no-sanitizer" IN_LIST arg_LABELS)
     OR (WARREN_SANITIZE STREQUAL "thread" AND NOT "threads" IN_LIST arg_LABELS))
    set_target_properties(${name} PROPERTIES EXCLUDE_FROM_ALL ON)
    return()
  endif()
  if("threads" IN_LIST arg_LABELS)
    add_dependencies(threaded-tests ${name})
  endif()
  if("emulated" IN_LIST arg_LABELS)
    add_dependencies(emulated-tests ${name})
  endif()
  gtest_discover_tests(${name} DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60 NO_PRETTY_VALUES
                       TEST_LIST discovered PROPERTIES TIMEOUT ${arg_TIMEOUT})

  # gtest_discover_tests flattens a list of labels, so a script of ours sets them after it.
  set(script ${CMAKE_CURRENT_BINARY_DIR}/${name}-labels.cmake)
  file(CONFIGURE OUTPUT ${script} @ONLY CONTENT [[
if(discovered)
  set_tests_properties(${discovered} PROPERTIES LABELS "@arg_LABELS@")
  unset(discovered)
endif()
]])
  set_property(DIRECTORY APPEND PROPERTY TEST_INCLUDE_FILES ${script})
endfunction()

add_subdirectory(support)
add_subdirectory(crash)
add_subdirectory(model)
add_subdirectory(fuzz)

# The optimiser would spend far longer on GoogleTest's macros than the tests below take to run.
add_compile_options(-O0)
add_subdirectory(api)
add_subdirectory(hazards)
add_subdirectory(cli)
add_subdirectory(bindings)
add_subdirectory(package)
add_subdirectory(ops)
add_subdirectory(durable)
add_subdirectory(amqp)
add_subdirectory(bridge)
