#include <warren/exchange.hpp>

#include "client/exchange_handle.hpp"
#include "client/router.hpp"

namespace warren {

using detail::Sender;

namespace {

[[gnu::flatten]] std::size_t publish_to(detail::ExchangeHandle& exchange, std::string_view key,
                                        Bytes body, const PublishOptions* options) {
  return exchange.senders.with(
      [&] {
        return std::make_unique<Sender>(exchange.context.session, exchange.name, "",
                                        Sender::Tenure::earn);
      },
      [&](Sender& sender) {
        return options == nullptr ? sender.publish(key, body)
                                  : sender.publish_slowly(key, body, options);
      });
}

}  // namespace

detail::ExchangeHandle& Exchange::handle() const { return detail::usable(handle_, "Exchange"); }

std::size_t Exchange::publish(std::string_view key, Bytes body) const {
  return publish_to(handle(), key, body, nullptr);
}

std::size_t Exchange::publish(std::string_view key, Bytes body,
                              const PublishOptions& options) const {
  return publish_to(handle(), key, body, &options);
}

Publisher Exchange::publisher(std::string_view key) const {
  return Publisher(
      detail::make_fork_bound<Sender>(handle().context.session, name(), key, Sender::Tenure::keep));
}

Queue Exchange::subscribe(const Keys& keys, const QueueOptions& options) const {
  Queue queue = detail::private_queue(handle().context, options);
  for (const std::string& key : keys) {
    queue.bind(*this, key);
  }
  return queue;
}

const std::string& Exchange::name() const { return handle().name; }

ExchangeType Exchange::type() const {
  shm::Automaton automaton(handle().context.session->board());
  return detail::find_exchange(automaton, name()).type;
}

std::vector<std::string> Exchange::route(std::string_view key) const {
  detail::check_length("routing key", key);
  detail::Session& session = *handle().context.session;
  shm::Automaton automaton(session.board());
  std::vector<std::string> names;
  for (const shm::QueueId id : automaton.match(detail::find_exchange(automaton, name()), key)) {
    if (const auto queue = session.segment(id); queue && !queue->deleted()) {
      names.push_back(queue->name());
    }
  }
  std::ranges::sort(names);
  return names;
}

void Exchange::remove() const {
  handle().context.session->request({.verb = detail::Verb::delete_exchange, .exchange = name()});
}

}  // namespace warren
