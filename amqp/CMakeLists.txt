find_package(OpenSSL REQUIRED)

# The wire format and the mapping of properties, for either end of a connection.
add_library(warren_amqp_codec STATIC
  codec/mapping.cpp codec/properties.cpp codec/protocol_error.cpp codec/table.cpp)
target_include_directories(warren_amqp_codec PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(warren_amqp_codec PUBLIC warren::warren Boost::headers fmt::fmt)

# Asio is compiled here alone. Its work is done once for a batch of messages.
add_library(warren_amqp_io STATIC io/loop.cpp io/socket.cpp)
target_link_libraries(warren_amqp_io PUBLIC warren::broker warren_text Boost::headers OpenSSL::SSL)

add_library(warren_amqp STATIC
  assembly.cpp channel.cpp confirms.cpp connection.cpp consuming.cpp conversation.cpp
  deliveries.cpp exchange_methods.cpp handshake.cpp known_queue.cpp link.cpp listener.cpp
  mapping_gauge.cpp names.cpp peer.cpp publishing.cpp queue_declaration.cpp queue_methods.cpp
  rotation.cpp session.cpp)
target_link_libraries(warren_amqp PUBLIC warren_amqp_codec warren_amqp_io)
if(CMAKE_BUILD_TYPE STREQUAL "Release" AND NOT WARREN_SANITIZE)
  # More takes much longer to compile, and is no faster.
  target_compile_options(warren_amqp_io PRIVATE -O1)
  target_compile_options(warren_amqp PRIVATE -O2)
endif()

# The configuration and the command need this without the listener.
add_library(warren_password STATIC password.cpp)
target_link_libraries(warren_password PUBLIC warren_text OpenSSL::Crypto)

add_library(warren_amqp_access STATIC tls.cpp users.cpp)
target_link_libraries(warren_amqp_access PUBLIC warren_amqp warren_net warren_password)
