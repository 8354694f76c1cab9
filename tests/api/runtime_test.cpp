// What the bindings for other languages build on.

#include <warren/wait_check.hpp>

#include "api/embedded_test.hpp"

namespace warren::test {
namespace {

struct Cancelled {};

/// Ends a wait at its second check, and so after one sleep.
class Cancelling final : public WaitCheck {
  void check(bool has_asked) override {
    if (!has_asked && ++checks_ % 2 == 0) {
      throw Cancelled();
    }
  }
  int checks_ = 0;
};

using Runtime = EmbeddedTest;

TEST_F(Runtime, ACheckEndsEachKindOfWaitAndLeavesItsHandleUsable) {
  const auto queue = mq.queue("q", {.max_messages = 1});
  for (const Wait wait : {Wait::adaptive, Wait::spin, Wait::sleep}) {
    auto consumer = queue.consumer({.wait = wait});
    {
      const Cancelling cancelling;
      EXPECT_THROW(consumer.receive(), Cancelled);
      EXPECT_THROW(mq.run(), Cancelled);
      queue.publish("first");
      EXPECT_THROW(queue.publish("second", {.timeout = forever}), Cancelled);
    }
    EXPECT_EQ(WaitCheck::current(), nullptr);
    next(consumer).ack();
    EXPECT_FALSE(consumer.try_receive());
  }
  const Cancelling cancelling;
  EXPECT_THROW(mq.queue("nobody").call("x", forever), Cancelled);
}

TEST_F(Runtime, AnAckInPlaceKeepsTheBodyAndFreesThePrefetchOnce) {
  const auto queue = mq.queue("q", {.max_bytes = 1 << 20});
  auto consumer = queue.consumer({.prefetch = 1});
  queue.publish("kept");
  Delivery kept = next(consumer);
  kept.ack_in_place();
  kept.ack_in_place();
  EXPECT_ERROR(kept.release(), Errc::invalid_state);
  for (int count = 0; count < 4096; ++count) {
    queue.publish(std::string(1000, 'x'));
    next(consumer).ack();
  }
  EXPECT_EQ(kept.text(), "kept");
  kept = {};

  queue.publish("one");
  queue.publish("two");
  const Delivery one = next(consumer);
  EXPECT_EQ(one.text(), "one");
  EXPECT_FALSE(consumer.try_receive());
  EXPECT_EQ(queue.stats().acked, 4097U);
}

TEST_F(Runtime, AConsumerCanFailACall) {
  const auto queue = mq.queue("q");
  auto consumer = queue.consumer();
  std::string reason;
  queue.call_async("x", {}, [&](Errc code, Delivery& reply) {
    EXPECT_EQ(code, Errc::remote);
    reason = reply.text();
    mq.stop();
  });
  next(consumer).fail_call("no");
  mq.run();
  EXPECT_EQ(reason, "no");
}

}  // namespace
}  // namespace warren::test
