find_package(tomlplusplus REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(warren_config STATIC ${sources})
target_include_directories(warren_config PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(warren_config PUBLIC warren::broker warren_bridge_base warren_password
                                    PRIVATE warren_text fmt::fmt tomlplusplus::tomlplusplus)
