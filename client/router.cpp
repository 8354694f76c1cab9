#include "client/router.hpp"

#include "shm/fail.hpp"

namespace warren::detail {

namespace {
constexpr std::size_t max_arena_bytes = std::size_t{1} << 20;
}  // namespace

shm::Automaton::Root find_exchange(shm::Automaton& automaton, std::string_view name) {
  const auto root = automaton.find(name);
  if (!root) {
    fail_no_exchange(name);
  }
  return *root;
}

Router::Router(Session& session, std::string exchange, shm::Producer::Tenure tenure)
    : session_(session),
      exchange_(std::move(exchange)),
      tenure_(tenure),
      automaton_(session.board(), [this](shm::QueueId queue) { return outlet(queue) != nullptr; }) {
}

void Router::refresh() {
  cache_.clear();
  arena_used_ = 0;
  prune_(outlets_, [](const auto& outlet) { return outlet->queue->deleted(); });
  root_ = find_exchange(automaton_, exchange_);
  reads_headers_ = false;
  if (root_.internal == shm::Declaration::Flag::on) {
    fail(Errc::denied, "exchange {:?} is internal; publish to an exchange that it is bound to",
         exchange_);
  }
}

const Route& Router::route(std::string_view key, const PublishOptions& options) {
  uncached_outlets_.clear();
  for (const shm::QueueId queue :
       automaton_.match(root_, key, options.more_keys, options.headers)) {
    if (Outlet* found = outlet(queue)) {
      uncached_outlets_.push_back(found);
    }
  }
  return uncached_ = {uncached_outlets_, envelope_.route(exchange_, key)};
}

const Route& Router::route_to(std::span<const std::string_view> queues, std::string_view key) {
  check_length("routing key", key);
  // An automaton of its own, since a look-up may open a newer file than `root_` is in.
  shm::Automaton& names = by_name_ ? *by_name_ : by_name_.emplace(session_.board());
  const shm::Automaton::Root root = find_exchange(names, "");
  uncached_outlets_.clear();
  for (const std::string_view name : queues) {
    const std::span<const shm::QueueId> ids = names.match(root, name);
    Outlet* found = ids.empty() ? nullptr : outlet(ids[0]);
    if (found == nullptr) {
      fail_no_queue(name);
    }
    uncached_outlets_.push_back(found);
  }
  std::ranges::sort(uncached_outlets_);
  uncached_outlets_.erase(std::ranges::unique(uncached_outlets_).begin(), uncached_outlets_.end());
  return uncached_ = {uncached_outlets_, envelope_.route(exchange_, key)};
}

[[gnu::flatten]] const Route& Router::add(std::string_view key) {
  if (key.size() > shm::max_name_bytes) {
    check_length("routing key", key);
  }
  const std::span<const shm::QueueId> queues = automaton_.match(root_, key);
  reads_headers_ |= automaton_.has_read_headers();
  const Bytes envelope = envelope_.route(exchange_, key);
  std::byte* memory = allocate(queues.size() * sizeof(Outlet*) + envelope.size());

  auto* const first = reinterpret_cast<Outlet**>(memory);
  Outlet** last = first;
  for (const shm::QueueId queue : queues) {
    if (Outlet* found = outlet(queue)) {
      *last++ = found;
    }
  }
  auto* const kept = reinterpret_cast<char*>(last);
  std::memcpy(kept, envelope.data(), envelope.size());
  const std::string_view kept_key(kept + envelope.size() - 1 - key.size(), key.size());
  // A message with no envelope reads as having come through the default exchange.
  const Route route{{first, last}, exchange_.empty() ? Bytes() : Bytes(kept, envelope.size())};
  return cache_.emplace(kept_key, route).first->second;
}

std::byte* Router::allocate(std::size_t bytes) {
  bytes = shm::round_up(bytes, alignof(Outlet*));
  if (arena_used_ + bytes > arena_.size()) {
    cache_.clear();
    arena_used_ = 0;
    arena_.resize(
        std::max(bytes, std::clamp<std::size_t>(4 * arena_.size(), 4096, max_arena_bytes)));
  }
  return arena_.data() + std::exchange(arena_used_, arena_used_ + bytes);
}

Outlet* Router::outlet(shm::QueueId queue) {
  const auto known = outlets_.find(queue);
  Outlet* found = known != outlets_.end() ? known->second.get() : open(queue);
  return found != nullptr && !found->queue->deleted() ? found : nullptr;
}

Outlet* Router::open(shm::QueueId queue) {
  auto segment = session_.segment(queue);
  if (!segment) {
    return nullptr;
  }
  return (outlets_[queue] = std::make_unique<Outlet>(std::move(segment), tenure_)).get();
}

}  // namespace warren::detail
