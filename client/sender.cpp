#include "client/sender.hpp"

#include "client/router.hpp"
#include "shm/fail.hpp"
#include "shm/futex.hpp"

namespace warren::detail {

namespace {

/// Whether waiting can make room.
bool is_worth_waiting(const Refusal& refusal) {
  return refusal.code == Errc::full &&
         (refusal.queue->overflow() != Overflow::reject || refusal.room == shm::Room::contended);
}

Refusal refusal_for(const Outlet& outlet, shm::Room room) {
  if (room == shm::Room::enough) {
    return {};
  }
  return {room == shm::Room::deleted ? Errc::not_found : Errc::full, outlet.queue.get(), room};
}

void cancel_all(const Route& route) {
  for (Outlet* outlet : route.outlets) {
    outlet->producer.cancel();
  }
}

}  // namespace

Sender::Sender(std::shared_ptr<Session> session, std::shared_ptr<shm::Segment> queue, Tenure tenure,
               std::shared_ptr<void> ownership)
    : generation_(session->board().broker().generation),
      seen_generation_(session->board().generation() - 1),
      session_(std::move(session)),
      ownership_(std::move(ownership)),
      queue_(std::make_unique<Outlet>(std::move(queue), tenure)),
      fixed_outlets_{queue_.get()} {}

Sender::Sender(std::shared_ptr<Session> session, std::string exchange, std::string_view key,
               Tenure tenure)
    : generation_(session->board().broker().generation),
      seen_generation_(session->board().generation() - 1),
      session_(std::move(session)),
      router_(std::make_unique<Router>(*session_, std::move(exchange), tenure)),
      key_(key) {
  check_length("routing key", key);
}

Sender::~Sender() = default;

Sender::Tenure Sender::streaming() noexcept {
  return shm::accept_remote_fences() ? Tenure::keep_unfenced : Tenure::keep;
}

void Sender::refresh() {
  only_ = nullptr;
  fixed_current_ = false;
  // Read before the routes, so that a change which they miss changes it again.
  const std::uint64_t generation = session_->board().generation();
  if (session_->board().retired()) {
    session_->board().fail_retired();
  }
  if (router_) {
    router_->refresh();
  }
  seen_generation_ = generation;
}

const Route& Sender::resolve(Key key) {
  if (generation_.load(shm::acquire) != seen_generation_) [[unlikely]] {
    refresh();
  }
  if (key) {
    if (!router_) [[unlikely]] {
      fail(Errc::invalid_argument,
           "the publisher of queue {:?} takes no key; leave it out, or publish to an exchange",
           queue_->queue->name());
    }
    return router_->route(*key);
  }
  if (!fixed_current_) [[unlikely]] {
    if (router_) {
      const Route& route = router_->route(key_);
      fixed_outlets_.assign(route.outlets.begin(), route.outlets.end());
      fixed_envelope_.assign(reinterpret_cast<const char*>(route.envelope.data()),
                             route.envelope.size());
    }
    fixed_ = {fixed_outlets_, fixed_envelope_};
    only_ = fixed_outlets_.size() == 1 ? &fixed_outlets_[0]->producer : nullptr;
    fixed_current_ = true;
  }
  return fixed_;
}

Bytes Sender::envelope_of(const Route& route, const PublishOptions* options) {
  return options != nullptr && has_properties(*options)
             ? envelope_.properties(route.envelope, *options)
             : route.envelope;
}

bool Sender::try_append_all(const Route& route, const shm::Draft& draft) {
  for (Outlet* outlet : route.outlets) {
    if (!outlet->producer.hold_lane() || !outlet->producer.can_append(draft)) {
      return false;
    }
  }
  for (Outlet* outlet : route.outlets) {
    outlet->producer.append(draft);
  }
  for (Outlet* outlet : route.outlets) {
    outlet->producer.notify();
  }
  return true;
}

Refusal Sender::reserve_all(const Route& route, const shm::Draft& draft, bool skip_full) const {
  for (Outlet* outlet : route.outlets) {
    Refusal refusal =
        check_size(*outlet->queue, std::max(draft.body.size(), draft.envelope.size()));
    if (!refusal || outlet->queue->deleted()) {
      refusal = refusal_for(*outlet, outlet->producer.reserve(draft));
    }
    outlet->reserved = !refusal;
    // A queue that is deleted under an exchange is as good as unbound.
    const bool passed_over = refusal.code == Errc::not_found
                                 ? router_ != nullptr
                                 : skip_full && refusal.code == Errc::full;
    if (refusal && !passed_over) {
      return refusal;
    }
  }
  return {};
}

std::size_t Sender::commit_all(const Route& route, const shm::Draft& draft) {
  // A loan's buffer may be reused as soon as its own queue has it, so every copy comes first.
  for (Outlet* outlet : route.outlets) {
    if (outlet->reserved) {
      outlet->producer.fill(draft);
    }
  }
  std::size_t reached = 0;
  for (Outlet* outlet : route.outlets) {
    if (outlet->reserved) {
      adopted_ |= outlet->producer.commit();
      ++reached;
    } else {
      shm::count_missed(*outlet->queue);
    }
  }
  for (Outlet* outlet : route.outlets) {
    if (outlet->reserved) {
      outlet->producer.notify();
    }
  }
  return reached;
}

Sender::Sent Sender::send(Key key, shm::Draft draft, const PublishOptions* options,
                          Deadline deadline) {
  const bool own_envelope = !draft.envelope.empty();
  for (Backoff backoff;;) {
    const Route& route = resolve(key);
    if (!own_envelope) {
      draft.envelope = envelope_of(route, options);
    }
    Refusal refusal;
    try {
      if (!route.outlets.empty() && !draft.lent && try_append_all(route, draft)) [[likely]] {
        return {route.outlets.size()};
      }
      // Reserving in every queue comes before committing in any, so a refusal reaches none.
      refusal = reserve_all(route, draft, options != nullptr && options->skip_full);
      if (!refusal) {
        const std::size_t reached = commit_all(route, draft);
        if (reached != 0 || !router_ || std::ranges::any_of(route.outlets, [](Outlet* outlet) {
              return !outlet->queue->deleted();
            })) {
          return {reached};
        }
        router_->count_unroutable();
        return {0, {options != nullptr && options->mandatory ? Errc::unroutable : Errc::ok}};
      }
    } catch (...) {
      cancel_all(route);
      throw;
    }
    cancel_all(route);
    if (!is_worth_waiting(refusal) || !backoff.wait(deadline)) {
      return {0, refusal};
    }
  }
}

void Sender::raise(const Refusal& refusal, Key key) const {
  if (refusal.code == Errc::unroutable) {
    fail(Errc::unroutable,
         "no queue is bound to exchange {:?} for key {:?}, and the message is mandatory; {} first",
         router_->exchange(), key.value_or(key_),
         router_->exchange().empty() ? "declare a queue of that name" : "bind one");
  }
  refusal.raise();
}

std::size_t Sender::publish(Key key, const shm::Draft& draft, const PublishOptions* options) {
  const Deadline deadline(session_->resolve(options != nullptr ? options->timeout : Timeout()));
  const Sent sent = send(key, draft, options, deadline);
  if (sent.refusal) [[unlikely]] {
    raise(sent.refusal, key);
  }
  return sent.reached;
}

std::size_t Sender::append_run(Key key, std::span<const Bytes> bodies,
                               const PublishOptions* options) {
  const Route& route = resolve(key);
  if (route.outlets.size() != 1) {
    return 0;
  }
  const Bytes envelope = envelope_of(route, options);
  shm::Producer& producer = route.outlets[0]->producer;
  const std::size_t count = producer.hold_lane() ? producer.append_run(bodies, envelope) : 0;
  if (count == 0) {
    producer.cancel();
  } else {
    producer.notify(count);
  }
  return count;
}

std::size_t Sender::publish_batch(Key key, std::span<const Bytes> bodies,
                                  const PublishOptions* options) {
  std::size_t sent = 0;
  try {
    while ((sent += append_run(key, bodies.subspan(sent), options)) < bodies.size()) {
      publish(key, {bodies[sent]}, options);
      ++sent;
    }
  } catch (const Error& error) {
    throw Error(error.code(),
                text("{} ({} of the batch's {} messages were published)", error.what(), sent,
                     bodies.size()),
                sent);
  }
  return sent;
}

Lent* Sender::lend(std::size_t bytes, Deadline deadline, Refusal& refusal) {
  if (spare_loans_.empty()) {
    spare_loans_.push_back(std::make_unique<Lent>());
  }
  Lent& lent = *spare_loans_.back();
  for (Backoff backoff;;) {
    const auto outlets = resolve({}).outlets;
    const auto lender = std::ranges::find_if(
        outlets, [&](const Outlet* outlet) { return !router_ || !outlet->queue->deleted(); });
    if (lender == outlets.end()) {
      if (bytes > session_->board().memory_limit()) {
        fail(Errc::too_large, "a loan of {} bytes is over the broker's --memory; ask for less",
             bytes);
      }
      lent.heap.resize(bytes / shm::line_bytes + 1);
      lent.bytes = {lent.heap[0].bytes.data(), bytes};
      break;
    }
    refusal = check_size(*(*lender)->queue, bytes);
    if (!refusal) {
      refusal = refusal_for(**lender, (*lender)->producer.lend(bytes, lent.extent));
    }
    if (!refusal) {
      lent.queue = (*lender)->queue;
      lent.bytes = {lent.extent.data, bytes};
      break;
    }
    if (!is_worth_waiting(refusal) || !backoff.wait(deadline)) {
      return nullptr;
    }
  }
  Lent* taken = spare_loans_.back().release();
  spare_loans_.pop_back();
  return taken;
}

std::size_t Sender::publish_lent(Lent& lent, std::size_t used, const PublishOptions* options) {
  if (used > lent.bytes.size()) {
    fail(Errc::invalid_argument, "cannot publish {} bytes of a loan of {}; ask for a larger loan",
         used, lent.bytes.size());
  }
  adopted_ = false;
  const std::size_t reached = publish({},
                                      {.body = lent.bytes.first(used),
                                       .lent = true,
                                       .lender = lent.queue.get(),
                                       .extent = &lent.extent},
                                      options);
  if (adopted_) {
    lent.queue.reset();
  }
  return reached;
}

void Sender::take_back(Lent* lent) noexcept {
  if (lent->queue) {
    shm::BlockPool(*lent->queue).give_back(lent->extent);
    lent->queue.reset();
  }
  spare_loans_.emplace_back(lent);
}

void Sender::prepare() {
  for (Outlet* outlet : resolve({}).outlets) {
    outlet->producer.prepare();
  }
}

}  // namespace warren::detail
