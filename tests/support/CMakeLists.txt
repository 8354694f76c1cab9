add_library(warren-test-support STATIC
  child.cpp daemon.cpp eventually.cpp fails_with.cpp scratch_dir.cpp)
target_include_directories(warren-test-support PUBLIC ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(warren-test-support PUBLIC warren::warren GTest::gtest)
target_compile_definitions(warren-test-support PRIVATE WARREND_PATH="$<TARGET_FILE:warrend>")
if(NOT CMAKE_CROSSCOMPILING)
  add_dependencies(warren-test-support warrend)
endif()
