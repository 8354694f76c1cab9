cmake_minimum_required(VERSION 3.25)
project(warren VERSION 0.1.0 LANGUAGES CXX
        DESCRIPTION "A message broker over shared memory for the processes of one Linux host")

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
add_compile_options(-Wall -Wextra -Wpedantic -Wshadow)
# clang 19 blames the caller of std::stable_sort for what libstdc++ 12 uses inside it.
add_compile_options($<$<CXX_COMPILER_ID:Clang>:-Wno-deprecated-declarations>)

find_package(Threads REQUIRED)
find_package(Boost 1.81 REQUIRED CONFIG)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)

set(whole_project OFF)
# A project that includes this one gets only the libraries, and a wheel only the Python module.
if(PROJECT_IS_TOP_LEVEL AND NOT SKBUILD)
  set(whole_project ON)
  enable_language(C)
  set(CMAKE_C_STANDARD 11)
  set(CMAKE_C_STANDARD_REQUIRED ON)
  set(CMAKE_C_EXTENSIONS OFF)
  if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "The kind of build" FORCE)
  endif()
  set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
  set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
  include(cmake/sanitize.cmake)

  option(BUILD_TESTING "Build the tests" ON)
  if(BUILD_TESTING)
    enable_testing()
  endif()

  find_package(spdlog REQUIRED)
  find_package(CLI11 REQUIRED)
endif()

add_subdirectory(client)
add_subdirectory(daemon)
add_subdirectory(bindings)

if(whole_project)
  # Each program compiles as one unit, which parses its headers once. So the files of a target share
  # their unnamed namespace.
  set(CMAKE_UNITY_BUILD ON)
  set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)
  if(WARREN_SANITIZE)
    add_compile_options(-O0)  # only the libraries run long enough to repay the optimiser
  endif()
  add_subdirectory(text)
  add_subdirectory(net)
  add_subdirectory(config)
  add_subdirectory(manual)
  add_subdirectory(web)
  add_subdirectory(amqp)
  add_subdirectory(warrend)
  add_subdirectory(cli)
  add_subdirectory(examples)
  add_subdirectory(bench)
  include(cmake/package.cmake)
  add_subdirectory(packaging)
  if(BUILD_TESTING)
    add_subdirectory(tests)
  endif()
endif()
