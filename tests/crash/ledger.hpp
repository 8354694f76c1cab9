#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>
#include <warren/delivery.hpp>

#include "crash/shared_memory.hpp"

namespace warren::test {

using MessageId = std::uint64_t;
/// A process, or its successor after a kill, which is another actor.
using Actor = std::uint32_t;
/// Bit n stands for the ledger's queue n.
using QueueSet = std::uint8_t;

inline constexpr std::size_t ledger_queues = 8;
/// The most messages in a round of the ledger.
inline constexpr std::size_t round_capacity = std::size_t{1} << 21;
inline constexpr std::size_t smallest_body = 16;
inline constexpr std::uint8_t top_priority = 2;

/// Fills `body` with bytes that depend on `id`, the size and their own place.
[[gnu::noinline]] void write_body(MessageId id, std::span<std::byte> body);
/// Whether the body is what `write_body` wrote.
[[gnu::noinline]] bool is_whole(const Delivery& delivery);

/// The fate of every message, kept outside the broker in memory that forked children share.
///
/// An intention is written before a call and the outcome after it, so a kill leaves in doubt only
/// the call under way. A broken promise throws, and is remembered for `close_round` in case the
/// process that saw it is killed next.
class Ledger {
 public:
  Actor enrol();
  /// Called before the kill: from now on, what `actor` holds may be seen elsewhere.
  void condemn(Actor actor);

  /// Numbers `count` messages that are about to be published to `queues`, and returns the first.
  MessageId publishing(QueueSet queues, std::size_t count = 1);
  void published(MessageId first, std::size_t count = 1);
  /// The publish failed, so the message must turn up nowhere.
  void refused(MessageId id);
  /// How many messages have been numbered, in all rounds.
  std::uint64_t numbered() const;

  /// With every queue drained and every process at rest, checks that nothing is lost, starts a new
  /// round, and returns how many distinct messages each queue delivered in the old one.
  std::array<std::uint64_t, ledger_queues> close_round();
  /// Throws if some process has seen a promise broken.
  void check() const;

  /// One consumer's entries for one queue.
  class Account {
   public:
    /// `in_order` is false under round-robin, where shares overtake each other.
    Account(Ledger& ledger, Actor actor, std::size_t queue, bool in_order = true)
        : ledger_(&ledger), actor_(actor), queue_(queue), in_order_(in_order) {}

    /// Checks that the message is whole, due here, held by nobody else, in its turn, and marked if
    /// it is a repeat.
    void received(const Delivery& delivery);
    void ack(Delivery& delivery);
    /// Called before a release, a retry or a drop.
    void returning(const Delivery& delivery);

   private:
    Ledger* ledger_;
    Actor actor_;
    std::size_t queue_;
    bool in_order_;
    /// For each priority, the newest message received that had it or a lower one.
    std::array<MessageId, top_priority + 1> newest_{};
  };

 private:
  using Entry = std::atomic<std::uint32_t>;

  struct Book {
    alignas(64) std::atomic<MessageId> next;
    alignas(64) std::atomic<MessageId> round_start;
    std::atomic<bool> round_has_death;
    std::atomic<Actor> last_actor;
    std::array<std::atomic<Actor>, 4096> living;
    std::atomic<bool> breached;
    std::array<char, 256> first_breach;
  };

  Entry& sending(MessageId id) const { return sendings_[id % round_capacity]; }
  Entry& holding(MessageId id, std::size_t queue) const {
    return holdings_[queue * round_capacity + id % round_capacity];
  }
  bool alive(Actor actor) const;
  [[noreturn]] void breach(MessageId id, std::size_t queue, std::string_view what) const;

  Shared<Book> book_;
  Shared<Entry> sendings_{round_capacity};
  Shared<Entry> holdings_{round_capacity * ledger_queues};
};

}  // namespace warren::test
