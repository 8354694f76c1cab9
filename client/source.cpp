#include "client/source.hpp"

#include <pthread.h>

#include <list>

#include "client/replier.hpp"
#include "shm/expiry.hpp"
#include "shm/fail.hpp"

namespace warren::detail {

namespace {

/// Closed sources whose deliveries live on. Never destroyed, since those may be in statics.
struct Lingering {
  std::mutex mutex;
  std::list<Source*> sources;

  static Lingering& instance() {
    static auto* const lingering = [] {
      pthread_atfork([] { instance().mutex.lock(); }, [] { instance().mutex.unlock(); },
                     [] { instance().mutex.unlock(); });
      return new Lingering;
    }();
    return *lingering;
  }
};

}  // namespace

Source::Source(std::shared_ptr<Session> session, std::shared_ptr<shm::Segment> queue,
               std::shared_ptr<void> ownership, shm::Reader::Options options,
               std::shared_ptr<Credit> credit)
    : session_(std::move(session)),
      queue_(std::move(queue)),
      ownership_(std::move(ownership)),
      credit_(std::move(credit)),
      // No thread has this address, so with a prefetch every ack goes the way that returns credit.
      home_(credit_ ? this : nullptr),
      reader_(*queue_, options) {}

Source::~Source() = default;

void Source::Close::operator()(Source* source) const noexcept {
  source->reader_.leave();
  source->ownership_.reset();
  source->home_ = source;
  source->settled_elsewhere_ |= closed_flag;
  collect(source);
}

bool Source::is_drained() const noexcept {
  return reader_.acked_here() + (settled_elsewhere_ & ~closed_flag) + other_claims_ ==
         reader_.claimed();
}

void Source::collect(Source* closed) noexcept {
  std::list<Source*> drained;
  {
    Lingering& lingering = Lingering::instance();
    const std::lock_guard lock(lingering.mutex);
    if (closed != nullptr) {
      lingering.sources.push_back(closed);
    }
    for (auto next = lingering.sources.begin(); next != lingering.sources.end();) {
      const auto source = next++;
      if (!(*source)->inherited() && (*source)->is_drained()) {
        drained.splice(drained.end(), lingering.sources, source);
      }
    }
  }
  for (const Source* source : drained) {
    delete source;
  }
}

bool Source::hand_over(const shm::Claim& claim, Delivery& delivery) {
  ++other_claims_;  // Until it is handed over, which may not happen.
  if (claim.state.has(late_flags) && end_if_late(claim)) {
    return false;
  }
  fill(delivery, claim, reader_.body(claim));
  --other_claims_;
  if (credit_) {
    ++credit_->held;
  }
  return true;
}

[[gnu::flatten]] bool Source::claim_slowly(Delivery& delivery) {
  for (shm::Claim claim{}; !is_at_prefetch() && reader_.try_claim(claim);) {
    if (hand_over(claim, delivery)) {
      return true;
    }
  }
  return false;
}

[[gnu::flatten]] std::size_t Source::claim_more(std::span<Delivery> deliveries) {
  std::size_t count = 0;
  try {
    for (shm::Claim claim{}; count < deliveries.size();) {
      Delivery& delivery = deliveries[count];
      if (!delivery && !has_prefetch() && try_claim_plain(delivery, shm::State::redelivered))
          [[likely]] {
        ++count;
      } else if (!is_at_prefetch() && reader_.try_claim_more(claim)) {
        delivery = {};
        count += hand_over(claim, delivery) ? 1 : 0;
      } else {
        break;
      }
    }
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the batch ends, and the next call fails
  }
  return count;
}

bool Source::end_if_late(const shm::Claim& claim) {
  if (claim.state.has(shm::State::has_call)) {
    const shm::Call& call = claim.record->call(claim.state);
    if (call.queue() != 0 && shm::has_passed(call.deadline())) {
      reader_.drop(claim);
      return true;
    }
  }
  const bool expired =
      shm::has_expired(claim.record->expiry(claim.state, claim.record->load_shape()), claim.state);
  if (expired) {
    reader_.reject(claim, shm::Cause::expired, {});
  }
  return expired;
}

void Source::settle(Delivery& delivery, Outcome outcome, Timeout delay, std::string_view reason) {
  const shm::Claim claim = claim_of(delivery);
  const bool spent = claim.state.phase() == shm::Phase::spent;
  if (spent && outcome != Outcome::acked) {
    fail(Errc::invalid_state,
         "a message of queue {:?} that was acked on receipt cannot be requeued or rejected; "
         "consume with Ack::manual",
         queue_of(delivery).name());
  }
  if (delay.value_or({}) > shm::max_retry_delay) {
    fail(Errc::invalid_argument,
         "a message of queue {:?} cannot wait over ten years for its retry; reject it instead",
         queue_of(delivery).name());
  }
  struct Count {
    bool had_credit;
    void operator()(Source* source) const noexcept { source->count_settled(had_credit); }
  };
  const std::unique_ptr<Source, Count> self(std::exchange(delivery.source_, nullptr), {!spent});
  switch (outcome) {
    case Outcome::acked:
      if (const void* nobody = nullptr; self->home_ == nullptr) {
        self->home_.compare_exchange_strong(nobody, shm::this_thread());
      }
      self->reader_.ack_elsewhere(claim);
      break;
    case Outcome::retried:
      self->reader_.retry(
          claim, delay != Timeout() ? std::optional(delay.value_or({})) : std::nullopt, reason);
      break;
    case Outcome::released:
      self->reader_.release_claim(claim);
      break;
    case Outcome::rejected:
      self->reader_.reject({claim.record, claim.state.failed(), claim.block}, shm::Cause::rejected,
                           reason);
      break;
  }
}

void Source::spend(Delivery& delivery) {
  if (const shm::Claim claim = claim_of(delivery); claim.state.phase() == shm::Phase::held) {
    shm::Segment& queue = delivery.source_->queue();
    delivery.claim_.state = shm::spend(queue, queue.slot(claim.state.holder()), claim).bits;
    delivery.source_->return_credit();
  }
}

void Source::return_credit() noexcept {
  if (credit_ && credit_->held-- == credit_->cap) {
    session_->board().ring(credit_->bell, shm::Board::local_hint, true);
  }
}

void Source::count_settled(bool had_credit) noexcept {
  if (had_credit) {
    return_credit();
  }
  if ((settled_elsewhere_++ & closed_flag) != 0) {
    collect(nullptr);
  }
}

ReplyAddress Source::address_of(const Delivery& request) noexcept {
  if (const shm::Call* call = call_of(request); call != nullptr && call->queue() != 0) {
    return {call};
  }
  return {nullptr, envelope_of(request).find(Field::reply_to).value_or(""),
          envelope_of(request).find(Field::correlation_id).value_or("")};
}

bool Source::expects_reply(const Delivery& delivery) noexcept {
  const shm::Call* call = call_of(delivery);
  return (call != nullptr && call->queue() != 0) || !address_of(delivery).reply_to.empty();
}

template <class Use>
decltype(auto) Source::with_replier(const Use& use) {
  return repliers_.with([&] { return std::make_unique<Replier>(session_); }, use);
}

[[gnu::flatten]] bool Source::try_answer(const Delivery& request, Bytes body) {
  const shm::Call* call = call_of(request);
  return call != nullptr && request.source_->with_replier(
                                [&](Replier& replier) { return replier.try_answer(*call, body); });
}

std::size_t Source::reply(const Delivery& request, Bytes body, const PublishOptions* options) {
  const ReplyAddress to = address_of(request);
  if (to.call == nullptr && to.reply_to.empty()) {
    fail(
        Errc::invalid_argument,
        "a message of queue {:?} has no reply_to to reply to; send it with `call`, or set reply_to",
        queue_of(request).name());
  }
  return request.source_->with_replier(
      [&](Replier& replier) { return replier.reply(to, body, options); });
}

void Source::fail_call(const Delivery& request, std::string_view reason) {
  request.source_->with_replier(
      [&](Replier& replier) { replier.fail_call(address_of(request), reason); });
}

}  // namespace warren::detail
