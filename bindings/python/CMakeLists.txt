# A sanitized module would need a sanitized interpreter.
if(WARREN_SANITIZE OR (CMAKE_CROSSCOMPILING AND NOT SKBUILD))
  return()
endif()

if(SKBUILD)
  set(needed REQUIRED)
elseif(NOT DEFINED Python_EXECUTABLE AND EXISTS /usr/bin/python3)
  set(Python_EXECUTABLE /usr/bin/python3)
endif()
find_package(Python 3.10 ${needed} COMPONENTS Interpreter Development.Module)
if(Python_FOUND)
  find_package(pybind11 2.10 CONFIG ${needed})
endif()
if(NOT Python_FOUND OR NOT pybind11_FOUND)
  message(STATUS "The Python module is left out: it needs Python's headers and pybind11")
  return()
endif()

set(Python_EXECUTABLE ${Python_EXECUTABLE} CACHE FILEPATH "The Python to build the module for")

# The build tree has the whole package, for PYTHONPATH=build/python.
set(package ${PROJECT_BINARY_DIR}/python/warren)
file(GLOB python_sources CONFIGURE_DEPENDS warren/*.py warren/*.pyi warren/py.typed)
foreach(source ${python_sources})
  cmake_path(GET source FILENAME name)
  configure_file(${source} ${package}/${name} COPYONLY)
endforeach()

file(GLOB sources CONFIGURE_DEPENDS native/*.cpp)
Python_add_library(warren_python MODULE WITH_SOABI ${sources})
set(exports ${CMAKE_CURRENT_SOURCE_DIR}/native/exports.map)
set_target_properties(warren_python PROPERTIES
  OUTPUT_NAME _native LIBRARY_OUTPUT_DIRECTORY ${package} LINK_DEPENDS ${exports}
  CXX_VISIBILITY_PRESET hidden UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
target_link_libraries(warren_python PRIVATE warren_broker warren_bindings pybind11::headers)
target_compile_options(warren_python PRIVATE $<$<CONFIG:Release>:-O2>)
target_link_options(warren_python PRIVATE LINKER:--version-script=${exports})

if(SKBUILD)
  install(TARGETS warren_python DESTINATION warren)
  return()
endif()

# The prefix is known only when installing, so that is when Python is asked.
install(CODE "
  execute_process(COMMAND [[${Python_EXECUTABLE}]] [[${CMAKE_CURRENT_SOURCE_DIR}/site_packages.py]]
                          \"\${CMAKE_INSTALL_PREFIX}\"
                  OUTPUT_VARIABLE site_packages COMMAND_ERROR_IS_FATAL ANY)")
install(FILES ${python_sources} $<TARGET_FILE:warren_python> DESTINATION "\${site_packages}/warren")
