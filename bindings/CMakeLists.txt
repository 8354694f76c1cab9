# What both bindings are compiled with: fields.hpp, and headers of Boost and fmt.
add_library(warren_bindings INTERFACE)
target_include_directories(warren_bindings INTERFACE ${PROJECT_SOURCE_DIR})
target_link_libraries(warren_bindings INTERFACE Boost::headers fmt::fmt-header-only)

if(whole_project)
  add_subdirectory(c)
else()
  add_subdirectory(c EXCLUDE_FROM_ALL)
endif()
if(PROJECT_IS_TOP_LEVEL)
  add_subdirectory(python)
endif()
