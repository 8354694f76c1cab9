add_library(warren-test-hazards STATIC backlog.cpp privilege.cpp timed_waits.cpp)
target_link_libraries(warren-test-hazards PUBLIC warren-test-ledger)

warren_add_tests(warren-hazard-tests
  SOURCES access_test.cpp buggy_client_test.cpp daemon_death_test.cpp directory_test.cpp
          shared_loan_test.cpp signals_test.cpp sleep_test.cpp static_handles_test.cpp
  LIBRARIES warren-test-hazards warren::broker warren_internal
  TIMEOUT 900)

# These count or limit the memory of a process, or preload a library, all of which a sanitizer's
# run time upsets.
find_file(FAKETIME_LIBRARY faketime/libfaketimeMT.so.1 REQUIRED
          PATHS /usr/lib/${CMAKE_LIBRARY_ARCHITECTURE} /usr/lib64 /usr/lib)
warren_add_tests(warren-resource-tests
  SOURCES client_death_test.cpp memory_test.cpp process_limits_test.cpp wall_clock_test.cpp
  LIBRARIES warren-test-hazards
  LABELS no-sanitizer
  TIMEOUT 900)
target_compile_definitions(warren-resource-tests PRIVATE FAKETIME_LIBRARY="${FAKETIME_LIBRARY}")
