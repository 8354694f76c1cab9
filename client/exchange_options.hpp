#pragma once

#include <warren/options.hpp>

namespace warren::detail {

/// Calls `visit(name, member)` for each option of an exchange.
template <class Visit>
void for_each_exchange_option(const Visit& visit) {
  visit("durable", &ExchangeOptions::durable);
  visit("auto_delete", &ExchangeOptions::auto_delete);
  visit("internal", &ExchangeOptions::internal);
  visit("alternate", &ExchangeOptions::alternate);
}

/// Whether declaring `wanted` would change nothing about an exchange that has `stated`.
inline bool is_stated_in(const ExchangeOptions& wanted, const ExchangeOptions& stated) {
  bool all = true;
  for_each_exchange_option([&](const char*, auto option) {
    all &= !(wanted.*option) || wanted.*option == stated.*option;
  });
  return all;
}

}  // namespace warren::detail
