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

/// Whether it is gone.
bool remove_exchange(const detail::ExchangeHandle& exchange, bool if_unused) {
  const detail::Request request{.verb = detail::Verb::delete_exchange,
                                .exchange = exchange.name,
                                .conditions = {.if_unused = if_unused}};
  return exchange.context.session->request(request).id == 0;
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

Queue Exchange::subscribe(Match match, const Headers& headers, const QueueOptions& options) const {
  return detail::private_queue(handle().context, options).bind(*this, match, headers);
}

const std::string& Exchange::name() const { return handle().name; }

ExchangeType Exchange::type() const {
  shm::Automaton automaton(handle().context.session->board());
  return detail::find_exchange(automaton, name()).type;
}

std::vector<std::string> Exchange::route(std::string_view key, const Headers& headers,
                                         std::span<const std::string_view> more_keys) const {
  detail::check_keys(key, more_keys);
  detail::Session& session = *handle().context.session;
  const auto living = [&](shm::QueueId id) {
    auto queue = session.segment(id);
    return queue && !queue->deleted() ? queue : nullptr;
  };
  shm::Automaton automaton(session.board(), [&](shm::QueueId id) { return living(id) != nullptr; });
  std::vector<std::string> names;
  for (const shm::QueueId id :
       automaton.match(detail::find_exchange(automaton, name()), key, more_keys, headers)) {
    if (const auto queue = living(id)) {
      names.push_back(queue->name());
    }
  }
  std::ranges::sort(names);
  return names;
}

void Exchange::remove() const { remove_exchange(handle(), false); }

bool Exchange::remove_if_unused() const { return remove_exchange(handle(), true); }

}  // namespace warren
