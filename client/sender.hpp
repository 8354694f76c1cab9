#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>
#include <warren/publisher.hpp>

#include "client/deadline.hpp"
#include "client/envelope.hpp"
#include "client/fan_out.hpp"
#include "client/lender.hpp"
#include "client/router.hpp"
#include "client/session.hpp"

namespace warren::detail {

/// Publishes to one queue or exchange, for one thread at a time. It is behind `Publisher` and every
/// other way of publishing.
class Sender : public ForkBound {
 public:
  using Tenure = shm::Producer::Tenure;
  using Key = std::optional<std::string_view>;

  /// `ownership` is kept for as long as this lives.
  Sender(std::shared_ptr<Session> session, std::shared_ptr<shm::Segment> queue, Tenure tenure,
         std::shared_ptr<void> ownership = {});
  Sender(std::shared_ptr<Session> session, std::string exchange, std::string_view key,
         Tenure tenure);
  Sender(Sender&&) = delete;
  ~Sender();

  Session& session() const noexcept { return *session_; }

  /// The usual case, with no call: a small message, one queue, and a kept lane with room.
  bool try_append(shm::Draft draft) {
    if (only_ == nullptr || !is_current()) [[unlikely]] {
      return false;
    }
    if (draft.envelope.empty()) {
      draft.envelope = fixed_.envelope;
    }
    return only_->try_append(draft);
  }
  /// Publishes with the default options, and returns the number of queues reached.
  std::size_t publish(Bytes body) {
    // The same code, which for one line and no envelope folds to half the instructions.
    const bool is_line =
        body.size() <= shm::line_bytes - sizeof(shm::Record) && fixed_.envelope.empty();
    return is_line && try_append({body}) ? 1 : publish_larger(body);
  }
  [[gnu::noinline, gnu::flatten]] std::size_t publish_larger(Bytes body) {
    return try_append({body}) ? 1 : publish_slowly({}, body, nullptr);
  }
  std::size_t publish(std::string_view key, Bytes body) {
    if (router_ && is_current()) [[likely]] {
      const Route& route = router_->route(key);
      if (route.outlets.size() == 1 &&
          route.outlets[0]->producer.try_append({body, route.envelope})) [[likely]] {
        return 1;
      }
    }
    return publish_slowly(key, body, nullptr);
  }
  /// A small message to any number of queues that have room at hand. Returns how many, or 0.
  std::size_t try_spread(const Key& key, Bytes body, const PublishOptions* options);
  [[gnu::noinline]] std::size_t publish_slowly(const Key& key, Bytes body,
                                               const PublishOptions* options);

  /// Without `options`, the defaults hold. The draft's own envelope is only for a sender to a
  /// queue. With `given`, that is the route.
  [[gnu::noinline]] Sent send(Key key, shm::Draft draft, const PublishOptions* options,
                              Deadline deadline, const Lent* lent = nullptr,
                              const Route* given = nullptr);
  /// Sends with the options' timeout, and throws a refusal.
  [[gnu::noinline]] Sent publish(Key key, const shm::Draft& draft, const PublishOptions* options,
                                 const Lent* lent = nullptr);
  std::size_t publish_batch(Key key, std::span<const Bytes> bodies, const PublishOptions* options);
  Receipt offer(const Key& key, Bytes body, const PublishOptions& options);
  Receipt offer_to(std::span<const std::string_view> queues, std::string_view key, Bytes body,
                   const PublishOptions& options);
  [[noreturn]] void raise(const Refusal& refusal, Key key) const;

  /// Null, with the reason in `refusal`, if there is no room by the deadline.
  Lent* lend(std::size_t bytes, Deadline deadline, Refusal& refusal);
  std::size_t publish_lent(Lent& lent, std::size_t used, const PublishOptions* options);
  void take_back(Lent* lent) noexcept { lender_.take_back(lent); }

  void prepare();

 private:
  bool is_current() const noexcept { return generation_.load(shm::acquire) == seen_generation_; }
  const Route& resolve(const Key& key);
  const Route& resolve(const Key& key, const PublishOptions* options);
  /// Fails for a sender to a queue.
  Router& router() const;
  /// Whether each of its queues has been deleted since, so that an alternate may now be due.
  static bool is_outdated(const Route& route);
  Receipt offer_on(const Route& route, const Key& key, Bytes body, const PublishOptions& options);
  [[gnu::noinline]] void refresh();
  [[gnu::noinline]] void fix_route();
  std::size_t append_run(Key key, std::span<const Bytes> bodies, const PublishOptions* options);
  Bytes envelope_of(const Route& route, const PublishOptions* options);

  /// The producer of the fixed route, if that has exactly one and is current.
  shm::Producer* only_ = nullptr;
  const shm::Atomic<std::uint64_t>& generation_;
  std::uint64_t seen_generation_;
  /// The route of the sender's own key, or to its queue.
  Route fixed_{};
  bool fixed_current_ = false;

  std::shared_ptr<Session> session_;
  std::shared_ptr<void> ownership_;
  std::unique_ptr<Outlet> queue_;
  std::unique_ptr<Router> router_;
  std::string key_;
  std::vector<Outlet*> fixed_outlets_;
  std::string fixed_envelope_;
  EnvelopeWriter envelope_;
  std::vector<std::string_view> receipt_queues_;
  Lender lender_{*session_};
};

}  // namespace warren::detail
