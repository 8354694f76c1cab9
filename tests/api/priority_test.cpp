// Queues with `max_priority`.

#include <map>
#include <random>

#include "api/processes_test.hpp"

namespace warren::test {
namespace {

using namespace std::chrono_literals;

using Priority = ProcessesTest;

TEST_F(Priority, HigherGoesFirstAndEqualsKeepTheirOrder) {
  const auto jobs = mq.queue("jobs", {.max_priority = 5});
  jobs.publish("none");
  jobs.publish("1", {.priority = 1});
  jobs.publish("9", {.priority = 9});
  jobs.publish("0", {.priority = 0});
  jobs.publish("5", {.priority = 5});
  jobs.publish("200", {.priority = 200});
  EXPECT_EQ(jobs.get().priority(), 9);
  EXPECT_EQ(drain(jobs), (Texts{"9", "5", "200", "1", "none", "0"}));
}

TEST_F(Priority, MeansNothingUntilADeclarationSaysSo) {
  const auto jobs = mq.queue("jobs");
  auto fair = jobs.consumer();
  for (int priority = 1; priority <= 4; ++priority) {
    jobs.publish(std::to_string(priority), {.priority = priority});
  }
  EXPECT_EQ(take(fair, 1), Texts{"1"});
  auto dealt = jobs.consumer({.dispatch = Dispatch::round_robin});
  elsewhere([](const Client& own) { own.queue("jobs", {.max_priority = 9}); });
  EXPECT_EQ(take(dealt, 2), (Texts{"4", "3"}));
  EXPECT_EQ(drain(fair), Texts{"2"});
  EXPECT_ERROR(jobs.consumer({.dispatch = Dispatch::round_robin}), Errc::invalid_argument, "jobs",
               "priorities");
}

TEST_F(Priority, WhatADeadConsumerHeldGoesToTheFrontOfItsLevel) {
  const auto jobs = mq.queue("jobs", {.max_priority = 2});
  jobs.publish("first", {.priority = 1});
  jobs.publish("second", {.priority = 1});
  auto holder = spawn([](const Client& own, const Channel& parent) {
    const Delivery held = own.queue("jobs").get();
    parent.send(held.text());
    hang();
  });
  EXPECT_EQ(holder.receive(), "first");
  jobs.publish("urgent", {.priority = 2});
  holder.kill();
  ASSERT_TRUE(eventually([&] { return jobs.stats().held == 0; }));
  EXPECT_EQ(drain(jobs), (Texts{"urgent", "first", "second"}));
}

TEST_F(Priority, ADelayedRetryComesBackToASleeper) {
  const auto jobs = mq.queue("jobs", {.max_priority = 2});
  auto consumer = jobs.consumer({.wait = Wait::sleep});
  jobs.publish("later", {.priority = 2});
  jobs.publish("sooner", {.priority = 1});
  auto later = next(consumer);
  next(consumer).retry(5ms);
  later.retry(1h);
  EXPECT_EQ(take(consumer, 1), Texts{"sooner"});
  EXPECT_FALSE(consumer.try_receive());
}

TEST_F(Priority, DropOldestDropsFromTheHead) {
  const auto jobs =
      mq.queue("jobs", {.overflow = Overflow::drop_oldest, .max_messages = 2, .max_priority = 3});
  for (const int priority : {1, 3, 2}) {
    jobs.publish(std::to_string(priority), {.priority = priority});
  }
  EXPECT_EQ(drain(jobs), (Texts{"2", "1"}));
}

TEST_F(Priority, AMessageThatIsAlwaysOvertakenHoldsOnlyItsBlock) {
  const auto jobs = mq.queue("jobs", {.max_bytes = mib, .max_priority = 1});
  auto consumer = jobs.consumer();
  jobs.publish("patient");
  for (const std::string& text : numbers(1, 100'000)) {
    jobs.publish(text, {.timeout = 0s, .priority = 1});
    ASSERT_EQ(take(consumer, 1), Texts{text});
  }
  EXPECT_EQ(drain(consumer), Texts{"patient"});
}

TEST_F(Priority, RandomTrafficFollowsASortedList) {
  using Place = std::pair<int, int>;  // Less the level, and the serial number.
  for (const unsigned seed : {1, 2, 3}) {
    std::mt19937 random(seed);
    const int levels = seed == 1 ? 255 : 3;
    const auto jobs = mq.private_queue({.max_attempts = 0, .max_priority = levels});
    std::array publishers{jobs.publisher(), jobs.publisher(), jobs.publisher()};
    std::array consumers{jobs.consumer(), jobs.consumer()};
    std::map<Place, std::string> ready;
    std::vector<std::pair<Place, Delivery>> held;
    for (int step = 0; step < 20'000; ++step) {
      const bool filling = step / 2500 % 2 == 0;
      if (const unsigned dice = random() % 10; dice < (filling ? 5U : 2U)) {
        const auto priority = static_cast<std::uint8_t>(random() % (levels + 2));
        const std::string body = noise(random() % 50 == 0 ? 20 * kib : 8 + random() % 200, step);
        publishers[random() % 3].publish(body, {.priority = priority});
        ready[{-std::min<int>(priority, levels), step}] = body;
      } else if (dice < 7) {
        Delivery delivery = random() % 3 == 0 ? jobs.get() : consumers[random() % 2].try_receive();
        ASSERT_EQ(static_cast<bool>(delivery), !ready.empty()) << seed << ' ' << step;
        if (delivery) {
          ASSERT_TRUE(delivery.text() == ready.begin()->second) << seed << ' ' << step;
          held.emplace_back(ready.extract(ready.begin()).key(), std::move(delivery));
        }
      } else if (!held.empty()) {
        std::swap(held[random() % held.size()], held.back());
        auto& [place, delivery] = held.back();
        if (dice == 7) {
          ready[place] = delivery.text();
          delivery.release();
        } else {
          delivery.ack();
        }
        held.pop_back();
      }
      if (step % 3000 == 0) {
        consumers[0] = jobs.consumer();
      }
    }
    EXPECT_EQ(jobs.stats().ready, ready.size());
  }
}

}  // namespace
}  // namespace warren::test
