#pragma once

#include <boost/asio/ip/tcp.hpp>
#include <string>

namespace warren::amqp {

/// What a peer says of itself, and the two ends of its socket.
struct Login {
  std::string user;
  std::string password;
  boost::asio::ip::tcp::endpoint local;
  boost::asio::ip::tcp::endpoint remote;
};

}  // namespace warren::amqp
