#include "daemon/daemon.hpp"

#include "daemon/listings.hpp"
#include "shm/repair.hpp"

namespace warren::daemon {

using detail::Request;
using detail::Response;
using detail::Verb;

Daemon::Daemon(const BrokerOptions& options, Log::Sink log)
    : log_(std::move(log)),
      home_(options, log_),
      board_(home_.board()),
      watcher_(board_.directory()),
      topology_(board_),
      queues_(board_, topology_, log_,
              [this](shm::Segment& queue) { undertaker_.clear_out(queue); }),
      undertaker_(topology_, queues_, log_),
      caretaker_(board_, queues_, undertaker_,
                 [this](shm::Seat seat, std::optional<shm::ClientId> client) {
                   return client ? reaper_.knows(*client) : reaper_.is_taken(seat);
                 }),
      reaper_(board_, topology_, queues_, caretaker_, log_),
      journal_(options, board_, log_) {
  adopt();
}

void Daemon::adopt() {
  const shm::Time now = shm::Clock::now();
  for (const shm::QueueId id : queues_.ids()) {
    const Topology::Queue& logged = topology_.queues().at(id);
    queues_.visit(id, [&](shm::Segment& queue) {
      queue.configure(logged.name, logged.options, logged.owner);
      shm::reap(queue, shm::Seat::daemon);
      // On a full tmpfs, this is what makes room for the routes.
      shm::shrink(queue, shm::BlockPool::Trim::all);
      caretaker_.consider(queue, now);
    });
  }
  topology_.take_over([this](journal::Change change) { journal_.post(std::move(change)); });
  if (!board_.is_established()) {
    topology_.compile();
  }
  journal_.recover([this](const Request& request) {
    detail::validate(request);
    return carry_out(request, {});
  });
  for (const shm::QueueId id : queues_.ids()) {
    const Topology::Queue& logged = topology_.queues().at(id);
    if (logged.options.exclusive == true && !reaper_.knows(logged.owner)) {
      queues_.remove(id);
    } else {
      queues_.remove_if_ended(id);
    }
  }
  reaper_.suspect_all(now);
  reaper_.step(now);
  caretaker_.consider_buffers(now);
  queues_.recount_memory();
  log_(LogLevel::info, "serving {:?} with {} queues and {} clients; the memory limit is {} MiB",
       directory().path(), topology_.queues().size(), reaper_.client_count(),
       board_.memory_limit() >> 20);
}

shm::Time Daemon::step(shm::Time now) {
  const Watcher::Events events = watcher_.read();
  if (events.directory_lost || board_.retired()) {
    if (!board_.retired()) {
      board_.retire();
    }
    fail(Errc::no_broker,
         "the broker's directory {:?} was deleted; if logind did that, set RemoveIPC=no or run "
         "warrend as a system user; then start it again",
         directory().path());
  }
  for (const shm::ClientId id : events.closed) {
    reaper_.expect_lock(id);
    reaper_.suspect(id, now);
  }
  if (events.overflowed) {
    reaper_.suspect_all(now);
  }
  try {
    const shm::Time reaper_due = reaper_.step(now);
    caretaker_.read_nudges(now);
    const shm::Time due = std::min({reaper_due, caretaker_.step(now), undertaker_.step(now)});
    // Last, so that a daemon that starts on a full tmpfs can still reap, list and delete.
    topology_.compile();
    return due;
  } catch (const std::exception& error) {
    // Such as for want of descriptors. What was cut short is still due.
    log_(LogLevel::error, "{}; trying again", error.what());
    return now + std::chrono::milliseconds(250);
  }
}

std::string Daemon::respond(std::string_view request, Peer& peer) {
  try {
    const Request decoded = detail::decode_request(request);
    detail::validate(decoded);
    return detail::encode(handle(decoded, peer));
  } catch (const Error& error) {
    return detail::encode(Response{error.code(), error.what()});
  } catch (const std::exception& error) {
    return detail::encode(Response{Errc::system, text("the daemon failed: {}", error.what())});
  }
}

void Daemon::disconnect(const Peer& peer) {
  if (peer.enrolled && !peer.client) {
    reaper_.expect_lock(*peer.enrolled);
    reaper_.suspect(*peer.enrolled, shm::Clock::now());
  }
}

Response Daemon::greet(const Request& request, Peer& peer) {
  if (request.version != shm::layout_version) {
    fail(Errc::version,
         "the client has layout version {} and the daemon has layout version {}; use one release "
         "for both",
         request.version, shm::layout_version);
  }
  if (peer.client ||
      (peer.enrolled && (request.verb == Verb::enrol || request.client != peer.enrolled))) {
    fail(Errc::invalid_state, "this connection speaks for a client already");
  }
  if (request.verb == Verb::enrol) {
    peer.enrolled = reaper_.enrol(request.name.value_or(""), peer.pid);
    return {.id = raw(*peer.enrolled)};
  }
  if (!reaper_.knows(request.client) ||
      !shm::LifeLock::is_held(directory().client(request.client))) {
    fail(Errc::not_found, "the broker no longer knows this client; connect again");
  }
  reaper_.expect_lock(request.client);
  peer.client = request.client;
  return {};
}

Response Daemon::handle(const Request& request, Peer& peer) {
  if (request.verb == Verb::enrol || request.verb == Verb::attach) {
    return greet(request, peer);
  }
  if (!peer.client) {
    fail(Errc::invalid_state, "a connection must attach to a client first");
  }
  // A request can outlast its sender, and nobody would reap what it made for a client that is gone.
  if (!reaper_.knows(*peer.client)) {
    fail(Errc::not_found, "the broker no longer knows this client; connect again");
  }
  return carry_out(request, *peer.client);
}

Response Daemon::carry_out(const Request& request, shm::ClientId client) {
  switch (request.verb) {
    case Verb::declare_queue:
    case Verb::declare_private_queue:
    case Verb::find_queue:
      return queues_.declare(request, client);
    case Verb::delete_queue:
      return {.id = queues_.remove(request.queue, request.conditions)};
    case Verb::declare_exchange:
      declare_exchange(request);
      return {};
    case Verb::delete_exchange:
      if (topology_.exchanges().contains(request.exchange.value_or(""))) {
        exchange_of(request);
        topology_.change({.verb = request.verb, .exchange = request.exchange});
      }
      return {};
    case Verb::bind:
    case Verb::unbind:
      rebind(request);
      return {};
    case Verb::list_queues:
      return {.queues = list_queues(topology_, queues_, request.name)};
    case Verb::list_exchanges:
      return {.exchanges = list_exchanges(topology_, board_, request.exchange)};
    case Verb::list_bindings:
      return {.bindings = list_bindings(topology_)};
    case Verb::status:
      return {.status = BrokerStatus{{},
                                     std::string(version()),
                                     ::getpid(),
                                     reaper_.client_count(),
                                     topology_.queues().size(),
                                     topology_.exchanges().size() - 1,
                                     topology_.binding_count(),
                                     queues_.recount_memory(),
                                     board_.memory_limit(),
                                     journal_.path()}};
    default:
      fail(Errc::version, "daemon {} does not know request {}; upgrade it", version(),
           shm::raw(request.verb));
  }
}

const Topology::Exchange& Daemon::exchange_of(const Request& request) const {
  const std::string name = request.exchange.value_or("");
  if (name.empty()) {
    fail(Errc::invalid_argument,
         "the default exchange \"\" routes by queue name and cannot be declared, bound or deleted; "
         "name another exchange");
  }
  const auto found = topology_.exchanges().find(name);
  if (found == topology_.exchanges().end()) {
    detail::fail_no_exchange(name);
  }
  return found->second;
}

void Daemon::declare_exchange(const Request& request) {
  const std::string name = request.exchange.value_or("");
  if (topology_.exchanges().contains(name)) {
    if (const ExchangeType type = exchange_of(request).type; type != request.type) {
      fail(
          Errc::conflict,
          "exchange {:?} was declared with type {}, and this declaration says {}; make them agree, "
          "or delete the exchange",
          name, to_string(type), to_string(request.type));
    }
    return;
  }
  if (topology_.exchanges().size() > shm::max_exchanges) {
    fail(
        Errc::limit,
        "cannot create exchange {:?}: the broker has {} exchanges, which is the limit; delete some",
        name, shm::max_exchanges);
  }
  const std::uint32_t counter = topology_.free_counter();
  board_.prepare_counter(counter, false);
  topology_.change(
      {.verb = request.verb, .exchange = name, .type = request.type, .counter = counter});
}

void Daemon::rebind(const Request& request) {
  const Topology::Exchange& exchange = exchange_of(request);
  if (!topology_.queues().contains(request.queue)) {
    shm::fail_deleted(request.name.value_or(""));
  }
  // The last daemon may have logged this very change and died before it was in the routes.
  topology_.compile();
  const bool binds = request.verb == Verb::bind;
  if (exchange.bindings.contains({request.queue, request.key}) == binds) {
    return;
  }
  if (binds && topology_.binding_count() >= shm::max_bindings) {
    fail(Errc::limit,
         "the broker has {} bindings, which is the limit; unbind some, or use wildcards",
         shm::max_bindings);
  }
  topology_.change({.verb = request.verb,
                    .queue = request.queue,
                    .exchange = request.exchange,
                    .key = request.key});
}

}  // namespace warren::daemon
