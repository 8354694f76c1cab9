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
