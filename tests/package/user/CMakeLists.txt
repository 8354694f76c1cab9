# A project outside the checkout. It sets no C++ standard, since warren's targets bring theirs.
cmake_minimum_required(VERSION 3.25)
project(user LANGUAGES CXX)
include(CTest)

if(WARREN_URL)
  include(FetchContent)
  FetchContent_Declare(warren GIT_REPOSITORY ${WARREN_URL} GIT_TAG main)
  FetchContent_MakeAvailable(warren)
else()
  find_package(warren 0.1 REQUIRED)
endif()

add_executable(user main.cpp)
target_link_libraries(user PRIVATE warren::warren warren::broker)
