#pragma once

#include "amqp/conversation.hpp"

namespace warren::amqp {

void carry_out(Conversation& channel, const QueueDeclare& method);
void carry_out(Conversation& channel, const QueueBind& method);
void carry_out(Conversation& channel, const QueueUnbind& method);
void carry_out(Conversation& channel, const QueuePurge& method);
void carry_out(Conversation& channel, const QueueDelete& method);

}  // namespace warren::amqp
