find_package(OpenSSL REQUIRED)

add_library(warren_amqp INTERFACE)
target_include_directories(warren_amqp INTERFACE ${PROJECT_SOURCE_DIR})
target_link_libraries(warren_amqp INTERFACE warren::broker Boost::headers OpenSSL::SSL)
