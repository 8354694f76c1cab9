# What the configuration and the monitors need, without the protocol.
add_library(warren_bridge_base STATIC card.cpp options.cpp url.cpp)
target_include_directories(warren_bridge_base PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(warren_bridge_base PUBLIC warren::broker warren_text
                                         PRIVATE warren_internal warren_net)
target_compile_options(warren_bridge_base PRIVATE -O0)

add_library(warren_bridge STATIC
  bridge.cpp crossing.cpp flow.cpp inbound.cpp outbound.cpp remote.cpp site.cpp)
target_link_libraries(warren_bridge PUBLIC warren_bridge_base
                                    PRIVATE warren_amqp_access warren_internal)
if(CMAKE_BUILD_TYPE STREQUAL "Release" AND NOT WARREN_SANITIZE)
  target_compile_options(warren_bridge PRIVATE -O1)  # the far broker sets the pace
endif()
