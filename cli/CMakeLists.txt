file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(warren_cli ${sources})
set_target_properties(warren_cli PROPERTIES OUTPUT_NAME warren
                                            UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
# CLI11 is slow to compile, and gains nothing from the optimiser.
set_source_files_properties(parser.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON COMPILE_OPTIONS -O0)
# Curses takes many common names for itself.
set_source_files_properties(screen.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
set(CURSES_NEED_NCURSES ON)
set(CURSES_NEED_WIDE ON)
find_package(Curses REQUIRED)
list(FILTER CURSES_LIBRARIES EXCLUDE REGEX "libform")
target_include_directories(warren_cli PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(warren_cli PRIVATE
  warren::broker warren_bridge warren_config warren_manual warren_metrics warren_text
  CLI11::CLI11 nlohmann_json::nlohmann_json Boost::headers ${CURSES_LIBRARIES})
