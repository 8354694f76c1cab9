find_package(rapidcheck REQUIRED)

add_library(warren-test-messages STATIC messages.cpp)
target_link_libraries(warren-test-messages PUBLIC warren-test-support)
target_compile_options(warren-test-messages PRIVATE -O2)  # fills and checks payloads of 64 MiB

add_library(warren-test-router STATIC naive_router.cpp)
target_link_libraries(warren-test-router PUBLIC warren-test-messages)
target_compile_options(warren-test-router PRIVATE -O0)

warren_add_tests(warren-routing-tests
  SOURCES offer_test.cpp rewiring_test.cpp routing_test.cpp value_test.cpp
  LIBRARIES warren-test-router warren::broker)

warren_add_tests(warren-api-tests
  SOURCES exchange_test.cpp handover_test.cpp lifetime_test.cpp limits_test.cpp overflow_test.cpp
          queue_test.cpp rpc_test.cpp waiting_test.cpp
          caps_test.cpp precedence_test.cpp priority_test.cpp
  LIBRARIES warren-test-messages)

warren_add_tests(warren-embedded-tests
  SOURCES broker_test.cpp delivery_test.cpp message_test.cpp runtime_test.cpp topic_test.cpp
  LIBRARIES warren-test-messages warren::broker
  LABELS emulated)
if(NOT CMAKE_CROSSCOMPILING)  # RapidCheck is there for the host only
  target_sources(warren-embedded-tests PRIVATE model_test.cpp)
  target_link_libraries(warren-embedded-tests PRIVATE rapidcheck)
endif()
target_compile_definitions(warren-embedded-tests PRIVATE
  TOPIC_CASES_PATH="${PROJECT_SOURCE_DIR}/tests/data/topic_cases.tsv")

warren_add_tests(warren-tests
  SOURCES threads_test.cpp
  LIBRARIES warren-test-messages warren::broker
  LABELS threads emulated)

warren_add_tests(warren-scale-tests
  SOURCES scale_test.cpp
  LIBRARIES warren-test-messages
  LABELS no-sanitizer)

warren_add_tests(warren-fast-path-tests
  SOURCES fast_path_test.cpp seal.cpp
  LIBRARIES warren-test-messages
  LABELS no-sanitizer)

add_library(warren-contract OBJECT contract.cpp)
target_link_libraries(warren-contract PRIVATE warren::warren)
target_compile_options(warren-contract PRIVATE -Werror)

# Each C++ block of these pages becomes a function, which must compile without a warning.
set(snippets "#include \"api/snippet_context.hpp\"\n")
foreach(page patterns api durability)
  set(path ${PROJECT_SOURCE_DIR}/docs/${page}.md)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${path})
  file(READ ${path} text)
  while(text MATCHES "```cpp\n([^`]*)```(.*)")
    string(LENGTH "${text}" id)
    string(APPEND snippets
      "void ${page}_${id}() {\n${CMAKE_MATCH_1}}\n")
    set(text "${CMAKE_MATCH_2}")
  endwhile()
endforeach()
file(CONFIGURE OUTPUT snippets.cpp CONTENT "@snippets@" @ONLY)
add_library(warren-snippets OBJECT ${CMAKE_CURRENT_BINARY_DIR}/snippets.cpp)
target_include_directories(warren-snippets PRIVATE ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(warren-snippets PRIVATE warren::warren)
target_compile_options(warren-snippets PRIVATE -Werror -Wno-shadow)
set_target_properties(warren-snippets PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
