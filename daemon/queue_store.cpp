#include "daemon/queue_store.hpp"

#include "client/queue_options.hpp"
#include "shm/census.hpp"
#include "shm/repair.hpp"
#include "shm/sleepers.hpp"

namespace warren::daemon {

using detail::Verb;

namespace {

std::uint64_t memory_at(const std::string& path) {
  struct stat status{};
  return ::stat(path.c_str(), &status) == 0 ? status.st_blocks * 512 : 0;
}

std::string value_text(bool value) { return value ? "true" : "false"; }
std::string value_text(std::size_t value) { return std::to_string(value); }
std::string value_text(const std::string& value) { return text("{:?}", value); }
std::string value_text(Overflow value) { return std::string(to_string(value)); }
std::string value_text(Timeout value) {
  return value == forever ? "forever" : duration_text(value.value_or({}));
}
std::string value_text(const DeadLetter& value) {
  if (detail::is_nowhere(value)) {
    return "none";
  }
  return text("{} {:?}{}{}", value.is_exchange ? "exchange" : "queue", value.name,
              value.key ? text(" with key {:?}", *value.key) : "",
              value.may_drop ? " (may_drop)" : "");
}

[[noreturn]] void fail_no_private_queue(const std::string& name) {
  fail(Errc::not_found,
       "private queue {:?} does not exist: its owner has gone, and names that start with {:?} "
       "cannot be declared",
       name, shm::private_prefix);
}

QueueOptions merged(const std::string& name, QueueOptions stated, const QueueOptions& wanted) {
  detail::for_each_option([&](const char* option, auto member) {
    auto& has = stated.*member;
    const auto& wants = wanted.*member;
    if (has && wants && has != wants) {
      fail(Errc::conflict,
           "queue {:?} was declared with {} = {}, and this declaration says {}; make them agree, "
           "leave the option unset, or delete the queue",
           name, option, value_text(*has), value_text(*wants));
    }
    has = has ? has : wants;
  });
  detail::check_options(name, stated);
  return stated;
}

shm::Duration lifetime_of(const Topology::Queue& queue) {
  return queue.options.expires.value_or(forever).value_or({});
}

void check_conditions(shm::Segment& queue, const RemoveOptions& conditions) {
  const QueueStats stats = shm::stats_of(queue);
  if (conditions.if_unused && stats.consumers != 0) {
    fail(Errc::conflict, "queue {:?} is in use by {} consumers, so it stays; end them first",
         queue.name(), stats.consumers);
  }
  if (conditions.if_empty && stats.ready > stats.dead) {
    fail(Errc::conflict,
         "queue {:?} is not empty, so it stays; consume or purge its {} messages first",
         queue.name(), stats.ready - stats.dead);
  }
}

}  // namespace

detail::Response QueueStore::declare(const detail::Request& request, shm::ClientId client) {
  const std::string name = request.name.value_or("");
  const auto& ids = topology_.queue_ids();
  if (const auto known = ids.find(name); known != ids.end()) {
    remove_if_ended(known->second);
  }
  if (const auto known = ids.find(name); known != ids.end()) {
    reconfigure(known->second, request.options, client);
    renew(known->second);
    return {.id = raw(known->second)};
  }
  if (request.verb == Verb::find_queue) {
    detail::fail_no_queue(name);
  }
  if (name.starts_with(shm::private_prefix) != (request.verb == Verb::declare_private_queue)) {
    fail_no_private_queue(name);
  }
  const shm::QueueId id = create(name, request.options, client);
  renew(id);
  return {.id = raw(id), .created = true};
}

void QueueStore::renew(shm::QueueId id) {
  if (const shm::Duration lifetime = lifetime_of(topology_.queues().at(id));
      lifetime != shm::Duration::max()) {
    unused_.set(id, shm::deadline_after(lifetime));
    board_.nudge(shm::Nudge::deleted, id);  // So that the daemon sets its timer.
  }
}

shm::Time QueueStore::remove_unused(shm::Time now) {
  serving_since_ = std::min(serving_since_, now);
  return unused_.step(now, [&](shm::QueueId id) {
    shm::Time since = shm::never;
    visit(id, [&](const shm::Segment& queue) { since = shm::unused_since(queue); });
    if (since == shm::never) {
      return shm::never;  // Its last consumer will nudge.
    }
    const Topology::Queue& queue = topology_.queues().at(id);
    const shm::Time due = std::clamp(since, serving_since_, shm::Clock::now()) + lifetime_of(queue);
    if (due > now) {
      return due;
    }
    log_(LogLevel::info, "queue {:?} has expired, after {} without use", queue.name,
         duration_text(lifetime_of(queue)));
    remove(id);
    return shm::never;
  });
}

shm::QueueId QueueStore::provide(const std::string& name, const QueueOptions& source) {
  const auto known = topology_.queue_ids().find(name);
  const bool exists = known != topology_.queue_ids().end();
  if (!exists && name.starts_with(shm::private_prefix)) {
    fail_no_private_queue(name);
  }
  QueueOptions options = exists ? topology_.queues().at(known->second).options : QueueOptions();
  if (source.durable == true && !options.durable && options.exclusive != true) {
    options.durable = true;
  }
  if (source.max_bytes > shm::default_queue_bytes && !options.max_bytes) {
    options.max_bytes = source.max_bytes;
  }
  if (!exists) {
    return create(name, options, {});
  }
  reconfigure(known->second, options, topology_.queues().at(known->second).owner);
  return known->second;
}

void QueueStore::check_durable_limit(const std::string& name) const {
  if (topology_.durable_count() >= shm::max_durable_queues) {
    fail(Errc::limit,
         "queue {:?} cannot be durable: the broker has {} durable queues, which is the limit; "
         "delete some",
         name, shm::max_durable_queues);
  }
}

shm::QueueId QueueStore::create(const std::string& name, const QueueOptions& options,
                                shm::ClientId client) {
  if (topology_.queues().size() >= shm::max_queues) {
    fail(Errc::limit,
         "cannot create queue {:?}: the broker has {} queues, which is the limit; delete some",
         name, shm::max_queues);
  }
  if (options.durable == true) {
    check_durable_limit(name);
  }
  const shm::QueueId id = board_.next_queue_id();
  const shm::ClientId owner = options.exclusive == true ? client : shm::ClientId();
  shm::Segment::create(board_, id, name, options, owner);
  board_.take_memory(memory_of(id), true);
  try {
    preallocate(id, name, options);
    topology_.change({.verb = Verb::declare_queue,
                      .name = name,
                      .queue = id,
                      .options = options,
                      .client = owner});
  } catch (...) {
    board_.return_memory(memory_of(id));
    ::unlink(board_.directory().queue(id).c_str());
    throw;
  }
  log_(LogLevel::debug, "queue {:?} is declared", name);
  return id;
}

void QueueStore::reconfigure(shm::QueueId id, const QueueOptions& wanted, shm::ClientId client) {
  const Topology::Queue& queue = topology_.queues().at(id);
  const QueueOptions options = merged(queue.name, queue.options, wanted);
  const bool was_exclusive = queue.options.exclusive == true;
  if (wanted.exclusive == true && was_exclusive && queue.owner != client) {
    fail(Errc::denied,
         "queue {:?} is exclusive to another client; leave `exclusive` unset to publish to it",
         queue.name);
  }
  if (options == queue.options) {
    return;
  }
  if (options.durable == true && queue.options.durable != true) {
    check_durable_limit(queue.name);
  }
  shm::Segment segment(board_, id);
  shm::ClientId owner = queue.owner;
  if (wanted.exclusive == true && !was_exclusive) {
    if (std::ranges::any_of(shm::consumer_seats(segment),
                            [&](shm::Seat seat) { return seat != shm::seat_of(client); })) {
      fail(Errc::conflict, "queue {:?} cannot become exclusive while other clients consume from it",
           queue.name);
    }
    owner = client;
  }
  // If the daemon dies before the log has this, the next one writes the old options back. A client
  // takes the queue for durable only once the journal knows of it.
  QueueOptions at_first = options;
  at_first.durable = queue.options.durable;
  segment.configure(queue.name, at_first, owner);
  try {
    preallocate(id, queue.name, options);
    topology_.change({.verb = Verb::declare_queue,
                      .name = queue.name,
                      .queue = id,
                      .options = options,
                      .client = owner});
  } catch (...) {
    segment.configure(queue.name, queue.options, queue.owner);
    shm::shrink(segment, shm::BlockPool::Trim::all);
    throw;
  }
  segment.configure(queue.name, options, owner);
}

void QueueStore::preallocate(shm::QueueId id, const std::string& name,
                             const QueueOptions& options) const {
  if (options.preallocate != true) {
    return;
  }
  shm::Segment segment(board_, id);
  shm::BlockPool pool(segment);
  if (segment.max_bytes() > board_.memory_limit() || !pool.stock_up()) {
    fail(Errc::full,
         "cannot preallocate {} for queue {:?}; lower its max_bytes, raise warrend's --memory from "
         "{}, or enlarge the tmpfs",
         size_text(segment.max_bytes()), name, size_text(board_.memory_limit()));
  }
}

std::uint64_t QueueStore::remove(shm::QueueId id, const RemoveOptions& conditions) {
  const auto known = topology_.queues().find(id);
  if (known == topology_.queues().end()) {
    return 0;
  }
  std::uint64_t ready = 0;
  visit(id, [&](shm::Segment& queue) {
    if (conditions.if_unused || conditions.if_empty) {
      check_conditions(queue, conditions);
    }
    // The queue is closed first, so the next daemon finishes this if need be.
    shm::close_queue(queue);
    before_removal_(queue);
    const QueueStats stats = shm::stats_of(queue);
    ready = stats.ready - std::min(stats.ready, stats.dead);
  });
  log_(LogLevel::debug, "queue {:?} is deleted", known->second.name);
  topology_.announce_removal(id);
  visit(id, shm::dissolve);
  board_.return_memory(memory_of(id));
  ::unlink(board_.directory().queue(id).c_str());
  topology_.forget_queue(id);
  damaged_.erase(id);
  unused_.set(id, shm::never);
  return ready;
}

void QueueStore::remove_if_ended(shm::QueueId id) {
  bool ended = false;
  visit(id, [&](const shm::Segment& queue) {
    const Topology::Queue& declared = topology_.queues().at(id);
    ended = queue.deleted() || (declared.options.auto_delete == true && shm::is_deserted(queue));
    if (unused_.due(id) == shm::never) {
      unused_.set(id, shm::deadline_after(lifetime_of(declared)));
    }
  });
  if (ended) {
    remove(id);
  }
}

void QueueStore::visit(shm::QueueId id, const Work& work) {
  const auto known = topology_.queues().find(id);
  if (known == topology_.queues().end()) {
    return;
  }
  try {
    shm::Segment queue(board_, id);
    work(queue);
  } catch (const Error& error) {
    if (error.code() != Errc::corrupt && error.code() != Errc::not_found) {
      throw;
    }
    if (damaged_.insert(id).second) {
      log_(LogLevel::warning, "cannot look after queue {:?}: {}", known->second.name, error.what());
    }
  }
}

std::vector<shm::QueueId> QueueStore::ids() const {
  std::vector<shm::QueueId> ids;
  ids.reserve(topology_.queues().size());
  for (const auto& [id, queue] : topology_.queues()) {
    ids.push_back(id);
  }
  return ids;
}

std::uint64_t QueueStore::memory_of(shm::QueueId id) const {
  return memory_at(board_.directory().queue(id));
}

std::uint64_t QueueStore::recount_memory() const {
  return board_.recount_memory([&] {
    std::uint64_t bytes = 0;
    for (const auto& [id, queue] : topology_.queues()) {
      bytes += memory_of(id);
    }
    for (const std::uint64_t loan : shm::Directory::numbers_in(board_.directory().loans())) {
      bytes += memory_at(board_.directory().loan(loan));
    }
    return bytes;
  });
}

}  // namespace warren::daemon
