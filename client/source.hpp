#pragma once

#include <atomic>
#include <memory>
#include <warren/delivery.hpp>

#include "client/envelope.hpp"
#include "client/pool.hpp"
#include "client/session.hpp"
#include "shm/reader.hpp"

namespace warren::detail {

class Replier;
struct ReplyAddress;

/// The `prefetch` of one consumer, over all its queues.
struct Credit {
  Credit(std::size_t prefetch, shm::BellId waiter) noexcept : cap(prefetch), bell(waiter) {}

  /// Null if `options` set no cap, or leave nothing unsettled.
  static std::shared_ptr<Credit> make(const ConsumeOptions& options, shm::BellId waiter) {
    const bool capped = options.prefetch != 0 && options.ack == Ack::manual;
    return capped ? std::make_shared<Credit>(options.prefetch, waiter) : nullptr;
  }

  const std::size_t cap;
  const shm::BellId bell;
  std::atomic<std::size_t> held = 0;
};

/// One consumer's end of one queue. Claiming is for one thread at a time. Its deliveries settle
/// through it from any thread, and keep it in being after it is closed.
class Source : public ForkBound {
 public:
  struct Close {
    void operator()(Source* source) const noexcept;
  };
  using Pointer = std::unique_ptr<Source, Close>;

  enum class Outcome : std::uint8_t { acked, retried, released, rejected };

  /// `ownership` is kept until the source is closed.
  Source(std::shared_ptr<Session> session, std::shared_ptr<shm::Segment> queue,
         std::shared_ptr<void> ownership, shm::Reader::Options options,
         std::shared_ptr<Credit> credit);
  Source(Source&&) = delete;
  ~Source();

  shm::Segment& queue() const noexcept { return *queue_; }
  shm::Reader& reader() noexcept { return reader_; }
  bool has_prefetch() const noexcept { return credit_ != nullptr; }
  bool is_at_prefetch() const noexcept { return credit_ && credit_->held >= credit_->cap; }

  /// `delivery` is empty.
  bool try_claim(Delivery& delivery) {
    return (!has_prefetch() && try_claim_plain(delivery)) ||
           (!reader_.is_caught_up() && claim_slowly(delivery));
  }
  /// The usual case of that, with no call, for a source that has no prefetch.
  bool try_claim_plain(Delivery& delivery, std::uint64_t unwanted = 0) {
    shm::Claim claim;
    if (!reader_.try_claim_next(
            claim, unwanted | shm::State::in_extent | shm::State::line_aligned | late_flags)) {
      return false;
    }
    fill(delivery, claim,
         {claim.record->bytes() + sizeof(shm::Record), claim.record->load_shape().body_bytes()});
    return true;
  }
  /// Goes on from `try_claim` with messages that may share its batch, and returns how many.
  [[gnu::noinline]] std::size_t claim_more(std::span<Delivery> deliveries);

  /// These take a delivery that is not empty.
  static void ack(Delivery& delivery) {
    Source& self = *delivery.source_;
    // The first thread to ack counts with plain stores.
    if (self.home_.load(shm::relaxed) == shm::this_thread()) [[likely]] {
      delivery.source_ = nullptr;
      // This is the last touch: a closed source may be deleted as soon as it shows.
      self.reader_.ack_here(claim_of(delivery));
    } else {
      settle(delivery, Outcome::acked);
    }
  }
  static void spend(Delivery& delivery);
  /// `delay` is for a retry, and `reason` for a message that becomes a dead letter.
  [[gnu::noinline]] static void settle(Delivery& delivery, Outcome outcome, Timeout delay = {},
                                       std::string_view reason = {});
  static const shm::Segment& queue_of(const Delivery& delivery) noexcept {
    return delivery.source_->queue();
  }
  static shm::Claim claim_of(const Delivery& delivery) noexcept {
    const Delivery::Claim& claim = delivery.claim_;
    return {static_cast<shm::Record*>(claim.record), {claim.state}, shm::ChunkId(claim.block)};
  }
  static const shm::Call* call_of(const Delivery& delivery) noexcept {
    const shm::Claim claim = claim_of(delivery);
    return claim.state.has(shm::State::has_call) ? &claim.record->call(claim.state) : nullptr;
  }
  static std::span<const std::byte> envelope_bytes(const Delivery& delivery) noexcept {
    const shm::Claim claim = claim_of(delivery);
    return claim.record->envelope(claim.state, claim.record->load_shape());
  }
  static EnvelopeReader envelope_of(const Delivery& delivery) noexcept {
    return EnvelopeReader(envelope_bytes(delivery));
  }
  static bool expects_reply(const Delivery& delivery) noexcept;
  /// The usual case of `reply`. False if it has done nothing.
  static bool try_answer(const Delivery& request, Bytes body);
  static std::size_t reply(const Delivery& request, Bytes body, const PublishOptions* options);
  static void fail_call(const Delivery& request, std::string_view reason);

 private:
  /// Set in `settled_elsewhere_`.
  static constexpr std::uint64_t closed_flag = std::uint64_t{1} << 63;

  static constexpr std::uint64_t late_flags = shm::State::has_call | shm::State::expires;

  void fill(Delivery& delivery, const shm::Claim& claim, std::span<const std::byte> body) noexcept {
    delivery.claim_ = {body.data(),      body.size(),      claim.record,
                       claim.state.bits, raw(claim.block), born()};
    delivery.source_ = this;
  }
  [[gnu::noinline]] bool claim_slowly(Delivery& delivery);
  bool hand_over(const shm::Claim& claim, Delivery& delivery);
  bool end_if_late(const shm::Claim& claim);
  void return_credit() noexcept;
  void count_settled(bool had_credit) noexcept;
  bool is_drained() const noexcept;
  static ReplyAddress address_of(const Delivery& request) noexcept;
  template <class Use>
  decltype(auto) with_replier(const Use& use);
  /// Takes a closed source, if any, and deletes those whose deliveries are all settled.
  static void collect(Source* closed) noexcept;

  std::shared_ptr<Session> session_;
  std::shared_ptr<shm::Segment> queue_;
  std::shared_ptr<void> ownership_;
  std::shared_ptr<Credit> credit_;
  std::atomic<const void*> home_;
  std::atomic<std::uint64_t> settled_elsewhere_ = 0;
  shm::Reader reader_;
  /// The slot's claims that are not this source's deliveries, less its acks from before.
  std::uint64_t other_claims_ = reader_.claimed() - reader_.acked_here();
  Pool<Replier> repliers_;
};

}  // namespace warren::detail
