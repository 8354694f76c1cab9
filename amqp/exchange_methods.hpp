#pragma once

#include "amqp/conversation.hpp"

namespace warren::amqp {

/// Declares `amq.direct` and the others that every virtual host has, unless they are there.
void declare_standard_exchanges(const Client& client);

void carry_out(Conversation& channel, const ExchangeDeclare& method);
void carry_out(Conversation& channel, const ExchangeDelete& method);
void carry_out(Conversation& channel, const ExchangeBind& method);
void carry_out(Conversation& channel, const ExchangeUnbind& method);

/// An exchange's name in a method that the default exchange does not allow.
std::string named_exchange(std::string_view name);

}  // namespace warren::amqp
