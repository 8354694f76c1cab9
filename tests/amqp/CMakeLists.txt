# The system's own Python is the one that has the packaged pika and Celery.
set(environment WARREN_BIN=${CMAKE_RUNTIME_OUTPUT_DIRECTORY}
                PYTHONPATH=${PROJECT_SOURCE_DIR}/tests/cli:${PROJECT_SOURCE_DIR}/tests/ops)
foreach(name access behaviour clients native restart users)
  add_test(NAME amqp.${name} COMMAND /usr/bin/python3 -B -m unittest -v test_${name}
           WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  set_tests_properties(amqp.${name} PROPERTIES ENVIRONMENT "${environment}" TIMEOUT 300)
endforeach()

warren_add_tests(warren-amqp-tests SOURCES wire_peer.cpp codec_test.cpp flow_test.cpp guards_test.cpp
                 LIBRARIES warren_amqp LABELS threads)
if(WARREN_SANITIZE STREQUAL "thread")
  target_compile_definitions(warren-amqp-tests PRIVATE THREAD_SANITIZED)
endif()
