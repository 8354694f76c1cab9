#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <string_view>
#include <warren/bytes.hpp>
#include <warren/options.hpp>

namespace warren {

namespace detail {
class Sender;
struct Lent;
}  // namespace detail

/// Shared memory to build a message in, aligned to 64 bytes. Dropping it publishes nothing.
/// It counts as its `Publisher` for threads: one at a time between them.
class Loan {
 public:
  Loan() noexcept = default;
  Loan(Loan&&) noexcept;
  Loan& operator=(Loan&&) noexcept;
  ~Loan();

  explicit operator bool() const noexcept { return lent_ != nullptr; }
  std::span<std::byte> bytes() const;

  /// Publishes the first `used` bytes, or all, with the publisher's key, and returns the number of
  /// queues reached. If it throws, the loan is still whole and may be published again.
  std::size_t publish() &&;
  std::size_t publish(std::size_t used) &&;
  std::size_t publish(std::size_t used, const PublishOptions& options) &&;

 private:
  friend class Publisher;
  Loan(const std::shared_ptr<detail::Sender>& sender, detail::Lent* lent) noexcept;
  std::size_t send(std::size_t used, const PublishOptions* options);
  void reset() noexcept;

  std::shared_ptr<detail::Sender> sender_;
  detail::Lent* lent_ = nullptr;
};

/// What became of a message that was offered.
struct Receipt {
  /// The queues that the message was for; 0 means that it is unroutable.
  std::size_t matched = 0;
  /// Those that have it. The others were full, and skipped.
  std::size_t reached = 0;
  /// Whether one that has it is durable, so that `confirm` has something to wait for.
  bool durable = false;
  /// A queue had no room and could not be skipped, so none has it.
  bool blocked = false;
  /// The names of those that have it. They last until the publisher's next call.
  std::span<const std::string_view> queues{};
};

/// The fast way to publish. Move-only, and for one thread at a time. The forms with a key are for
/// a publisher of an exchange; those without use the key that it was made with.
class Publisher {
 public:
  Publisher() noexcept = default;
  explicit Publisher(std::shared_ptr<detail::Sender> sender) noexcept;
  Publisher(Publisher&&) noexcept = default;
  Publisher& operator=(Publisher&&) noexcept = default;
  ~Publisher() = default;

  /// Returns the number of queues reached. If it throws, it reached none.
  std::size_t publish(Bytes body);
  std::size_t publish(Bytes body, const PublishOptions& options);
  std::size_t publish(std::string_view key, Bytes body);
  std::size_t publish(std::string_view key, Bytes body, const PublishOptions& options);

  /// Publishes each body in order and returns how many that is. If it throws, `Error::accepted()`
  /// says how many went.
  std::size_t publish_batch(std::span<const Bytes> bodies);
  std::size_t publish_batch(std::span<const Bytes> bodies, const PublishOptions& options);
  std::size_t publish_batch(std::string_view key, std::span<const Bytes> bodies,
                            const PublishOptions& options = {});

  /// Like `publish`, but never waits for room and returns what that would throw.
  Errc try_publish(Bytes body) noexcept;
  Errc try_publish(Bytes body, const PublishOptions& options) noexcept;
  Errc try_publish(std::string_view key, Bytes body) noexcept;
  Errc try_publish(std::string_view key, Bytes body, const PublishOptions& options) noexcept;

  /// Like `publish`, but never waits, and a full queue is no error.
  Receipt offer(Bytes body, const PublishOptions& options = {});
  Receipt offer(std::string_view key, Bytes body, const PublishOptions& options = {});

  /// The same, to the named queues whatever is bound now, such as those that `Exchange::route`
  /// gave earlier. If one is gone, that is `Errc::not_found` and none gets the message.
  Receipt offer_to(std::span<const std::string_view> queues, std::string_view key, Bytes body,
                   const PublishOptions& options = {});

  /// Waits for room as `publish` does.
  Loan loan(std::size_t size);
  /// Empty if there is no room now.
  Loan try_loan(std::size_t size);

  /// Maps and faults in what publishing will need.
  void prepare();

 private:
  detail::Sender& sender() const;

  std::shared_ptr<detail::Sender> sender_;
};

}  // namespace warren
