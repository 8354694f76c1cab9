#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>
#include <warren/options.hpp>

// A message as one line of JSON, from which it can be published again byte for byte. A field that
// is not UTF-8 is written in hexadecimal, under its name with "_hex" added.
namespace warren::cli {

/// What a message is published with.
struct Message {
  std::string exchange;
  std::string key;
  std::string correlation_id;
  std::string reply_to;
  std::string content_type;
  std::vector<std::pair<std::string, std::string>> headers;
  std::string body;
};

/// A copy of a message that is in a queue.
struct Received : Message {
  Received() = default;
  /// From a `Delivery`, or whatever reads like one.
  template <class View>
  explicit Received(const View& view)
      : queue(view.queue()), redelivered(view.redelivered()), attempt(view.attempt()) {
    exchange = view.exchange();
    key = view.key();
    correlation_id = view.correlation_id();
    reply_to = view.reply_to();
    content_type = view.content_type();
    for (const Header& header : view.headers()) {
      headers.emplace_back(header.name, header.value);
    }
    body = view.text();
  }

  std::string queue;
  bool redelivered = false;
  unsigned attempt = 1;
};

std::string to_json_line(const Received& message);

/// Throws `std::runtime_error`, naming the field that is wrong.
Message from_json_line(std::string_view line);

}  // namespace warren::cli
