#include "daemon/dead_letters.hpp"

#include "client/envelope.hpp"
#include "client/fan_out.hpp"
#include "client/queue_options.hpp"
#include "shm/automaton.hpp"
#include "shm/dead_letter.hpp"
#include "shm/survey.hpp"

namespace warren::daemon {

namespace {

/// About how much is moved at a time, counting a little for each message.
constexpr std::size_t move_bytes = std::size_t{4} << 20;
constexpr std::size_t message_overhead_bytes = 1024;

class Carrier {
 public:
  Carrier(shm::Segment& queue, const Topology::Queue& declared, QueueStore& queues)
      : queue_(queue),
        declared_(declared),
        queues_(queues),
        extents_(queue),
        routes_(queue.board()) {}

  /// Returns the size of the body, and throws if it cannot be delivered now.
  std::size_t copy(const shm::Sighting& dead, std::string_view reason, const shm::Claim& claim) {
    constexpr std::array causes{"max_attempts", "rejected", "expired", "unknown"};
    const std::string attempts = std::to_string(dead.state().failures());
    const shm::Draft draft{
        .body = body_of(dead),
        .envelope = envelope_.moved(dead.envelope(), declared_.name,
                                    {{"x-dead-cause", causes.at(shm::raw(dead.state().cause()))},
                                     {"x-dead-reason", reason},
                                     {detail::dead_queue_header, declared_.name},
                                     {"x-dead-attempts", attempts}}),
        .redelivered = dead.state().has(shm::State::copied),
        .lent = dead.state().is_line_aligned()};
    if (draft.envelope.size() > shm::max_envelope_bytes) {
      queue_.fail_corrupt();
    }
    find_targets(
        detail::EnvelopeReader(dead.envelope()).find(detail::Field::key).value_or(declared_.name));
    shm::DeadRecords::mark_copied(claim, true);
    if (const detail::Refusal refusal = detail::fan_out(targets_, draft, {}).refusal) {
      shm::DeadRecords::mark_copied(claim, false);
      refusal.raise();
    }
    return draft.body.size();
  }

  /// The producers end, since one that drops from the queue itself uses the daemon's slot.
  void rest() { outlets_.clear(); }

 private:
  Bytes body_of(const shm::Sighting& dead) {
    if (!dead.in_extent()) {
      return dead.inline_body();
    }
    const auto where = extents_.find(dead);
    body_.resize(where ? where->bytes : 0);
    if (!where || !extents_.copy(*where, body_.data())) {
      queue_.fail_corrupt();
    }
    return body_;
  }

  void add_target(shm::QueueId id) {
    auto& segment = segments_[id];
    if (!segment) {
      segment = std::make_shared<shm::Segment>(queue_.board(), id);
    }
    if (!segment->deleted()) {
      targets_.push_back(
          &outlets_.try_emplace(id, segment, shm::Producer::Tenure::borrow).first->second);
    }
  }

  void find_targets(std::string_view key) {
    const std::optional<DeadLetter>& named = declared_.options.dead_letter;
    targets_.clear();
    if (named && named->is_exchange) {
      if (const auto root = routes_.find(named->name)) {
        std::ranges::for_each(routes_.match(*root, key), [&](shm::QueueId id) { add_target(id); });
      }
    }
    // What an exchange cannot route goes where it would without one.
    if (targets_.empty()) {
      const std::string name =
          named && !named->is_exchange ? named->name : detail::own_dead_letters(declared_.name);
      target_ = target_ ? target_ : queues_.provide(name, declared_.options);
      add_target(*target_);
      if (targets_.empty()) {
        shm::fail_deleted(name);
      }
    }
  }

  shm::Segment& queue_;
  const Topology::Queue& declared_;
  QueueStore& queues_;
  shm::ExtentCopier extents_;
  shm::Automaton routes_;
  detail::EnvelopeWriter envelope_;
  std::vector<std::byte> body_;
  std::optional<shm::QueueId> target_;
  std::map<shm::QueueId, std::shared_ptr<shm::Segment>> segments_;
  std::map<shm::QueueId, detail::Outlet> outlets_;
  std::vector<detail::Outlet*> targets_;
};

}  // namespace

MoveOutcome move_dead_letters(shm::Segment& queue, const Topology::Queue& declared,
                              QueueStore& queues) {
  const shm::SlotLease slot(queue);
  Carrier carrier(queue, declared, queues);
  MoveOutcome outcome;
  std::size_t bytes = 0;
  for (const shm::ChunkView& block : shm::blocks_with_dead(queue)) {
    shm::DeadRecords dead(queue, *slot, block);
    std::size_t copied = 0;
    try {
      for (const shm::Claim& claim : dead.records()) {
        if ((outcome.unfinished = bytes >= move_bytes)) {
          break;
        }
        bytes += message_overhead_bytes + carrier.copy({queue, block, *claim.record, claim.state},
                                                       dead.reason_of(claim), claim);
        ++copied;
      }
    } catch (const Error& error) {
      outcome.obstacle = error.what();
    }
    carrier.rest();
    dead.finish_first(copied);
    outcome.moved += copied;
    if (outcome.unfinished || outcome.obstacle) {
      break;
    }
  }
  return outcome;
}

}  // namespace warren::daemon
