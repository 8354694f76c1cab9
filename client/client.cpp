#include <map>
#include <warren/client.hpp>

#include "client/dispatcher.hpp"
#include "client/exchange_handle.hpp"
#include "client/exchange_options.hpp"
#include "client/queue_options.hpp"
#include "client/router.hpp"
#include "shm/census.hpp"
#include "shm/precedence.hpp"

namespace warren {

namespace detail {

/// What the copies of one `Client` share. It remembers what was declared, so that naming a queue or
/// an exchange again needs no daemon.
class ClientHandle : public ForkBound {
 public:
  explicit ClientHandle(ConnectOptions options)
      : session_(make_fork_bound<Session>(std::move(options))),
        dispatcher_(Dispatcher::make(session_)),
        automaton_(session_->board()) {}

  const std::shared_ptr<Session>& session() const noexcept { return session_; }
  /// A copy, so that a handler may drop the last `Client`.
  std::shared_ptr<Dispatcher> dispatcher() const noexcept { return dispatcher_; }
  Context context() const { return {session_, dispatcher_}; }

  Queue queue(Verb verb, std::string_view name, const QueueOptions& options);
  std::optional<ExchangeDefinition> find_exchange(std::string_view name);
  void declare_exchange(std::string_view name, ExchangeType type, const ExchangeOptions& options);
  Exchange exchange(std::string_view name);

 private:
  template <class Handle>
  using ByName = std::map<std::string, std::shared_ptr<Handle>, std::less<>>;

