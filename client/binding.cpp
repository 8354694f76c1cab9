#include "client/binding.hpp"

#include <algorithm>
#include <warren/exchange.hpp>

#include "client/exchange_handle.hpp"
#include "shm/automaton_pattern.hpp"
#include "shm/fail.hpp"

namespace warren {

using detail::Verb;

std::string detail::encode_arguments(const Headers& arguments) {
  Table table;
  for (const Header& argument : arguments) {
    table.emplace_back(argument.name, Value::parse(argument.type, argument.value));
  }
  std::ranges::stable_sort(table, {}, &Table::value_type::first);
  table.erase(std::ranges::unique(table, {}, &Table::value_type::first).begin(), table.end());
  return table.empty() ? "" : Value::table(table).text();
}

Table detail::decode_arguments(std::string_view arguments) {
  return arguments.empty() ? Table() : Value(Header{{}, arguments, HeaderType::table}).as_table();
}

void detail::check_arguments(std::string_view arguments) {
  if (arguments.size() > shm::max_arguments_bytes) {
    fail(Errc::invalid_argument, "a binding's arguments take {} bytes; shorten them to at most {}",
         arguments.size(), size_text(shm::max_arguments_bytes));
  }
  const Table table = decode_arguments(arguments);
  for (const auto& [name, value] : table) {
    check_length("argument name", name);
  }
  if (!arguments.empty() && encode_arguments(table) != arguments) {
    fail(Errc::invalid_argument, "a binding's arguments are not in their usual form");
  }
}

namespace {

Headers with_match(Match match, const Headers& headers) {
  Headers arguments{{shm::match_argument, to_string(match)}};
  for (const Header& header : headers) {
    if (header.name == shm::match_argument && header != *arguments.begin()) {
      fail(Errc::invalid_argument,
           "a binding is to match {}, and its headers say x-match = {:?}; leave that one out",
           to_string(match), header.value);
    }
    arguments.push_back(header);
  }
  return arguments;
}

void rebind(const detail::QueueHandle& queue, Verb verb, const Exchange& source,
            std::string_view key, const Headers& arguments) {
  queue.session().request({.verb = verb,
                           .name = queue.segment().name(),
                           .queue = queue.segment().id(),
                           .exchange = source.name(),
                           .key = std::string(key),
                           .arguments = detail::encode_arguments(arguments)});
}

void rebind(const detail::ExchangeHandle& exchange, Verb verb, const Exchange& source,
            std::string_view key, const Headers& arguments) {
  exchange.context.session->request({.verb = verb,
                                     .exchange = source.name(),
                                     .key = std::string(key),
                                     .destination = exchange.name,
                                     .arguments = detail::encode_arguments(arguments)});
}

}  // namespace

Queue Queue::bind(const Exchange& exchange, std::string_view key, const Headers& arguments) const {
  rebind(handle(), Verb::bind, exchange, key, arguments);
  return *this;
}

Queue Queue::bind(const Exchange& exchange, Match match, const Headers& headers) const {
  return bind(exchange, "", with_match(match, headers));
}

Queue Queue::bind(const Fanout& fanout) const { return bind(fanout.exchange(), ""); }

Queue Queue::unbind(const Exchange& exchange, std::string_view key,
                    const Headers& arguments) const {
  rebind(handle(), Verb::unbind, exchange, key, arguments);
  return *this;
}

Queue Queue::unbind(const Exchange& exchange, Match match, const Headers& headers) const {
  return unbind(exchange, "", with_match(match, headers));
}

Queue Queue::unbind(const Fanout& fanout) const { return unbind(fanout.exchange(), ""); }

Exchange Exchange::bind(const Exchange& source, std::string_view key,
                        const Headers& arguments) const {
  rebind(handle(), Verb::bind, source, key, arguments);
  return *this;
}

Exchange Exchange::bind(const Exchange& source, Match match, const Headers& headers) const {
  return bind(source, "", with_match(match, headers));
}

Exchange Exchange::bind(const Fanout& source) const { return bind(source.exchange(), ""); }

Exchange Exchange::unbind(const Exchange& source, std::string_view key,
                          const Headers& arguments) const {
  rebind(handle(), Verb::unbind, source, key, arguments);
  return *this;
}

Exchange Exchange::unbind(const Exchange& source, Match match, const Headers& headers) const {
  return unbind(source, "", with_match(match, headers));
}

Exchange Exchange::unbind(const Fanout& source) const { return unbind(source.exchange(), ""); }

}  // namespace warren
