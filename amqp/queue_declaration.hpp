#pragma once

#include <string>
#include <string_view>
#include <warren/options.hpp>

#include "amqp/codec/methods.hpp"

namespace warren::amqp {

/// How the listener treats a queue, whoever declared it.
struct QueueTraits {
  explicit QueueTraits(const QueueOptions& options);

  bool durable;
  bool auto_delete;
  bool quorum;
  bool single_active;
  bool has_dead_letters;
  /// What it delivers or drops depends on what else is in it, so no message may wait for a batch.
  bool eager;
  /// From `x-consumer-timeout`; 0 if it has none of its own.
  std::chrono::milliseconds consumer_timeout{0};
};

/// The flags and `x-` arguments of `queue.declare`, as native options. The queue's label keeps the
/// arguments as they were given, since RabbitMQ tells an absent one from its default.
class QueueDeclaration {
 public:
  /// Refuses arguments that can never be right. `description` names the queue in errors.
  QueueDeclaration(const QueueDeclare& method, std::string description);

  /// For a new queue: RabbitMQ's defaults, where the method says nothing.
  QueueOptions for_new() const;
  /// For one that has `current`: refuses unless the two are equivalent. A queue that a native
  /// program declared takes on what the method states, and no default.
  QueueOptions for_existing(const QueueOptions& current) const;

 private:
  void take(std::string_view name, const Value& value);
  void check_together(bool is_server_named) const;
  [[noreturn]] void refuse_argument(std::string_view name, std::string_view reason) const;

  std::string description_;
  /// What the method states.
  QueueOptions stated_;
  std::string label_;
  bool quorum_ = false;
  bool keeps_dead_letters_ = false;
};

/// Refuses a declaration whose `argument` differs from the earlier one's. Null is an absent one.
void check_equivalent(std::string_view argument, std::string_view description,
                      const std::optional<std::string>& received,
                      const std::optional<std::string>& current);
void check_equivalent(std::string_view flag, std::string_view description, bool received,
                      std::optional<bool> current);

}  // namespace warren::amqp
