# libwarren.so would be taken for the C++ library, so this one is libwarren-c.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(warren_c SHARED ${sources})
add_library(warren::c ALIAS warren_c)
set(exports ${CMAKE_CURRENT_SOURCE_DIR}/warren-c.map)
set_target_properties(warren_c PROPERTIES
  EXPORT_NAME c OUTPUT_NAME warren-c VERSION ${PROJECT_VERSION} SOVERSION 0
  LINK_DEPENDS ${exports} UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0 VISIBILITY_INLINES_HIDDEN ON)
target_include_directories(warren_c PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)
target_compile_options(warren_c PRIVATE -fno-semantic-interposition
                       $<$<CXX_COMPILER_ID:GNU>:-fno-tree-slp-vectorize>)
target_link_libraries(warren_c PRIVATE warren_broker warren_bindings)
# It is never unloaded, since it has registered handlers for fork and for the ends of threads.
target_link_options(warren_c PRIVATE LINKER:--version-script=${exports} LINKER:-z,nodelete)
