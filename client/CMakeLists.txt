find_path(WARREN_CONCURRENTQUEUE_DIR concurrentqueue.h
          PATH_SUFFIXES concurrentqueue concurrentqueue/moodycamel REQUIRED)
find_path(WARREN_XXHASH_DIR xxhash.h REQUIRED)

# What the project's own sources need. All of it is headers, so users of the libraries need none.
add_library(warren_internal INTERFACE)
target_include_directories(warren_internal INTERFACE ${PROJECT_SOURCE_DIR})
target_include_directories(warren_internal SYSTEM INTERFACE
  ${WARREN_CONCURRENTQUEUE_DIR} ${WARREN_XXHASH_DIR}
  $<TARGET_PROPERTY:fmt::fmt-header-only,INTERFACE_INCLUDE_DIRECTORIES>)
target_link_libraries(warren_internal INTERFACE Boost::headers nlohmann_json::nlohmann_json)

file(GLOB client_sources CONFIGURE_DEPENDS *.cpp)
file(GLOB shm_sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/shm/*.cpp)
add_library(warren_client STATIC ${client_sources} ${shm_sources})
# One unit for each folder compiles in a third of the time, and inlines across files.
set_target_properties(warren_client PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
list(FILTER client_sources EXCLUDE REGEX "/protocol\\.cpp$")
set_source_files_properties(${client_sources} PROPERTIES UNITY_GROUP client)
set_source_files_properties(${shm_sources} PROPERTIES UNITY_GROUP shm)
add_library(warren::warren ALIAS warren_client)
set_target_properties(warren_client PROPERTIES EXPORT_NAME warren OUTPUT_NAME warren)
target_compile_features(warren_client PUBLIC cxx_std_20)
# In so large a unit g++ uses up its budget for inlining, so the message path's entry points are
# marked `flatten`, and the slow paths under them `noinline`.
target_compile_options(warren_client PRIVATE -fno-semantic-interposition
                       $<$<CXX_COMPILER_ID:GNU>:-fno-tree-slp-vectorize>)
target_include_directories(warren_client PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_link_libraries(warren_client PUBLIC Threads::Threads
                                    PRIVATE $<BUILD_INTERFACE:warren_internal>)
set_source_files_properties(names.cpp PROPERTIES
  COMPILE_DEFINITIONS WARREN_VERSION="${PROJECT_VERSION}")
