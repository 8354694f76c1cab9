#include "daemon/exchanges.hpp"

#include "client/exchange_options.hpp"
#include "shm/segment.hpp"

namespace warren::daemon {

namespace {

const Topology::Exchange& exchange_named(const Topology& topology, const std::string& name) {
  if (name.empty()) {
    fail(Errc::invalid_argument,
         "the default exchange \"\" routes by queue name and cannot be declared, bound or deleted; "
         "name another exchange");
  }
  const auto found = topology.exchanges().find(name);
  if (found == topology.exchanges().end()) {
    detail::fail_no_exchange(name);
  }
  return found->second;
}

std::string option_text(bool value) { return value ? "true" : "false"; }
std::string option_text(const std::string& value) { return text("{:?}", value); }

ExchangeOptions merged(const std::string& name, ExchangeOptions stated,
                       const ExchangeOptions& wanted) {
  detail::for_each_exchange_option([&](const char* option, auto member) {
    auto& has = stated.*member;
    const auto& wants = wanted.*member;
    if (has && wants && has != wants) {
      fail(Errc::conflict,
           "exchange {:?} was declared with {} = {}, and this declaration says {}; make them "
           "agree, leave the option unset, or delete the exchange",
           name, option, option_text(*has), option_text(*wants));
    }
    has = has ? has : wants;
  });
  return stated;
}

void redeclare_exchange(Topology& topology, const std::string& name,
                        const detail::Request& request) {
  const Topology::Exchange& exchange = exchange_named(topology, name);
  const auto& [type, stated] = exchange.definition;
  if (type != request.type) {
    fail(Errc::conflict,
         "exchange {:?} was declared with type {}, and this declaration says {}; make them agree, "
         "or delete the exchange",
         name, to_string(type), to_string(request.type));
  }
  // The last daemon may have logged this very change and died before it was in the routes.
  topology.compile();
  if (const ExchangeOptions options = merged(name, stated, request.exchange_options);
      options != stated) {
    topology.change({.verb = request.verb,
                     .exchange = name,
                     .type = type,
                     .counter = exchange.counter,
                     .exchange_options = options,
                     .was_bound = exchange.was_bound || !exchange.bindings.empty()});
  }
}

}  // namespace

void declare_exchange(Topology& topology, shm::Board& board, const detail::Request& request) {
  const std::string name = request.exchange.value_or("");
  if (topology.exchanges().contains(name)) {
    redeclare_exchange(topology, name, request);
    return;
  }
  if (topology.exchanges().size() > shm::max_exchanges) {
    fail(
        Errc::limit,
        "cannot create exchange {:?}: the broker has {} exchanges, which is the limit; delete some",
        name, shm::max_exchanges);
  }
  const std::uint32_t counter = topology.free_counter();
  board.prepare_counter(counter, false);
  topology.change({.verb = request.verb,
                   .exchange = name,
                   .type = request.type,
                   .counter = counter,
                   .exchange_options = request.exchange_options});
}

std::uint64_t delete_exchange(Topology& topology, const detail::Request& request) {
  const std::string name = request.exchange.value_or("");
  if (!topology.exchanges().contains(name)) {
    return 0;
  }
  const std::size_t bindings = exchange_named(topology, name).bindings.size();
  if (request.conditions.if_unused && bindings != 0) {
    return bindings;
  }
  topology.change({.verb = request.verb, .exchange = name});
  return 0;
}

void rebind(Topology& topology, const detail::Request& request) {
  const std::string name = request.exchange.value_or("");
  const Topology::Exchange& exchange = exchange_named(topology, name);
  if (request.destination) {
    exchange_named(topology, *request.destination);
  } else if (!topology.queues().contains(request.queue)) {
    shm::fail_deleted(request.name.value_or(""));
  }
  // As for a declaration.
  topology.compile();
  const bool binds = request.verb == detail::Verb::bind;
  const Topology::Link link = Topology::Link::in(request);
  if (exchange.bindings.contains(link) == binds) {
    return;
  }
  if (binds && exchange.definition.type == ExchangeType::headers && !link.pattern().match()) {
    fail(Errc::invalid_argument,
         "a binding to headers exchange {:?} has a bad x-match; set it to the text all, any, "
         "all-with-x or any-with-x",
         name);
  }
  if (binds && topology.binding_count() >= shm::max_bindings) {
    fail(Errc::limit,
         "the broker has {} bindings, which is the limit; unbind some, or use wildcards",
         shm::max_bindings);
  }
  topology.change(link.as_change(request.verb, name));
}

}  // namespace warren::daemon
