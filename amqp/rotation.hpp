#pragma once

#include <cstdint>
#include <deque>
#include <memory>
#include <optional>
#include <vector>
#include <warren/queue.hpp>

#include "amqp/io/loop.hpp"
#include "amqp/known_queue.hpp"
#include "amqp/names.hpp"
#include "amqp/quota.hpp"

namespace warren::amqp {

class Rotation;

/// An AMQP consumer as its queue's rotation sees it. It has a native consumer of its own, so the
/// broker counts it, and knows what it holds.
class Member {
 public:
  Member(Queue queue, Consumer consumer, std::int64_t priority);
  Member(Member&&) = delete;

  /// Claims nothing more. What it holds stays.
  void leave();
  /// Says that it has settled a message, which may have given it room.
  void note_settled(bool was_full);
  /// Says that each may have room again. Those that were served longest ago come first.
  static void resume_in_turn(std::vector<Member*> members);

 protected:
  ~Member() { leave(); }

 private:
  friend class Rotation;
  friend class Rotations;

  virtual bool has_room() const = 0;
  virtual bool holds_any() const = 0;
  virtual void take(Delivery&& delivery) = 0;
  /// Its queue is deleted or damaged, and it has left. It may destroy itself.
  virtual void lose() = 0;

  std::optional<Queue> queue_;
  Consumer consumer_;
  std::int64_t priority_;
  std::shared_ptr<Rotation> rotation_;
  std::uint64_t served_at_ = 0;
  bool is_parked_ = false;
};

/// The rotations of all queues that have AMQP consumers.
class Rotations {
 public:
  Rotations(Loop& loop, Quota& descriptors) : loop_(loop), descriptors_(descriptors) {}

  /// It gets no message before the current event has been handled.
  void join(Member& member, const QueueTraits& traits);
  /// Says that a queue has a message. That is delivered `at_once`, if the queue is eager, or else
  /// with any others after the current event.
  void wake(std::string_view queue, bool at_once = false);
  /// The same, but never at once.
  void wake_later(std::string_view queue);
  /// Delivers now what would wait for the end of the event.
  void catch_up();
  /// Tells the consumers of a queue if it has been deleted.
  void check(std::string_view queue);

 private:
  friend class Rotation;

  Loop& loop_;
  Quota& descriptors_;
  ByName<Rotation*> by_queue_;
  std::deque<std::weak_ptr<Rotation>> woken_;
  std::uint64_t deliveries_ = 0;
};

}  // namespace warren::amqp
