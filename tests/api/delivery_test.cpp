// What becomes of a message once it is claimed, by a consumer or by a handler.

#include <algorithm>
#include <array>
#include <functional>
#include <memory>
#include <stdexcept>

#include "api/embedded_test.hpp"

namespace warren::test {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

class Settling : public EmbeddedTest {
 public:
  Queue jobs = mq.queue("jobs");
  Consumer consumer = jobs.consumer();
};

TEST_F(Settling, DroppingRequeuesAtOnceAndSpendsAnAttempt) {
  mq.queue("jobs", {.max_attempts = 0}).publish("x");
  for (unsigned attempt = 1; attempt <= 100; ++attempt) {
    const auto delivery = consumer.try_receive();
    ASSERT_TRUE(delivery);
    EXPECT_EQ(delivery.attempt(), attempt);
    EXPECT_EQ(delivery.redelivered(), attempt > 1);
  }
}

TEST_F(Settling, ReleasingRequeuesAtOnceAndSpendsNone) {
  jobs.publish("x");
  next(consumer).release();
  const auto again = consumer.try_receive();
  ASSERT_TRUE(again);
  EXPECT_TRUE(again.redelivered());
  EXPECT_EQ(again.attempt(), 1U);
}

TEST_F(Settling, RetryingRequeuesAfterADelayAndSpendsAnAttempt) {
  jobs.publish("x");
  auto delivery = next(consumer);
  const auto start = Clock::now();
  delivery.retry();
  EXPECT_EQ(jobs.stats().ready, 1U);
  const auto again = next(consumer);
  EXPECT_GE(Clock::now() - start, 95ms);
  EXPECT_TRUE(again.redelivered());
  EXPECT_EQ(again.attempt(), 2U);
}

TEST_F(Settling, ARetriedMessageOutlivesItsConsumer) {
  jobs.publish("x");
  next(consumer).retry();
  consumer = jobs.consumer();
  EXPECT_EQ(take(consumer, 1), Texts{"x"});
}

TEST_F(Settling, ARequeuedMessageGoesBackToItsPlace) {
  publish_all(jobs, numbers(1, 20'000));
  std::vector<Delivery> held(15'000);
  std::ranges::generate(held, [&] { return next(consumer); });
  for (const std::size_t index : {9000, 2, 14'999, 0}) {
    held[index].release();
  }
  EXPECT_EQ(take(consumer, 5), (Texts{"1", "3", "9001", "15000", "15001"}));
}

TEST_F(Settling, ARedeliveredMessageComesAloneInABatch) {
  publish_all(jobs, numbers(1, 6));
  std::array<Delivery, 3> batch;
  ASSERT_EQ(consumer.try_receive(batch), 3U);
  batch[0].ack();
  batch[1].release();
  batch[2].release();
  for (const auto& [count, first] : {std::pair{1U, "2"}, {1U, "3"}, {3U, "4"}}) {
    ASSERT_EQ(consumer.try_receive(batch), count);
    EXPECT_EQ(batch[0].text(), first);
    batch[0].ack();
  }
  EXPECT_EQ(batch[2].text(), "6");
}

TEST_F(Settling, ASettledDeliveryRefusesEveryUse) {
  const std::array<std::function<void(Delivery&)>, 4> ways{&Delivery::ack, &Delivery::release,
                                                           [](Delivery& job) { job.retry(); },
                                                           [](Delivery& job) { job.reject(); }};
  for (const auto& settle : ways) {
    jobs.publish("x");
    auto delivery = next(consumer);
    settle(delivery);
    EXPECT_FALSE(delivery);
    EXPECT_ERROR(delivery.text(), Errc::invalid_state, "settled");
    EXPECT_ERROR(delivery.key(), Errc::invalid_state, "settled");
    EXPECT_ERROR(delivery.header("a"), Errc::invalid_state, "settled");
    EXPECT_ERROR(delivery.attempt(), Errc::invalid_state, "settled");
    EXPECT_ERROR(delivery.reply("x"), Errc::invalid_state, "settled");
    EXPECT_ERROR(delivery.ack(), Errc::invalid_state, "settled");
    EXPECT_ERROR(delivery.retry(), Errc::invalid_state, "settled");
    EXPECT_ERROR(delivery.release(), Errc::invalid_state, "settled");
    EXPECT_ERROR(delivery.reject(), Errc::invalid_state, "settled");
  }
  EXPECT_EQ(jobs.stats().acked, 1U);
}

TEST_F(Settling, EmptyHandlesRefuseEveryUse) {
  EXPECT_ERROR(Delivery().ack(), Errc::invalid_state);
  EXPECT_ERROR(Consumer().try_receive(), Errc::invalid_state);
  EXPECT_ERROR(Publisher().publish("x"), Errc::invalid_state);
  EXPECT_ERROR(Loan().publish(), Errc::invalid_state);
  EXPECT_EQ(Publisher().try_publish("x"), Errc::invalid_state);
  Delivery reply;
  EXPECT_EQ(Caller().try_call("x", reply), Errc::invalid_state);
}

TEST_F(Settling, AssigningOverADeliveryDropsIt) {
  publish_all(jobs, numbers(1, 2));
  auto delivery = next(consumer);
  delivery = next(consumer);
  EXPECT_EQ(delivery.text(), "2");
  EXPECT_EQ(drain(consumer), Texts{"1"});
}

TEST_F(Settling, ADeliveryOutlivesItsConsumerAndItsClientHandle) {
  jobs.publish("x");
  auto delivery = broker.connect().queue("jobs").consumer().receive(patience);
  EXPECT_EQ(jobs.stats().consumers, 1U);
  EXPECT_FALSE(consumer.try_receive());
  EXPECT_EQ(delivery.text(), "x");
  delivery.ack();
  EXPECT_EQ(jobs.stats().acked, 1U);
}

TEST_F(Settling, AHeldMessageStaysWholeWhileTheQueueLapsIt) {
  for (const auto ack : {Ack::manual, Ack::on_receive}) {
    const auto small = mq.private_queue({.overflow = Overflow::reject, .max_bytes = 256 * kib});
    auto reader = small.consumer({.ack = ack});
    small.publish(noise(1000));
    const auto held = next(reader);
    const auto view = held.text();
    for (int lap = 0; lap < 5000; ++lap) {
      small.publish(noise(1000, 1));
      next(reader).ack();
    }
    EXPECT_TRUE(view == noise(1000));
  }
}

TEST_F(Settling, AMessageAckedOnReceiptIsNotRequeuedWhenDropped) {
  consumer = jobs.consumer({.ack = Ack::on_receive});
  jobs.publish("x");
  EXPECT_ERROR(next(consumer).release(), Errc::invalid_state, "jobs", "Ack::manual");
  EXPECT_FALSE(consumer.try_receive());
  EXPECT_EQ(jobs.stats().acked, 1U);
}

class Handlers : public ::testing::Test {
 public:
  std::vector<Error> errors;
  Broker broker = Broker::temporary();
  Client mq = broker.connect(
      {.timeout = patience, .on_error = [this](const Error& error) { errors.push_back(error); }});
  Queue jobs = mq.queue("jobs");
};

TEST_F(Handlers, ReturningAcksUnlessTheMessageWasSettledOrMoved) {
  publish_all(jobs, {"return", "ack", "move", "release"});
  Delivery moved;
  jobs.consume([&, only_movable = std::make_unique<int>()](Delivery& job) {
    if (job.text() == "ack") {
      job.ack();
    } else if (job.text() == "move") {
      moved = std::move(job);
    } else if (job.text() == "release") {
      job.release();
    }
  });
  EXPECT_EQ(mq.poll(4), 4U);
  EXPECT_EQ(jobs.stats().acked, 2U);
  EXPECT_EQ(moved.text(), "move");
  EXPECT_EQ(drain(jobs), Texts{"release"});
  EXPECT_TRUE(errors.empty());
}

TEST_F(Handlers, ThrowingRetriesLaterWithoutHoldingUpOthers) {
  publish_all(jobs, {"bad", "good"});
  bool good_done = false;
  Clock::time_point thrown;
  jobs.consume([&](Delivery& job) {
    if (job.text() == "good") {
      good_done = true;
    } else if (!good_done) {
      thrown = Clock::now();
      throw std::runtime_error("disk on fire");
    } else {
      EXPECT_GE(Clock::now() - thrown, 95ms);
      EXPECT_EQ(job.attempt(), errors.size() + 1);
      mq.stop();
    }
  });
  mq.run();
  ASSERT_FALSE(errors.empty());
  EXPECT_ERROR(throw Error(errors[0]), Errc::handler, "jobs", "disk on fire");
  EXPECT_EQ(jobs.stats().acked, 2U);
}

TEST_F(Handlers, OnErrorCanRethrowWhatTheHandlerThrew) {
  int thrown = 0;
  const auto client = broker.connect({.on_error = [&](const Error&) {
    try {
      std::rethrow_exception(std::current_exception());
    } catch (const int number) {
      thrown = number;
    }
  }});
  client.queue("jobs").consume([](Delivery&) { throw 7; });
  jobs.publish("x");
  client.poll(1);
  EXPECT_EQ(thrown, 7);
}

TEST_F(Handlers, AnExceptionIsALineOnStderrByDefault) {
  const auto client = broker.connect();
  client.queue("jobs").consume([](Delivery&) { throw std::runtime_error("disk on fire"); });
  jobs.publish("x");
  ::testing::internal::CaptureStderr();
  client.poll(1);
  const auto text = ::testing::internal::GetCapturedStderr();
  EXPECT_NE(text.find("disk on fire"), std::string::npos) << text;
  EXPECT_EQ(std::ranges::count(text, '\n'), 1) << text;
}

TEST_F(Handlers, PollStopsAtItsMaximumAndStarvesNoQueue) {
  int others = 0;
  jobs.consume([](Delivery&) {});
  mq.queue("other").consume([&](Delivery&) { ++others; });
  EXPECT_EQ(mq.poll(), 0U);
  publish_all(jobs, numbers(1, 1000));
  mq.queue("other").publish("x");
  EXPECT_EQ(mq.poll(), 64U);
  EXPECT_EQ(mq.poll(36), 36U);
  EXPECT_EQ(others, 1);
  EXPECT_EQ(mq.poll(5000), 901U);
}

TEST_F(Handlers, CancellingFromTheHandlerFinishesThatMessageAndClaimsNoMore) {
  publish_all(jobs, numbers(1, 3));
  Subscription subscription;
  subscription = jobs.consume([&](Delivery&) { subscription.cancel(); });
  EXPECT_EQ(mq.poll(), 1U);
  subscription.cancel();
  EXPECT_EQ(mq.poll(), 0U);
  EXPECT_EQ(jobs.stats().consumers, 0U);
  EXPECT_EQ(drain(jobs), numbers(2, 3));
}

TEST_F(Handlers, CancellingLetsGoOfTheConsumerWithoutARun) {
  jobs.consume([](Delivery&) {}).cancel();
  EXPECT_EQ(jobs.stats().consumers, 0U);
}

TEST_F(Handlers, AHandlerMayAddAnother) {
  jobs.consume([&](Delivery&) {
    mq.queue("later").consume([&](Delivery&) { mq.stop(); });
    mq.queue("later").publish("x");
  });
  jobs.publish("x");
  mq.run();
  EXPECT_EQ(mq.queue("later").stats().acked, 1U);
}

TEST_F(Handlers, ADeletedQueueIsReportedOnceAndTheOthersGoOn) {
  jobs.consume([](Delivery&) {});
  mq.queue("other").consume([](Delivery&) {});
  jobs.remove();
  mq.queue("other").publish("x");
  EXPECT_EQ(mq.poll() + mq.poll(), 1U);
  ASSERT_EQ(errors.size(), 1U);
  EXPECT_ERROR(throw Error(errors[0]), Errc::not_found, "jobs");
}

TEST_F(Handlers, RunThrowsWhenItsLastQueueIsDeletedAndNobodyWouldHear) {
  const auto client = broker.connect();
  client.queue("jobs").consume([](Delivery&) {});
  jobs.remove();
  EXPECT_ERROR(client.run(), Errc::not_found, "jobs");
}

TEST_F(Handlers, AHandlerMayNotRunTheLoop) {
  jobs.consume([&](Delivery&) {
    EXPECT_ERROR(mq.run(), Errc::invalid_state, "handler");
    EXPECT_ERROR(mq.poll(), Errc::invalid_state, "handler");
  });
  jobs.publish("x");
  EXPECT_EQ(mq.poll(), 1U);
}

TEST_F(Handlers, StopIsStickyAndLeavesPublishAndAckWorking) {
  publish_all(jobs, numbers(1, 2));
  auto consumer = jobs.consumer();
  auto held = next(consumer);
  jobs.consume([](Delivery&) { ADD_FAILURE() << "called after stop"; });
  EXPECT_FALSE(mq.stopped());
  mq.stop();
  EXPECT_TRUE(mq.stopped());
  mq.run();
  mq.run();
  EXPECT_EQ(mq.poll(), 0U);
  EXPECT_FALSE(consumer.receive());
  EXPECT_FALSE(consumer.try_receive());
  held.ack();
  jobs.publish("3");
  EXPECT_EQ(drain(broker.connect().queue("jobs")), numbers(2, 3));
}

}  // namespace
}  // namespace warren::test
