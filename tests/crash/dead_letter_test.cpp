#include <gtest/gtest.h>

#include <map>
#include <string>

#include "crash/daemon_victim.hpp"
#include "crash/scene.hpp"

namespace warren::test {
namespace {

// A queue beside the stage's, in which one small and one large message are always rejected.
class Poisoned {
 public:
  explicit Poisoned(const Client& mq)
      : mq_(mq), jobs_(mq.queue("jobs", {.max_bytes = Stage::queue_bytes})) {}

  const Queue& jobs() const { return jobs_; }

  void publish_poison() const {
    for (const std::size_t size : sizes) {
      jobs_.publish(std::string(size, poison));
    }
  }

  static void settle(Delivery& delivery) {
    delivery.text().front() == poison ? delivery.reject(reason) : delivery.ack();
  }

  void settle_ready() {
    while (Delivery delivery = consumer_.try_receive()) {
      settle(delivery);
    }
  }

  /// Sends two laps of good messages past the poison.
  void churn() {
    for (std::size_t sent = 0; sent < 2 * Stage::queue_bytes; sent += Stage::medium_body) {
      jobs_.publish(std::string(Stage::medium_body, 'g'));
      settle_ready();
    }
  }

  /// Returns the two queues, drained.
  std::vector<Queue> audit() {
    QueueStats stats;
    EXPECT_TRUE(eventually([&] {
      settle_ready();
      stats = jobs_.stats();
      return stats.ready + stats.held == 0 &&
             stats.acked + stats.dead_lettered + stats.dropped == stats.published;
    }));
    EXPECT_EQ(stats.dead_lettered, sizes.size());
    consumer_ = {};

    const Queue dead = mq_.existing_queue("jobs.dead");
    std::map<std::string, int> copies;
    for (Consumer letters = dead.consumer(); Delivery letter = letters.try_receive();) {
      EXPECT_TRUE(++copies[std::string(letter.text())] == 1 || letter.redelivered());
      EXPECT_EQ(letter.header("x-dead-reason"), reason);
      letter.ack();
    }
    for (const std::size_t size : sizes) {
      EXPECT_EQ(copies.erase(std::string(size, poison)), 1U) << "a dead letter is lost";
    }
    EXPECT_TRUE(copies.empty()) << "a dead letter is torn, or was not poison";
    return {jobs_, dead};
  }

  static constexpr std::array sizes{Stage::small_body, Stage::large_body};

 private:
  static constexpr char poison = 'p';
  static constexpr std::string_view reason = "it is poison";

  Client mq_;
  Queue jobs_;
  Consumer consumer_ = jobs_.consumer();
};

TEST(ConsumerAtEveryStep, Rejecting) {
  sweep({.arrange = [](Stage& stage) { Poisoned(stage.mq()).publish_poison(); },
         .victim =
             [](Stage& stage) {
               Consumer consumer = Poisoned(stage.mq()).jobs().consumer();
               Delivery delivery = consumer.receive();
               stepped([&] { Poisoned::settle(delivery); });
             },
         .meanwhile = [](Stage& stage) { Poisoned(stage.mq()).churn(); },
         .audit_others = [](Stage& stage) { return Poisoned(stage.mq()).audit(); },
         .least_points = 30});
}

// The daemon is about to hear of two rejections, and has yet to make the queue for them.
class Burying : public DaemonScene {
 public:
  Burying() {
    poisoned_.publish_poison();
    theatre.mq.status();
    victim.emplace(theatre.daemon, [this] {
      return poisoned_.jobs().stats().dead_lettered == Poisoned::sizes.size();
    });
    poisoned_.settle_ready();
  }

  void carry_on() { poisoned_.churn(); }
  void audit() { theatre.audit(stage, poisoned_.audit()); }

 private:
  Poisoned poisoned_{theatre.mq};
};

TEST(DaemonAtEveryStep, MovingDeadLetters) { sweep_daemon<Burying>(50); }

}  // namespace
}  // namespace warren::test
