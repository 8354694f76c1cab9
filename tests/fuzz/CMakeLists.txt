# libFuzzer comes with clang. Other clang builds only list these, for the linter.
if(NOT CMAKE_CXX_COMPILER_ID STREQUAL "Clang")
  return()
endif()

add_library(warren-fuzz-rig STATIC rig.cpp ../support/scratch_dir.cpp)
target_include_directories(warren-fuzz-rig PUBLIC ..)
target_link_libraries(warren-fuzz-rig PUBLIC warren::broker warren_internal)
add_custom_target(fuzzers)

if(WARREN_SANITIZE MATCHES "address")
  # Counters cost the other tests little, where tracing each comparison would not.
  foreach(library warren_client warren_broker)
    target_compile_options(${library} PRIVATE -fsanitize-coverage=inline-8bit-counters,pc-table)
  endforeach()
else()
  set_target_properties(warren-fuzz-rig PROPERTIES EXCLUDE_FROM_ALL ON)
endif()

# warren_add_fuzzer(<name> <inputs in its test> <source>...)
function(warren_add_fuzzer name runs)
  add_executable(warren-fuzz-${name} ${ARGN})
  target_link_libraries(warren-fuzz-${name} PRIVATE warren-fuzz-rig)
  target_link_options(warren-fuzz-${name} PRIVATE -fsanitize=fuzzer)
  if(WARREN_SANITIZE MATCHES "address")
    add_dependencies(fuzzers warren-fuzz-${name})
    add_test(NAME Fuzz.${name}
             COMMAND warren-fuzz-${name} -seed=1 -runs=${runs} -max_len=256 -timeout=60)
    set_tests_properties(Fuzz.${name} PROPERTIES TIMEOUT 300 LABELS fuzz)
  else()
    set_target_properties(warren-fuzz-${name} PROPERTIES EXCLUDE_FROM_ALL ON)
  endif()
endfunction()

warren_add_fuzzer(protocol 15000 protocol.cpp)
warren_add_fuzzer(requests 1000 requests.cpp)
warren_add_fuzzer(journal 3000 journal.cpp)
warren_add_fuzzer(memory 400 memory.cpp image.cpp traffic.cpp)
