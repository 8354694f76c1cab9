#pragma once

#include <optional>
#include <string>

#include "client/attachment.hpp"
#include "client/sender.hpp"

namespace warren::detail {

/// A caller's private queue, and the requests that point to it. For one thread at a time.
///
/// A request says where to reply twice: as a `Call` beside its body, for `Delivery::reply`, and as
/// `reply_to` and `correlation_id`, for a responder that replies by hand.
class ReplyQueue {
 public:
  explicit ReplyQueue(const std::shared_ptr<Session>& session);

  const Attachment& attachment() const noexcept { return attachment_; }

  /// The deadline of a call that starts now.
  static shm::Time deadline_after(shm::Duration timeout) noexcept;
  /// Sends the request of call `id`.
  [[gnu::noinline]] Refusal send(Sender& to, Bytes request, std::uint64_t id, shm::Time deadline);

  /// The call that a message answers, if it says.
  static std::optional<std::uint64_t> call_of(const Delivery& reply) noexcept;
  /// `Errc::ok` or `Errc::remote`.
  static Errc outcome_of(const Delivery& reply) noexcept;

 private:
  /// Makes `id` the envelope's correlation id.
  void stamp(std::uint64_t id) noexcept;

  Attachment attachment_;
  std::string envelope_;
  std::uint64_t stamped_ = 0;
};

}  // namespace warren::detail
