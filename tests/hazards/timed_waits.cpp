#include "hazards/timed_waits.hpp"

#include <chrono>
#include <functional>

#include "hazards/backlog.hpp"
#include "support/eventually.hpp"
#include "support/fails_with.hpp"

namespace warren::test {
namespace {

constexpr std::chrono::milliseconds timeout{100};

void expect_to_last(const char* what, const std::function<void()>& wait) {
  const auto start = std::chrono::steady_clock::now();
  wait();
  EXPECT_GE(std::chrono::steady_clock::now() - start, timeout) << what;
}

}  // namespace

void expect_timed_waits_to_hold(const std::filesystem::path& dir) {
  const Client mq = connect({.dir = dir, .timeout = patience});
  const Queue queue = mq.private_queue({.max_messages = 1});
  Consumer consumer = queue.consumer();
  expect_to_last("receive", [&] { EXPECT_FALSE(consumer.receive(timeout)); });

  queue.publish("job");
  expect_to_last("publish",
                 [&] { EXPECT_ERROR(queue.publish("job", {.timeout = timeout}), Errc::full); });
  expect_to_last("retry", [&] {
    consumer.receive().retry();
    EXPECT_EQ(take(consumer), "job");
  });
  expect_to_last("call", [&] { EXPECT_ERROR(queue.call("anyone?", timeout), Errc::timeout); });
  expect_to_last("connect", [&] {
    EXPECT_ERROR(connect({.dir = dir / "nothing", .timeout = timeout}), Errc::no_broker);
  });
}

}  // namespace warren::test
