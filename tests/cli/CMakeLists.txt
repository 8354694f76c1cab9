find_package(Python3 3.10 REQUIRED COMPONENTS Interpreter)

foreach(name admin command doctor examples failures looking model output patterns publish top usage)
  add_test(NAME cli.${name} COMMAND Python3::Interpreter -B -m unittest -v test_${name}
           WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  set_tests_properties(cli.${name} PROPERTIES
                       ENVIRONMENT WARREN_BIN=${CMAKE_RUNTIME_OUTPUT_DIRECTORY} TIMEOUT 300)
endforeach()

warren_add_tests(warren-inspector-tests
  SOURCES inspector_test.cpp logind_test.cpp ${PROJECT_SOURCE_DIR}/cli/logind.cpp
  LIBRARIES warren::broker)
target_include_directories(warren-inspector-tests PRIVATE ${PROJECT_SOURCE_DIR})
