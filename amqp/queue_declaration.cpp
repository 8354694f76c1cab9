#include "amqp/queue_declaration.hpp"

#include <array>

#include "amqp/codec/mapping.hpp"

namespace warren::amqp {

namespace {

/// A label is this, and then ` name=value` for each known argument.
constexpr std::string_view label_start = "amqp";
constexpr std::string_view quorum_in_label = " x-queue-type=quorum";
/// Like RabbitMQ, a later declaration need not agree on this one.
constexpr std::string_view consumer_timeout_argument = "x-consumer-timeout";
/// The most that a queue may have, so that only the broker's memory limit holds publishers up.
constexpr std::size_t largest_queue_bytes = std::size_t{64} << 30;
constexpr std::size_t default_delivery_limit = 20;

enum class Kind : std::uint8_t { number, text, flag };
enum class For : std::uint8_t { both, classic, quorum };

struct Argument {
  std::string_view name;
  Kind kind;
  For queues = For::both;
};

/// Each comes after those that it depends on.
constexpr std::array<Argument, 15> arguments{{
    {"x-queue-type", Kind::text},
    {"x-expires", Kind::number},
    {"x-message-ttl", Kind::number},
    {"x-dead-letter-exchange", Kind::text},
    {"x-dead-letter-routing-key", Kind::text},
    {"x-dead-letter-strategy", Kind::text, For::quorum},
    {"x-max-length", Kind::number},
    {"x-max-length-bytes", Kind::number},
    {"x-overflow", Kind::text},
    {"x-max-priority", Kind::number, For::classic},
    {"x-single-active-consumer", Kind::flag},
    {"x-delivery-limit", Kind::number, For::quorum},
    {consumer_timeout_argument, Kind::number},
    {"x-queue-mode", Kind::text, For::classic},
    {"x-queue-version", Kind::number, For::classic},
}};

bool is_of_kind(const Value& value, Kind kind) {
  return kind == Kind::number
             ? is_integer(value.type())
             : value.type() == (kind == Kind::text ? HeaderType::text : HeaderType::boolean);
}

/// Leaves no space in the text.
std::string escaped_for_label(std::string_view text) {
  std::string escaped;
  for (const char each : text) {
    escaped += each == ' ' ? "%20" : each == '%' ? "%25" : std::string(1, each);
  }
  return escaped;
}

std::optional<std::string> value_in(std::string_view label, std::string_view name) {
  const std::string key = fmt::format(" {}=", name);
  const std::size_t at = label.find(key);
  if (at == label.npos) {
    return name == "x-queue-type" ? std::optional<std::string>("classic") : std::nullopt;
  }
  label.remove_prefix(at + key.size());
  return std::string(label.substr(0, label.find(' ')));
}

bool has_own_label(const QueueOptions& options) {
  return options.label &&
         std::string_view(*options.label).substr(0, options.label->find(' ')) == label_start;
}

bool has_cap(const QueueOptions& options) {
  return options.max_messages || options.max_ready_bytes;
}

}  // namespace

QueueTraits::QueueTraits(const QueueOptions& options)
    : durable(options.durable == true),
      auto_delete(options.auto_delete == true),
      quorum(has_own_label(options) && options.label->find(quorum_in_label) != std::string::npos),
      single_active(options.single_active == true),
      has_dead_letters(options.dead_letter != DeadLetter::none()),
      eager(has_cap(options) || options.ttl || options.max_priority) {
  if (const auto ms = has_own_label(options) ? value_in(*options.label, consumer_timeout_argument)
                                             : std::nullopt) {
    consumer_timeout = std::chrono::milliseconds(
        std::clamp<std::int64_t>(Value::parse(HeaderType::int64, *ms).as_int(), 0, max_ttl_ms));
  }
}

QueueDeclaration::QueueDeclaration(const QueueDeclare& method, std::string description)
    : description_(std::move(description)),
      // An exclusive queue goes with its connection, whatever the flag says.
      stated_{.durable = method.durable && !method.exclusive,
              .exclusive = method.exclusive,
              .auto_delete = method.auto_delete},
      label_(label_start) {
  const Table given = method.arguments.decode();
  for (const auto& [name, kind, queues] : arguments) {
    const Value* value = find_field(given, name);
    if (value == nullptr) {
      continue;
    }
    if (!is_of_kind(*value, kind)) {
      refuse_argument(name, fmt::format("{{unacceptable_type,{}}}", to_string(value->type())));
    }
    if (queues == (quorum_ ? For::classic : For::quorum)) {
      refuse_argument(name, quorum_ ? "a quorum queue has none" : "a classic queue has none");
    }
    take(name, *value);
    label_ += fmt::format(" {}={}", name, escaped_for_label(value->text()));
  }
  check_together(method.queue.empty());
}

void QueueDeclaration::take(std::string_view name, const Value& value) {
  using std::chrono::milliseconds;
  const auto within = [&](std::int64_t least, std::int64_t most) {
    const std::int64_t number = value.as_int();
    if (number < least || number > most) {
      refuse_argument(name, fmt::format("{} is not from {} to {}", number, least, most));
    }
    return number;
  };
  const auto choice = [&](std::initializer_list<std::string_view> choices) {
    const auto* chosen = std::ranges::find(choices, value.text());
    if (chosen == choices.end()) {
      refuse_argument(name, fmt::format("'{}' is not supported", value.text()));
    }
    return chosen - choices.begin();
  };
  if (name == "x-queue-type") {
    quorum_ = choice({"classic", "quorum"}) == 1;
  } else if (name == "x-expires") {
    stated_.expires = milliseconds(within(1, max_ttl_ms));
  } else if (name == "x-message-ttl") {
    stated_.ttl = milliseconds(within(0, max_ttl_ms));
  } else if (name == "x-dead-letter-exchange") {
    stated_.dead_letter = DeadLetter::exchange(value.text());
  } else if (name == "x-dead-letter-routing-key") {
    if (!stated_.dead_letter) {
      refuse_argument(name, "routing_key_but_no_dlx_defined");
    }
    stated_.dead_letter->key = value.text();
  } else if (name == "x-dead-letter-strategy") {
    keeps_dead_letters_ = choice({"at-most-once", "at-least-once"}) == 1;
  } else if (name == "x-max-length") {
    stated_.max_messages = within(0, INT64_MAX);
  } else if (name == "x-max-length-bytes") {
    stated_.max_ready_bytes = within(0, INT64_MAX);
  } else if (name == "x-overflow") {
    stated_.overflow =
        std::array{Overflow::drop_oldest, Overflow::reject, Overflow::dead_letter}.at(
            choice({"drop-head", "reject-publish", "reject-publish-dlx"}));
  } else if (name == "x-max-priority") {
    if (within(0, 255) != 0) {
      stated_.max_priority = value.as_int();
    }
  } else if (name == "x-single-active-consumer") {
    stated_.single_active = value.as_bool();
  } else if (name == "x-delivery-limit") {
    stated_.max_attempts = value.as_int() < 0 ? 0 : value.as_uint() + 1;
  } else if (name == consumer_timeout_argument) {
    within(1, INT64_MAX);
  } else if (name == "x-queue-mode") {
    choice({"default", "lazy"});  // These two choose among RabbitMQ's storage formats.
  } else {
    within(1, 2);
  }
}

void QueueDeclaration::check_together(bool is_server_named) const {
  const char* const unfit = *stated_.exclusive     ? "exclusive-owner"
                            : *stated_.auto_delete ? "auto-delete"
                            : !*stated_.durable    ? "non-durable"
                            : is_server_named      ? "server-named"
                                                   : nullptr;
  if (quorum_ && unfit != nullptr) {
    refuse(Reply::precondition_failed, "invalid property '{}' for {}", unfit, description_);
  }
}

void QueueDeclaration::refuse_argument(std::string_view name, std::string_view reason) const {
  refuse(Reply::precondition_failed, "invalid arg '{}' for {}: {}", name, description_, reason);
}

QueueOptions QueueDeclaration::for_new() const {
  QueueOptions options = stated_;
  options.label = label_;
  options.max_bytes = largest_queue_bytes;
  options.overflow =
      has_cap(stated_) ? stated_.overflow.value_or(Overflow::drop_oldest) : Overflow::block;
  options.max_attempts = stated_.max_attempts.value_or(quorum_ ? default_delivery_limit + 1 : 0);
  if (options.dead_letter) {
    options.dead_letter->may_drop = !keeps_dead_letters_;
  } else {
    options.dead_letter = DeadLetter::none();
  }
  return options;
}

QueueOptions QueueDeclaration::for_existing(const QueueOptions& current) const {
  check_equivalent("durable", description_, *stated_.durable, current.durable);
  check_equivalent("auto_delete", description_, *stated_.auto_delete, current.auto_delete);
  if (has_own_label(current)) {
    for (const Argument& argument : arguments) {
      if (argument.name != consumer_timeout_argument) {
        check_equivalent(argument.name, description_, value_in(label_, argument.name),
                         value_in(*current.label, argument.name));
      }
    }
    return {};
  }
  QueueOptions options = stated_;
  options.exclusive.reset();
  if (has_cap(stated_) && !has_cap(current) && !current.overflow) {
    options.overflow = for_new().overflow;
  }
  if (options.dead_letter) {
    options.dead_letter->may_drop =
        current.dead_letter ? current.dead_letter->may_drop : !keeps_dead_letters_;
  }
  return options;
}

void check_equivalent(std::string_view argument, std::string_view description,
                      const std::optional<std::string>& received,
                      const std::optional<std::string>& current) {
  const auto shown = [](const std::optional<std::string>& value) {
    return value ? fmt::format("'{}'", *value) : "none";
  };
  if (received != current) {
    refuse(Reply::precondition_failed,
           "inequivalent arg '{}' for {}: received {} but current is {}", argument, description,
           shown(received), shown(current));
  }
}

void check_equivalent(std::string_view flag, std::string_view description, bool received,
                      std::optional<bool> current) {
  check_equivalent(flag, description, Value(received).text(),
                   std::optional(Value(current.value_or(received)).text()));
}

}  // namespace warren::amqp
