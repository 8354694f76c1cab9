#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>
#include <warren/bytes.hpp>
#include <warren/options.hpp>

namespace warren {

namespace detail {
class Source;
enum class Field : std::uint8_t;
/// Counts the forks that led to this process; a handle made under another count is inherited.
extern std::uint32_t forks;
}  // namespace detail

/// A claimed message, read in place in shared memory. It may move to another thread and outlive
/// its consumer. Its views end when it is settled; dropping it unsettled requeues the message.
class Delivery {
 public:
  Delivery() noexcept = default;
  Delivery(Delivery&& other) noexcept
      : source_(std::exchange(other.source_, nullptr)), claim_(other.claim_) {}
  Delivery& operator=(Delivery&& other) noexcept {
    if (this != &other) {
      drop();
      source_ = std::exchange(other.source_, nullptr);
      claim_ = other.claim_;
    }
    return *this;
  }
  ~Delivery() { drop(); }

  /// True from receipt until the message is settled or moved away.
  explicit operator bool() const noexcept { return source_ != nullptr; }

  std::span<const std::byte> bytes() const& {
    check();
    return {claim_.body, claim_.size};
  }
  std::string_view text() const& {
    check();
    return {reinterpret_cast<const char*>(claim_.body), claim_.size};
  }
  /// The body as the struct that `bytes_of` or a loan sent. Any other size is an error.
  template <class T>
    requires std::is_trivially_copyable_v<T>
  const T& as() const& {
    check();
    if (claim_.size != sizeof(T) || reinterpret_cast<std::uintptr_t>(claim_.body) % alignof(T)) {
      refuse_type(sizeof(T), alignof(T));
    }
    return *reinterpret_cast<const T*>(claim_.body);
  }
  void bytes() const&& = delete;
  void text() const&& = delete;
  template <class T>
  void as() const&& = delete;

  /// The routing key; the queue's name for a message published straight to a queue.
  std::string_view key() const;
  std::vector<std::string_view> more_keys() const;
  std::string_view exchange() const;
  std::string_view queue() const;
  std::string_view correlation_id() const;
  std::string_view reply_to() const;
  std::string_view content_type() const;
  std::optional<std::uint8_t> priority() const;
  /// The text of the first header of that name, whatever its type.
  std::optional<std::string_view> header(std::string_view name) const;
  Headers headers() const;

  /// Whether some consumer may have seen this message before.
  bool redelivered() const;
  /// 1, plus the times that the message was retried, dropped unsettled or held by a dying process.
  unsigned attempt() const;

  /// Publishes to `reply_to` with this message's correlation id, and never waits for room.
  /// Returns 0 if the caller has gone or the reply does not fit, and 1 otherwise.
  std::size_t reply(Bytes body) const;
  std::size_t reply(Bytes body, const PublishOptions& options) const;
  /// Replies as a responder that throws does: the caller gets `Errc::remote` and the reason. It
  /// does nothing if the message expects no reply.
  void fail_call(std::string_view reason) const;

  /// The message is done with.
  void ack();
  /// Acks the message but keeps its views, which leaves it as `Ack::on_receive` would have.
  void ack_in_place();
  /// The message comes back after `delay`, by default the queue's back-off, and holds up no other
  /// meanwhile. After its last attempt it becomes a dead letter instead, with `reason`.
  void retry(Timeout delay = {}, std::string_view reason = {});
  /// The message comes back at once, without spending an attempt.
  void release();
  /// The message becomes a dead letter now, with the first 500 bytes of `reason`.
  void reject(std::string_view reason = {});

 private:
  friend class detail::Source;

  struct Claim {
    const std::byte* body;
    std::size_t size;
    void* record;
    std::uint64_t state;
    std::uint32_t block;
    std::uint32_t forks;
  };

  void check() const {
    if (source_ == nullptr || claim_.forks != detail::forks) {
      refuse();
    }
  }
  void drop() noexcept {
    if (source_ != nullptr) {
      abandon();
    }
  }
  [[noreturn, gnu::noinline]] void refuse() const;
  [[noreturn]] void refuse_type(std::size_t size, std::size_t alignment) const;
  [[gnu::noinline]] void abandon() noexcept;
  std::string_view field(detail::Field which) const;

  detail::Source* source_ = nullptr;
  Claim claim_{};
};

}  // namespace warren
