file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_library(warren_broker STATIC ${sources})
add_library(warren::broker ALIAS warren_broker)
set_target_properties(warren_broker PROPERTIES EXPORT_NAME broker OUTPUT_NAME warren-broker
                                               UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
set_source_files_properties(server.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
target_link_libraries(warren_broker PUBLIC warren_client
                                    PRIVATE $<BUILD_INTERFACE:warren_internal>)
