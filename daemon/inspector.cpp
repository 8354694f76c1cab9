#include <algorithm>
#include <unordered_map>
#include <warren/inspector.hpp>

#include "daemon/listings.hpp"
#include "shm/automaton.hpp"
#include "shm/census.hpp"
#include "shm/liveness.hpp"

namespace warren {

/// The attachment to one broker, which lasts until that broker is retired.
class Inspector::View {
 public:
  explicit View(const shm::Directory& directory) : board_(directory, shm::Seat::none) {}

  const shm::Board& board() const noexcept { return board_; }

  const daemon::Topology& topology() {
    // Read first, so that the replay is at least this new.
    const std::uint64_t generation = board_.generation();
    if (!topology_ || generation != generation_) {
      topology_.emplace(board_);
      generation_ = generation;
      std::erase_if(segments_,
                    [&](const auto& kept) { return !topology_->queues().contains(kept.first); });
    }
    return *topology_;
  }

  Snapshot look(std::optional<std::string_view> only) {
    const daemon::Topology& known = topology();
    Snapshot snapshot;
    snapshot.time = std::chrono::steady_clock::now();
    snapshot.daemon_running = shm::LifeLock::is_held(board_.directory().lock());
    snapshot.memory_bytes = board_.memory_bytes();
    snapshot.memory_limit = board_.memory_limit();
    snapshot.bindings = known.binding_count();
    snapshot.generation = board_.broker().instance + generation_;
    snapshot.exchanges = daemon::list_exchanges(known, board_, std::nullopt);
    snapshot.clients = read_cards();

    Seats seats;
    for (ClientInfo& client : snapshot.clients) {
      seats[shm::seat_of(shm::ClientId(client.id))] = &client;
    }
    snapshot.queues.reserve(known.queues().size());
    for (const auto& [name, id] : known.queue_ids()) {
      if (only && name != *only) {
        continue;
      }
      QueueInfo info{name, known.queues().at(id).options, {}};
      try {
        if (!read_queue(id, info, seats)) {
          continue;
        }
      } catch (const Error& error) {
        segments_.erase(id);
        if (error.code() == Errc::not_found) {
          continue;
        }
        if (error.code() != Errc::corrupt && error.code() != Errc::version) {
          throw;
        }
        snapshot.damaged.push_back(name);
      }
      snapshot.queues.push_back(std::move(info));
    }
    // A card is also without its lock while its client connects.
    std::erase_if(snapshot.clients, [](const ClientInfo& client) {
      return !client.alive && client.holdings.empty();
    });
    return snapshot;
  }

 private:
  using Seats = std::unordered_map<shm::Seat, ClientInfo*>;

  /// Each takes two of the 65,530 mappings that Linux allows a process by default.
  static constexpr std::size_t max_kept_segments = 16384;

  std::vector<ClientInfo> read_cards() const {
    const shm::Directory& directory = board_.directory();
    std::vector<ClientInfo> clients;
    for (const std::uint64_t id : shm::Directory::numbers_in(directory.clients())) {
      try {
        const auto card = shm::ClientCard::read(directory, shm::ClientId(id));
        const bool alive = shm::LifeLock::is_held(directory.client(shm::ClientId(id)));
        clients.push_back({id, card.pid, card.name.data(), alive, {}});
      } catch (const Error& error) {
        if (error.code() != Errc::not_found) {
          throw;
        }
      }
    }
    return clients;
  }

  /// False if the queue has been deleted.
  bool read_queue(shm::QueueId id, QueueInfo& info, const Seats& seats) {
    const shm::Segment& queue = segments_.try_emplace(id, board_, id).first->second;
    // Reading a file that has been truncated since the last look would raise SIGBUS.
    if (!shm::commit(&queue.group(0), sizeof(shm::Group))) {
      queue.fail_corrupt();
    }
    queue.header().stamp.check(info.name);
    const bool exists = !queue.deleted();
    if (exists) {
      info.stats = shm::stats_of(queue);
      add_holdings(queue, info.name, seats);
    }
    if (!exists || segments_.size() > max_kept_segments) {
      segments_.erase(id);
    }
    return exists;
  }

  static void add_holdings(const shm::Segment& queue, const std::string& name, const Seats& seats) {
    for (const shm::SeatHolding& holding : shm::holdings_of(queue)) {
      if (const auto seat = seats.find(holding.seat); seat != seats.end()) {
        seat->second->holdings.push_back({name, holding.consumers, holding.held, holding.settled});
      }
    }
  }

  shm::Board board_;
  std::optional<daemon::Topology> topology_;
  std::uint64_t generation_ = 0;
  std::unordered_map<shm::QueueId, shm::Segment> segments_;
};

Inspector::Inspector(const std::filesystem::path& dir) : dir_(shm::Directory(dir).path()) {}
Inspector::Inspector(Inspector&&) noexcept = default;
Inspector& Inspector::operator=(Inspector&&) noexcept = default;
Inspector::~Inspector() = default;

std::filesystem::path Inspector::dir() const { return dir_; }

Inspector::View& Inspector::view() {
  try {
    if (view_) {
      view_->board().check_current();
      return *view_;
    }
  } catch (const Error&) {
    view_.reset();
  }
  const shm::Directory directory(dir_);
  if (!directory.verify() || !std::filesystem::exists(directory.broker())) {
    fail(Errc::no_broker,
         "there is no broker in {:?}; start `warrend`, or name its directory with WARREN_DIR",
         directory.path());
  }
  shm::Board::check_layout(directory);
  auto fresh = std::make_unique<View>(directory);
  fresh->board().check_current();
  view_ = std::move(fresh);
  return *view_;
}

Snapshot Inspector::look(std::optional<std::string_view> queue) { return view().look(queue); }

std::vector<Binding> Inspector::bindings() { return daemon::list_bindings(view().topology()); }

std::vector<Binding> Inspector::explain(std::string_view exchange, std::string_view key,
                                        const Headers& headers,
                                        std::span<const std::string_view> more_keys) {
  detail::check_keys(key, more_keys);
  View& current = view();
  const daemon::Topology& topology = current.topology();
  shm::Automaton automaton(current.board());
  const auto first = automaton.find(exchange);
  if (!first) {
    detail::fail_no_exchange(exchange);
  }
  const shm::Automaton::Trace trace = automaton.explain(*first, key, more_keys, headers);
  std::vector<Binding> followed;
  for (const shm::Automaton::Trace::Step& step : trace.steps) {
    const std::string name(step.exchange);
    // The routes may be newer than the topology.
    if (topology.exchanges().contains(name)) {
      daemon::add_bindings(followed, topology, name, [&](const daemon::Topology::Link& link) {
        return automaton.has_matched(trace, step.root, link.pattern());
      });
    }
    if (step.took_alternate) {
      followed.push_back({name, automaton.definition(step.root).options.alternate.value_or(""), "",
                          Binding::Kind::alternate});
    }
  }
  return followed;
}

}  // namespace warren
