find_package(OpenSSL REQUIRED)

add_library(warren_amqp INTERFACE)
target_include_directories(warren_amqp INTERFACE ${PROJECT_SOURCE_DIR})
target_link_libraries(warren_amqp INTERFACE warren::broker Boost::headers OpenSSL::SSL)

# The configuration and the command need this without the listener.
add_library(warren_password STATIC password.cpp)
target_link_libraries(warren_password PUBLIC warren_text OpenSSL::Crypto)

add_library(warren_amqp_access STATIC tls.cpp users.cpp)
target_link_libraries(warren_amqp_access PUBLIC warren_amqp warren_net warren_password)
