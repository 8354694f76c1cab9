#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <vector>
#include <warren/client.hpp>

namespace warren::cli {

enum class Format : std::uint8_t { text, json, null, raw };

/// What a command line asks for. Each verb reads the members that it has flags for.
struct Invocation {
  std::function<void(const Invocation&)> verb;
  ConnectOptions connection;

  std::filesystem::path dir() const {
    return std::filesystem::absolute(connection.dir.empty() ? default_dir() : connection.dir);
  }

  std::optional<std::string> queue;
  /// The queue that messages move to.
  std::optional<std::string> target;
  QueueOptions queue_options;
  std::optional<std::string> exchange;
  std::optional<ExchangeType> exchange_type;
  ExchangeOptions exchange_options;
  /// The exchange that a binding leads to, in place of a queue.
  std::optional<std::string> to_exchange;
  std::optional<std::string> key;
  /// Those to bind with, or a message's further ones.
  std::vector<std::string> keys;
  RemoveOptions conditions;
  std::string client;
  bool explain = false;
  bool yes = false;

  /// Unset means standard input.
  std::optional<std::string> body;
  /// Set if the input is many messages.
  std::optional<char> separator;
  bool keep_blank = false;
  std::string correlation_id;
  std::string reply_to;
  std::string content_type;
  /// A message's, or a binding's arguments.
  Table headers;
  std::optional<std::uint8_t> priority;
  Timeout ttl;
  bool confirm = false;
  bool mandatory = false;
  bool skip_full = false;

  ConsumeOptions consume_options;
  std::optional<std::size_t> count;
  std::optional<Timeout> timeout;
  std::vector<std::string> command;
  Format format = Format::text;
};

}  // namespace warren::cli
