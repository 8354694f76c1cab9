# Relacy's fibres confuse the sanitizers.
if(WARREN_SANITIZE)
  return()
endif()

add_compile_options(-O1)
find_path(WARREN_RELACY_DIR relacy/relacy.hpp REQUIRED)

# The product's own sources, compiled against the headers in stand_ins/ and with system.cpp in place
# of futex.cpp.
file(GLOB product CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/shm/*.cpp)
list(FILTER product EXCLUDE REGEX "/(futex|automaton[a-z_]*|liveness)\\.cpp$")
add_library(warren-model-product OBJECT ${product} ${PROJECT_SOURCE_DIR}/client/wait_set.cpp
                                        ../support/scratch_dir.cpp)
set_target_properties(warren-model-product PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
target_include_directories(warren-model-product PUBLIC stand_ins .. ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(warren-model-product PUBLIC warren_internal)
# Each memcpy must be a call, for the checker to see it. A fortified longjmp refuses fibres.
target_compile_options(warren-model-product PUBLIC -fno-builtin-memcpy -U_FORTIFY_SOURCE)
target_link_options(warren-model-product INTERFACE LINKER:--wrap=memcpy)

add_library(warren-model-scenarios OBJECT checker.cpp claimants.cpp claims.cpp options.cpp sleeps.cpp
                                          stage.cpp system.cpp traffic.cpp watchers.cpp)
set_source_files_properties(checker.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
target_include_directories(warren-model-scenarios SYSTEM PRIVATE ${WARREN_RELACY_DIR})
target_link_libraries(warren-model-scenarios PUBLIC warren-model-product)

add_executable(warren-model-survey survey.cpp)
target_link_libraries(warren-model-survey PRIVATE warren-model-scenarios warren-model-product)

# warren_add_tests would link the library as it ships.
add_executable(warren-model-tests orderings_test.cpp)
target_link_libraries(warren-model-tests PRIVATE warren-model-scenarios warren-model-product
                                                 GTest::gtest_main)
gtest_discover_tests(warren-model-tests DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60
                     NO_PRETTY_VALUES PROPERTIES TIMEOUT 600 LABELS model)