  std::shared_ptr<Session> session_;
  std::shared_ptr<Dispatcher> dispatcher_;
  std::mutex mutex_;
  shm::Automaton automaton_;
  ByName<QueueHandle> queues_;
  ByName<ExchangeHandle> exchanges_;
  Pruner prune_queues_{shm::max_queues / 2};
  Pruner prune_exchanges_{shm::max_exchanges};
};

Queue ClientHandle::queue(Verb verb, std::string_view name, const QueueOptions& options) {
  std::unique_lock lock(mutex_);
  if (const auto known = queues_.find(name); known != queues_.end()) {
    const shm::Segment& queue = known->second->segment();
    // The daemon is about to delete such a queue, and does so before it answers.
    const auto is_ending = [&] {
      return queue.header().auto_delete.load(shm::relaxed) != 0 && shm::is_deserted(queue);
    };
    if (!queue.deleted() && !session_->board().retired() && !is_ending() &&
        options.exclusive != true &&
        (options == QueueOptions() || is_stated_in(options, queue.options()))) {
      shm::mark_used(queue);
      return Queue(known->second);
    }
    queues_.erase(known);
  }
  lock.unlock();

  bool created = false;
  auto handle = make_fork_bound<QueueHandle>(
      Attachment::make(session_, {.verb = verb, .name = std::string(name), .options = options},
                       &created),
      dispatcher_);
  // An exclusive queue goes with its user's last handle, so none is kept here.
  if (!handle->attachment().ownership) {
    lock.lock();
    prune_queues_(queues_, [](const auto& known) { return known->segment().deleted(); });
    queues_.emplace(name, handle);
  }
  return Queue(std::move(handle), created);
}

std::optional<ExchangeDefinition> ClientHandle::find_exchange(std::string_view name) {
  check_length("exchange name", name);
  const std::lock_guard lock(mutex_);
  if (session_->board().retired()) {
    session_->board().fail_retired();
  }
  const auto root = automaton_.find(name);
  return root ? std::optional(automaton_.definition(*root)) : std::nullopt;
}

void ClientHandle::declare_exchange(std::string_view name, ExchangeType type,
                                    const ExchangeOptions& options) {
  // Only the daemon knows whether an auto-delete exchange has just lost its last queue.
  if (const auto known = find_exchange(name); !known || known->type != type || name.empty() ||
                                              known->options.auto_delete == true ||
                                              !is_stated_in(options, known->options)) {
    session_->request({.verb = Verb::declare_exchange,
                       .exchange = std::string(name),
                       .type = type,
                       .exchange_options = options});
  }
}

Exchange ClientHandle::exchange(std::string_view name) {
  const std::lock_guard lock(mutex_);
  auto known = exchanges_.find(name);
  if (known == exchanges_.end()) {
    prune_exchanges_(exchanges_, [&](const auto& old) { return !automaton_.find(old->name); });
    known = exchanges_.emplace(name, make_fork_bound<ExchangeHandle>(context(), name)).first;
  }
  return Exchange(known->second);
}

}  // namespace detail

using detail::Verb;

Client connect(ConnectOptions options) {
  return Client(detail::make_fork_bound<detail::ClientHandle>(std::move(options)));
}

detail::ClientHandle& Client::handle() const { return detail::usable(handle_, "Client"); }

Queue Client::queue(std::string_view name, const QueueOptions& options) const {
  return handle().queue(Verb::declare_queue, name, options);
}

Queue Client::existing_queue(std::string_view name) const {
  return handle().queue(Verb::find_queue, name, {});
}

void Client::remove_queue(std::string_view name) const {
  detail::Session& session = *handle().session();
  // By id, so that a repeat after a restart of the daemon spares a new queue of that name.
  const shm::QueueId id{session.request({.verb = Verb::find_queue, .name = std::string(name)}).id};
  session.request({.verb = Verb::delete_queue, .queue = id});
}

Queue Client::private_queue(const QueueOptions& options) const {
  return detail::private_queue(handle().context(), options);
}

Exchange Client::direct(std::string_view name, const ExchangeOptions& options) const {
  return exchange(name, ExchangeType::direct, options);
}

Exchange Client::topic(std::string_view name, const ExchangeOptions& options) const {
  return exchange(name, ExchangeType::topic, options);
}

Fanout Client::fanout(std::string_view name, const ExchangeOptions& options) const {
  return Fanout(exchange(name, ExchangeType::fanout, options));
}

Exchange Client::headers(std::string_view name, const ExchangeOptions& options) const {
  return exchange(name, ExchangeType::headers, options);
}

Exchange Client::exchange(std::string_view name, ExchangeType type,
                          const ExchangeOptions& options) const {
  handle().declare_exchange(name, type, options);
  return handle().exchange(name);
}

Exchange Client::exchange(std::string_view name) const {
  if (!find_exchange(name)) {
    detail::fail_no_exchange(name);
  }
  return handle().exchange(name);
}

std::optional<ExchangeDefinition> Client::find_exchange(std::string_view name) const {
  return handle().find_exchange(name);
}

Consumer Client::consumer(const std::vector<Queue>& queues, const ConsumeOptions& options) const {
  std::vector<detail::Attachment> attachments;
  attachments.reserve(queues.size());
  for (const Queue& queue : queues) {
    attachments.push_back(queue.handle().attachment());
  }
  return Consumer(std::make_unique<detail::Receiver>(handle().session(), attachments, options));
}

void Client::confirm(Timeout timeout) const { detail::confirm(*handle().session(), timeout); }

void Client::start_confirm(Timeout timeout, detail::ConfirmHandler callback) const {
  handle().dispatcher()->confirm(timeout, std::move(callback));
}

void Client::run() const { handle().dispatcher()->run(); }

std::size_t Client::poll(std::size_t max) const { return handle().dispatcher()->poll(max); }

int Client::fd() const { return handle().dispatcher()->fd(); }

void Client::stop() const noexcept {
  if (handle_ && !handle_->inherited()) {
    handle_->session()->stop();
  }
}

bool Client::stopped() const noexcept { return handle_ && handle_->session()->stopped(); }

std::vector<QueueInfo> Client::queues(std::optional<std::string_view> name) const {
  return handle()
      .session()
      ->request({.verb = Verb::list_queues, .name = std::optional<std::string>(name)})
      .queues;
}

std::vector<ExchangeInfo> Client::exchanges(std::optional<std::string_view> name) const {
  return handle()
      .session()
      ->request({.verb = Verb::list_exchanges, .exchange = std::optional<std::string>(name)})
      .exchanges;
}

std::vector<Binding> Client::bindings() const {
  return handle().session()->request({.verb = Verb::list_bindings}).bindings;
}

BrokerStatus Client::status() const {
  detail::Session& session = *handle().session();
  BrokerStatus status = session.request({.verb = Verb::status}).status.value_or(BrokerStatus());
  status.dir = session.board().directory().path();
  return status;
}

}  // namespace warren
