#include "daemon/carrier.hpp"

#include "client/fan_out.hpp"
#include "client/queue_options.hpp"
#include "shm/dead_letter.hpp"

namespace warren::daemon {

Carrier::Carrier(shm::Segment& queue, const Topology::Queue& declared, QueueStore& queues)
    : queue_(queue),
      declared_(declared),
      destination_(declared.options.dead_letter.value_or(detail::own_dead_letters(declared.name))),
      queues_(queues),
      extents_(queue),
      routes_(queue.board(), [this](shm::QueueId id) { return !segment(id)->deleted(); }) {}

std::size_t Carrier::copy(const shm::Sighting& dead, std::string_view reason,
                          const shm::Claim& claim) {
  const detail::DeathHistory history(
      dead.envelope(), {declared_.name, dead.state().cause(), reason, dead.state().failures()});
  const shm::Draft draft{.body = body_of(dead),
                         .envelope = address(history),
                         .redelivered = dead.state().has(shm::State::copied),
                         .lent = dead.state().is_line_aligned()};
  if (draft.envelope.size() > shm::max_envelope_bytes) {
    queue_.fail_corrupt();
  }
  if (destination_.may_drop) {
    const std::size_t bytes = std::max(draft.body.size(), draft.envelope.size());
    std::erase_if(targets_, [&](const detail::Outlet* target) {
      if (!detail::check_size(*target->queue, bytes)) {
        return false;
      }
      shm::count_missed(*target->queue);
      return true;
    });
  }
  shm::DeadRecords::mark_copied(claim, true);
  const detail::Sent sent =
      detail::fan_out(targets_, draft, {.refused = destination_.may_drop, .turned_away = true});
  if (sent.refusal) {
    shm::DeadRecords::mark_copied(claim, false);
    sent.refusal.raise();
  }
  if (targets_.empty()) {
    shm::count_missed(queue_);
  }
  return draft.body.size() + draft.envelope.size();
}

void Carrier::rest() {
  for (const auto& [id, outlet] : outlets_) {
    // A copy may have made dead letters there, of which the daemon's own producer tells nobody.
    if (const Overflow overflow = outlet.queue->overflow();
        overflow == Overflow::drop_oldest || overflow == Overflow::dead_letter) {
      queue_.board().nudge(shm::Nudge::died, id);
    }
  }
  outlets_.clear();
}

Bytes Carrier::body_of(const shm::Sighting& dead) {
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

Bytes Carrier::address(const detail::DeathHistory& history) {
  targets_.clear();
  if (detail::is_nowhere(destination_)) {
    return {};
  }
  if (destination_.is_exchange) {
    if (const Bytes envelope = route(history); !targets_.empty()) {
      return envelope;
    }
  } else if (declared_.options.dead_letter) {
    add_queue(destination_.name, &history);
  }
  if (targets_.empty() && !destination_.may_drop) {
    add_queue(detail::own_dead_letters(declared_.name), nullptr);
  }
  return history.write(envelope_, {});
}

Bytes Carrier::route(const detail::DeathHistory& history) {
  const auto root = routes_.find(destination_.name);
  if (!root) {
    return {};
  }
  // A headers exchange matches the history too.
  const Bytes envelope =
      history.write(envelope_, {.exchange = destination_.name, .key = destination_.key});
  const auto reader = [&] { return detail::EnvelopeReader({envelope.data(), envelope.size()}); };
  const std::span<const shm::QueueId> reached =
      routes_.match(*root, reader().find(detail::Field::key).value_or(""), reader().more_keys(),
                    reader().headers());
  if (reached.empty()) {
    queue_.board().count_unroutable(root->counter);
  }
  for (const shm::QueueId id : reached) {
    add_target(id, &history);
  }
  return envelope;
}

const std::shared_ptr<shm::Segment>& Carrier::segment(shm::QueueId id) {
  auto& segment = segments_[id];
  if (!segment) {
    segment = std::make_shared<shm::Segment>(queue_.board(), id);
  }
  return segment;
}

void Carrier::add_target(shm::QueueId id, const detail::DeathHistory* history) {
  const auto& target = segment(id);
  // RabbitMQ takes a delivery limit for no rejection. A native retry loop is built on just that.
  if (!target->deleted() &&
      (history == nullptr || !history->is_circling(target->name(), !destination_.may_drop))) {
    detail::Outlet& outlet =
        outlets_.try_emplace(id, target, shm::Producer::Tenure::borrow).first->second;
    outlet.producer.pool().consider_overdraft();
    targets_.push_back(&outlet);
  }
}

void Carrier::add_queue(const std::string& name, const detail::DeathHistory* history) {
  auto known = provided_.find(name);
  if (known == provided_.end()) {
    known = provided_.emplace(name, queues_.provide(name, declared_.options)).first;
  }
  add_target(known->second, history);
  if (targets_.empty() && segment(known->second)->deleted()) {
    shm::fail_deleted(name);
  }
}

}  // namespace warren::daemon
