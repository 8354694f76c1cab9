#pragma once

#include <string>

#include "client/queue_handle.hpp"

namespace warren::detail {

/// What the copies of one `Exchange` share. It stands for a name, so it works again if the exchange
/// is deleted and declared anew.
struct ExchangeHandle : ForkBound {
  ExchangeHandle(Context client, std::string_view exchange)
      : context(std::move(client)), name(exchange) {}

  Context context;
  std::string name;
  Pool<Sender> senders;
};

}  // namespace warren::detail
