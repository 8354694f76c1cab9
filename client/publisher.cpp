#include <warren/publisher.hpp>

#include "client/attempt.hpp"
#include "client/sender.hpp"

namespace warren {

using detail::Deadline;
using detail::Sender;

namespace {

constexpr shm::Duration no_wait{0};

[[gnu::noinline]] Errc try_send(const std::shared_ptr<Sender>& sender, Sender::Key key, Bytes body,
                                const PublishOptions* options) noexcept {
  return detail::code_of([&] {
    Sender& to = detail::usable(sender, "Publisher");
    return to.try_spread(key, body, options) != 0
               ? Errc::ok
               : to.send(key, {body}, options, Deadline(no_wait)).refusal.code;
  });
}

}  // namespace

Publisher::Publisher(std::shared_ptr<Sender> sender) noexcept : sender_(std::move(sender)) {}

Sender& Publisher::sender() const { return detail::usable(sender_, "Publisher"); }

[[gnu::flatten]] std::size_t Publisher::publish(Bytes body) { return sender().publish(body); }

std::size_t Publisher::publish(Bytes body, const PublishOptions& options) {
  return sender().publish_slowly({}, body, &options);
}

[[gnu::flatten]] std::size_t Publisher::publish(std::string_view key, Bytes body) {
  return sender().publish(key, body);
}

std::size_t Publisher::publish(std::string_view key, Bytes body, const PublishOptions& options) {
  return sender().publish_slowly(key, body, &options);
}

std::size_t Publisher::publish_batch(std::span<const Bytes> bodies) {
  return sender().publish_batch({}, bodies, nullptr);
}

std::size_t Publisher::publish_batch(std::span<const Bytes> bodies, const PublishOptions& options) {
  return sender().publish_batch({}, bodies, &options);
}

std::size_t Publisher::publish_batch(std::string_view key, std::span<const Bytes> bodies,
                                     const PublishOptions& options) {
  return sender().publish_batch(key, bodies, &options);
}

[[gnu::flatten]] Errc Publisher::try_publish(Bytes body) noexcept {
  return detail::code_of([&] {
    return sender().try_append({body}) ? Errc::ok : try_send(sender_, {}, body, nullptr);
  });
}

Errc Publisher::try_publish(Bytes body, const PublishOptions& options) noexcept {
  return try_send(sender_, {}, body, &options);
}

Errc Publisher::try_publish(std::string_view key, Bytes body) noexcept {
  return try_send(sender_, key, body, nullptr);
}

Errc Publisher::try_publish(std::string_view key, Bytes body,
                            const PublishOptions& options) noexcept {
  return try_send(sender_, key, body, &options);
}

Receipt Publisher::offer(Bytes body, const PublishOptions& options) {
  return sender().offer({}, body, options);
}

Receipt Publisher::offer(std::string_view key, Bytes body, const PublishOptions& options) {
  return sender().offer(key, body, options);
}

Receipt Publisher::offer_to(std::span<const std::string_view> queues, std::string_view key,
                            Bytes body, const PublishOptions& options) {
  return sender().offer_to(queues, key, body, options);
}

Loan Publisher::loan(std::size_t size) {
  detail::Refusal refusal;
  Loan loan(sender_, sender().lend(size, Deadline(sender().session().resolve({})), refusal));
  if (!loan) {
    refusal.raise();
  }
  return loan;
}

Loan Publisher::try_loan(std::size_t size) {
  detail::Refusal refusal;
  Loan loan(sender_, sender().lend(size, Deadline(no_wait), refusal));
  if (!loan && refusal.code != Errc::full) {
    refusal.raise();
  }
  return loan;
}

void Publisher::prepare() { sender().prepare(); }

Loan::Loan(const std::shared_ptr<Sender>& sender, detail::Lent* lent) noexcept
    : sender_(lent != nullptr ? sender : nullptr), lent_(lent) {}

Loan::Loan(Loan&& other) noexcept
    : sender_(std::move(other.sender_)), lent_(std::exchange(other.lent_, nullptr)) {}

Loan& Loan::operator=(Loan&& other) noexcept {
  if (this != &other) {
    reset();
    sender_ = std::move(other.sender_);
    lent_ = std::exchange(other.lent_, nullptr);
  }
  return *this;
}

Loan::~Loan() { reset(); }

void Loan::reset() noexcept {
  if (detail::Lent* lent = std::exchange(lent_, nullptr)) {
    if (sender_->inherited()) {
      detail::entomb(lent);
    } else {
      sender_->take_back(lent);
    }
    sender_.reset();
  }
}

std::span<std::byte> Loan::bytes() const {
  detail::usable(sender_, "Loan");
  return lent_->bytes;
}

std::size_t Loan::send(std::size_t used, const PublishOptions* options) {
  Sender& sender = detail::usable(sender_, "Loan");
  const std::size_t reached = sender.publish_lent(*lent_, used, options);
  reset();
  return reached;
}

std::size_t Loan::publish() && { return send(bytes().size(), nullptr); }

std::size_t Loan::publish(std::size_t used) && { return send(used, nullptr); }

std::size_t Loan::publish(std::size_t used, const PublishOptions& options) && {
  return send(used, &options);
}

}  // namespace warren
