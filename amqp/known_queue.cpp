#include "amqp/known_queue.hpp"

#include "amqp/names.hpp"

namespace warren::amqp {

namespace {

template <class Call>
auto unless_missing(const Call& call) -> std::optional<decltype(call())> {
  try {
    return call();
  } catch (const Error& error) {
    if (error.code() != Errc::not_found) {
      throw;
    }
    return std::nullopt;
  }
}

}  // namespace

std::optional<Queue> QueueLookup::find_any() const {
  return unless_missing([&] { return client.existing_queue(name); });
}

std::optional<Queue> QueueLookup::find() const {
  auto queue = find_any();
  const auto options = queue ? options_unless_deleted(*queue) : std::nullopt;
  if (!options) {
    return std::nullopt;
  }
  if (options->exclusive == true && (!own || is_deleted(*own))) {
    refuse_locked();
  }
  return queue;
}

Queue QueueLookup::require() const {
  const auto queue = find();
  if (!queue) {
    refuse_missing(description);
  }
  return *queue;
}

void QueueLookup::refuse_locked() const {
  refuse(Reply::resource_locked,
         "cannot obtain exclusive access to locked {}. It could be originally declared on another "
         "connection or the exclusive property value does not match that of the original "
         "declaration.",
         description);
}

std::optional<QueueOptions> options_unless_deleted(const Queue& queue) {
  return unless_missing([&] { return queue.options(); });
}

QueueStats stats_unless_deleted(const Queue& queue) {
  return unless_missing([&] { return queue.stats(); }).value_or(QueueStats());
}

std::uint32_t as_count(std::uint64_t count) { return std::min<std::uint64_t>(count, UINT32_MAX); }

std::uint32_t message_count(const QueueStats& stats) {
  return as_count(stats.ready - std::min(stats.ready, stats.dead));
}

}  // namespace warren::amqp
