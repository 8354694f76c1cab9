#include "amqp/exchange_methods.hpp"

#include <array>

namespace warren::amqp {

namespace {

constexpr std::string_view alternate_argument = "alternate-exchange";

ExchangeType type_named(std::string_view name) {
  for (const auto type :
       {ExchangeType::direct, ExchangeType::fanout, ExchangeType::topic, ExchangeType::headers}) {
    if (to_string(type) == name) {
      return type;
    }
  }
  refuse(Reply::precondition_failed, "unknown exchange type '{}'", name);
}

ExchangeOptions options_of(const ExchangeDeclare& method, std::string_view description) {
  ExchangeOptions options{method.durable, method.auto_delete, method.internal};
  const Table given = method.arguments.decode();
  if (const Value* alternate = find_field(given, alternate_argument)) {
    if (alternate->type() != HeaderType::text) {
      refuse(Reply::precondition_failed, "invalid arg '{}' for {}: {{unacceptable_type,{}}}",
             alternate_argument, description, to_string(alternate->type()));
    }
    if (!alternate->text().empty()) {
      options.alternate = alternate->text();
    }
  }
  return options;
}

/// Refuses unless `wanted` is equivalent, and returns what it adds. A declaration over AMQP states
/// every flag. Any other exchange is a native program's, and has no opinion on what it leaves out.
ExchangeOptions additions(const ExchangeDefinition& wanted, const ExchangeDefinition& current,
                          std::string_view description) {
  check_equivalent("type", description, std::string(to_string(wanted.type)),
                   std::optional(std::string(to_string(current.type))));
  ExchangeOptions added;
  bool is_complete = true;
  for (const auto& [name, flag] : {std::pair("durable", &ExchangeOptions::durable),
                                   std::pair("auto_delete", &ExchangeOptions::auto_delete),
                                   std::pair("internal", &ExchangeOptions::internal)}) {
    check_equivalent(name, description, *(wanted.options.*flag), current.options.*flag);
    is_complete &= (current.options.*flag).has_value();
    if (!(current.options.*flag) && wanted.options.*flag == true) {
      added.*flag = true;
    }
  }
  if (is_complete || (wanted.options.alternate && current.options.alternate)) {
    check_equivalent(alternate_argument, description, wanted.options.alternate,
                     current.options.alternate);
  } else {
    added.alternate = wanted.options.alternate;
  }
  return added;
}

template <class Ok, class Method>
void rebind_exchange(Conversation& channel, const Method& method) {
  constexpr bool binds = std::is_same_v<Method, ExchangeBind>;
  const Peer& peer = channel.peer();
  const std::string source = named_exchange(method.source);
  const std::string destination = named_exchange(method.destination);
  bool is_durable = true;
  for (const std::string& name : {source, destination}) {
    if (!binds && !peer.client().find_exchange(name)) {
      channel.answer(method.no_wait, Ok{});
      return;
    }
    is_durable &= peer.require_exchange(name).options.durable == true;
  }
  channel.offload(
      [=, client = peer.client(), key = std::string(method.key),
       given = method.arguments.decode()] {
        if constexpr (binds) {
          client.exchange(destination).bind(client.exchange(source), key, given);
        } else {
          client.exchange(destination).unbind(client.exchange(source), key, given);
        }
        return is_durable;
      },
      channel.answering(method.no_wait, Ok{}));
}

}  // namespace

void declare_standard_exchanges(const Client& client) {
  constexpr std::array<std::pair<std::string_view, ExchangeType>, 5> standard{{
      {"amq.direct", ExchangeType::direct},
      {"amq.fanout", ExchangeType::fanout},
      {"amq.topic", ExchangeType::topic},
      {"amq.headers", ExchangeType::headers},
      {"amq.match", ExchangeType::headers},
  }};
  for (const auto& [name, type] : standard) {
    if (!client.find_exchange(name)) {
      client.exchange(name, type, {.durable = true, .auto_delete = false, .internal = false});
    }
  }
}

std::string named_exchange(std::string_view name) {
  std::string clean = clean_name(name);
  if (clean.empty()) {
    refuse(Reply::access_refused, "operation not permitted on the default exchange");
  }
  return clean;
}

void carry_out(Conversation& channel, const ExchangeDeclare& method) {
  const Peer& peer = channel.peer();
  const std::string name = named_exchange(method.exchange);
  if (method.passive) {
    peer.require_exchange(name);
    channel.answer(method.no_wait, ExchangeDeclareOk{});
    return;
  }
  const std::string description = peer.describe_exchange(name);
  ExchangeDefinition wanted{type_named(method.type), options_of(method, description)};
  if (const auto current = peer.client().find_exchange(name)) {
    wanted.options = additions(wanted, *current, description);
    if (wanted.options == ExchangeOptions()) {
      channel.answer(method.no_wait, ExchangeDeclareOk{});
      return;
    }
  } else {
    check_unreserved("exchange", name);
  }
  channel.offload(
      [=, client = peer.client()] {
        client.exchange(name, wanted.type, wanted.options);
        return wanted.options.durable == true;
      },
      channel.answering(method.no_wait, ExchangeDeclareOk{}));
}

void carry_out(Conversation& channel, const ExchangeDelete& method) {
  const Peer& peer = channel.peer();
  const std::string name = named_exchange(method.exchange);
  const std::string description = peer.describe_exchange(name);
  if (name.starts_with(reserved_prefix)) {
    refuse(Reply::access_refused, "deletion of system {} not allowed", description);
  }
  channel.offload(
      [=, client = peer.client(), if_unused = method.if_unused] {
        const auto current = client.find_exchange(name);
        if (current && !if_unused) {
          client.exchange(name).remove();
        } else if (current && !client.exchange(name).remove_if_unused()) {
          refuse(Reply::precondition_failed, "{} in use", description);
        }
        return current && current->options.durable == true;
      },
      channel.answering(method.no_wait, ExchangeDeleteOk{}));
}

void carry_out(Conversation& channel, const ExchangeBind& method) {
  rebind_exchange<ExchangeBindOk>(channel, method);
}

void carry_out(Conversation& channel, const ExchangeUnbind& method) {
  rebind_exchange<ExchangeUnbindOk>(channel, method);
}

}  // namespace warren::amqp
