add_library(warren-test-ledger STATIC footprint.cpp ledger.cpp sender.cpp stage.cpp)
target_link_libraries(warren-test-ledger PUBLIC warren-test-support)

add_executable(warren-soak
  soak/archive.cpp soak/main.cpp soak/recovery.cpp soak/roles.cpp soak/supervisor.cpp)
target_link_libraries(warren-soak PRIVATE warren-test-ledger CLI11::CLI11 fmt::fmt)
set_source_files_properties(soak/main.cpp PROPERTIES COMPILE_OPTIONS -O0)
if(WARREN_SANITIZE)
  set(soak_plan --kills 300 --messages 500000)
else()
  set(soak_plan --kills 1500 --messages 10000000)
endif()
add_test(NAME Soak.LosesNothing COMMAND warren-soak ${soak_plan})
add_test(NAME Soak.ReportsRecoveryTime COMMAND warren-soak --recovery --kills 100)
set_tests_properties(Soak.LosesNothing Soak.ReportsRecoveryTime PROPERTIES TIMEOUT 300)

# The sweeps decode x86-64 instructions and use its debug registers.
if(CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
  find_package(zydis 4 REQUIRED CONFIG)
  warren_add_tests(warren-crash-tests
    SOURCES daemon_victim.cpp instruction.cpp scene.cpp sweep.cpp theatre.cpp tracee.cpp victim.cpp
            caps_test.cpp caretaker_test.cpp consumer_test.cpp dead_letter_test.cpp
            precedence_test.cpp producer_test.cpp reaper_test.cpp shared_loan_test.cpp
            sole_reader_test.cpp topology_test.cpp waiting_test.cpp
    LIBRARIES warren-test-ledger warren_internal fmt::fmt Zydis::Zydis
    LABELS no-sanitizer
    TIMEOUT 1800)
  target_compile_options(warren-crash-tests PRIVATE -O0)
  # Lazy binding would add the dynamic linker's steps to each survey.
  target_link_options(warren-crash-tests PRIVATE LINKER:-z,now)
endif()
