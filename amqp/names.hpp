#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <unordered_map>

namespace warren::amqp {

/// Starts the names that only the broker gives.
inline constexpr std::string_view reserved_prefix = "amq.";
/// What a requester consumes from, and names in `reply_to`, for direct replies.
inline constexpr std::string_view direct_reply_to = "amq.rabbitmq.reply-to";
/// Starts the name of the queue that stands behind that.
inline constexpr std::string_view reply_queue_prefix = "amq.rabbitmq.reply-to.";

/// `prefix` and 22 characters that nobody can guess.
std::string fresh_name(std::string_view prefix);

/// A queue's or exchange's name as RabbitMQ takes it: in UTF-8, and without any CR or LF.
std::string clean_name(std::string_view name);

/// Such as "queue 'jobs' in vhost '/'".
std::string describe(std::string_view kind, std::string_view name, std::string_view virtual_host);

[[noreturn]] void refuse_missing(std::string_view description);
/// Refuses a name that starts with `reserved_prefix`.
void check_unreserved(std::string_view kind, std::string_view name);

struct NameHash {
  using is_transparent = void;
  std::size_t operator()(std::string_view name) const noexcept {
    return std::hash<std::string_view>()(name);
  }
};

template <class Item>
using ByName = std::unordered_map<std::string, Item, NameHash, std::equal_to<>>;

}  // namespace warren::amqp
