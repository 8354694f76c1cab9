find_package(Python3 3.10 REQUIRED COMPONENTS Interpreter)

set(names apply http log manual metrics settings)
if(NOT WARREN_SANITIZE)
  list(APPEND names package page)
endif()
set(environment WARREN_BIN=${CMAKE_RUNTIME_OUTPUT_DIRECTORY} WARREN_BUILD=${PROJECT_BINARY_DIR}
                PYTHONPATH=${PROJECT_SOURCE_DIR}/tests/cli)
foreach(name ${names})
  add_test(NAME ops.${name} COMMAND Python3::Interpreter -B -m unittest -v test_${name}
           WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  set_tests_properties(ops.${name} PROPERTIES ENVIRONMENT "${environment}" TIMEOUT 300)
endforeach()
