#include "daemon/daemon.hpp"

#include "daemon/exchanges.hpp"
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
      journal_(options, board_, log_),
      listeners_(options.listeners) {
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
    topology_.remove_abandoned();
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
  Response response = carry_out(request, *peer.client);
  topology_.remove_abandoned();
  return response;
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
      declare_exchange(topology_, board_, request);
      return {};
    case Verb::delete_exchange:
      return {.id = delete_exchange(topology_, request)};
    case Verb::bind:
    case Verb::unbind:
      rebind(topology_, request);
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
                                     journal_.path(),
                                     listeners_}};
    default:
      fail(Errc::version, "daemon {} does not know request {}; upgrade it", version(),
           shm::raw(request.verb));
  }
}

}  // namespace warren::daemon
