find_package(rapidcheck REQUIRED)

add_library(warren-test-gate MODULE gate.cpp)
target_link_libraries(warren-test-gate PRIVATE ${CMAKE_DL_LIBS})
target_compile_options(warren-test-gate PRIVATE -fno-sanitize=all)
target_link_options(warren-test-gate PRIVATE -fno-sanitize=all)

warren_add_tests(warren-durable-tests
  SOURCES disk.cpp host.cpp journal_bytes.cpp
          codec_test.cpp compaction_test.cpp confirm_test.cpp damage_test.cpp
          data_directory_test.cpp dead_letter_test.cpp death_history_test.cpp disk_fault_test.cpp
          expiry_test.cpp exchange_test.cpp fixture_test.cpp power_loss_test.cpp queue_removal_test.cpp queue_test.cpp
          retry_test.cpp
  LIBRARIES warren-test-router warren-test-hazards warren::broker warren_internal rapidcheck
  TIMEOUT 600)
add_dependencies(warren-durable-tests warren-test-gate)
if(WARREN_SANITIZE)
  set(FAKETIME_LIBRARY "")  # it upsets a sanitizer's run time, so its tests are skipped
endif()
target_compile_definitions(warren-durable-tests PRIVATE
  GATE_LIBRARY="$<TARGET_FILE:warren-test-gate>"
  FAKETIME_LIBRARY="${FAKETIME_LIBRARY}"
  JOURNAL_FIXTURE="${PROJECT_SOURCE_DIR}/tests/data/journal-v1")
