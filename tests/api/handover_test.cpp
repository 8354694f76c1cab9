// What a worker that lives on does with a message, as another process sees it.

#include <stdexcept>

#include "api/processes_test.hpp"

namespace warren::test {
namespace {

class Handover : public ProcessesTest {
 public:
  /// Publishes one message, which a worker in another process passes to `handler`. The worker then
  /// stays attached and takes no more, so nothing here depends on the clean-up after its death.
  Child handle_elsewhere(const std::function<void(Delivery&)>& handler) const {
    jobs.publish("job");
    return Child([&](const Channel& parent) {
      std::string errors;
      const auto own = daemon.connect(
          {.timeout = patience, .on_error = [&](const Error& error) { errors += error.what(); }});
      own.queue("jobs").consume([&](Delivery& job) { handler(job); });
      ASSERT_EQ(own.poll(1), 1U);
      parent.send(errors);
      hang();
    });
  }

  void expect_back_as_attempt(unsigned attempt) const {
    auto consumer = jobs.consumer();
    const auto job = next(consumer);
    EXPECT_EQ(job.text(), "job");
    EXPECT_TRUE(job.redelivered());
    EXPECT_EQ(job.attempt(), attempt);
  }

  Queue jobs = mq.queue("jobs");
};

TEST_F(Handover, AHandlerThatReturnsHasAcked) {
  const auto worker = handle_elsewhere([](Delivery&) {});
  EXPECT_EQ(worker.receive(), "");
  EXPECT_EQ(jobs.stats().acked, 1U);
  EXPECT_EQ(drain(jobs), Texts{});
}

TEST_F(Handover, AMessageMovedOutOfItsHandlerStaysHeld) {
  Delivery kept;
  const auto worker = handle_elsewhere([&](Delivery& job) { kept = std::move(job); });
  EXPECT_EQ(worker.receive(), "");
  EXPECT_EQ(jobs.stats().held, 1U);
  EXPECT_EQ(drain(jobs), Texts{});
}

TEST_F(Handover, AHandlerThatThrowsIsReportedAndItsMessageComesBack) {
  const auto worker = handle_elsewhere([](Delivery&) { throw std::runtime_error("disk on fire"); });
  EXPECT_NE(worker.receive().find("disk on fire"), std::string::npos);
  expect_back_as_attempt(2);
}

TEST_F(Handover, ARetriedMessageComesBack) {
  const auto worker = handle_elsewhere([](Delivery& job) { job.retry(); });
  EXPECT_EQ(worker.receive(), "");
  expect_back_as_attempt(2);
}

TEST_F(Handover, ADroppedMessageIsReadyAtOnceAndHasSpentAnAttempt) {
  const auto worker = handle_elsewhere([](Delivery& job) { job = Delivery(); });
  EXPECT_EQ(worker.receive(), "");
  EXPECT_EQ(jobs.stats().ready, 1U);
  expect_back_as_attempt(2);
}

TEST_F(Handover, AReleasedMessageIsReadyAtOnceAndHasSpentNone) {
  const auto worker = handle_elsewhere([](Delivery& job) { job.release(); });
  EXPECT_EQ(worker.receive(), "");
  EXPECT_EQ(jobs.stats().ready, 1U);
  expect_back_as_attempt(1);
}

TEST_F(Handover, SettlingTwiceIsAnErrorAndTheFirstStands) {
  const auto worker = handle_elsewhere([](Delivery& job) {
    job.ack();
    job.release();
  });
  EXPECT_NE(worker.receive().find("settled"), std::string::npos);
  EXPECT_EQ(jobs.stats().acked, 1U);
  EXPECT_EQ(drain(jobs), Texts{});
}

}  // namespace
}  // namespace warren::test
