set(environment WARREN_BIN=${CMAKE_RUNTIME_OUTPUT_DIRECTORY}
                RABBITMQ_ROOT=${PROJECT_BINARY_DIR}/rabbitmq
                PYTHONPATH=${PROJECT_SOURCE_DIR}/tests/cli:${PROJECT_SOURCE_DIR}/tests/ops)
foreach(name carrying rabbitmq setup)
  add_test(NAME bridge.${name} COMMAND /usr/bin/python3 -B -m unittest -v test_${name}
           WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  set_tests_properties(bridge.${name} PROPERTIES ENVIRONMENT "${environment}" TIMEOUT 400)
endforeach()
set_tests_properties(bridge.rabbitmq PROPERTIES LABELS no-sanitizer)
