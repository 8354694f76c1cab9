#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <warren/delivery.hpp>

#include "invocation.hpp"

namespace warren::cli {

/// Writes messages to standard output.
class Printer {
 public:
  /// If `keyed`, a line of text starts with its message's key and a tab.
  explicit Printer(Format format, bool keyed = false);

  void print(std::string_view body);

  /// Acks each message once it is written, and returns how many were. After a stop signal or an
  /// error, the others are released.
  std::size_t print(std::span<Delivery> messages);

 private:
  void append(std::string_view body);
  void append(const Delivery& message);
  std::size_t write_and_ack(std::span<Delivery> messages);

  Format format_;
  bool keyed_;
  bool terminal_;
  /// The most that goes in one write, unless a single message is longer.
  std::size_t write_limit_;
  std::string buffer_;
};

}  // namespace warren::cli
