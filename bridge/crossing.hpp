#pragma once

#include <map>

#include "bridge/flow.hpp"

namespace warren::bridge {

/// Cards by name. They outlast a `Crossing`, to say why there is none.
using Cards = std::map<std::string, Card>;

/// The flows that the options ask for, with the local queues and exchange that they need, for one
/// connection to the local broker.
class Crossing {
 public:
  Crossing(amqp::Loop& loop, const Options& options, const ConnectOptions& local,
           decltype(BrokerOptions::log) log, Cards& cards);

  /// Throws if the local end has been deleted.
  void check() const;
  /// Calls `then` once each flow has finished.
  void finish(const amqp::Task& then);

 private:
  Card& card(const std::string& name, const Url& url, const std::string& queue = {});
  std::vector<std::string> keys_for(ExchangeType type) const;
  Queue subscription(const std::string& name) const;
  void add_outbound();
  void add_inbound();

  std::filesystem::path dir_;
  Ground ground_;
  Cards& cards_;
  amqp::Watch confirms_;
  std::optional<Queue> queue_;
  std::optional<Exchange> exchange_;
  std::unique_ptr<Flow> out_, out_replies_, in_, in_replies_;
};

}  // namespace warren::bridge
