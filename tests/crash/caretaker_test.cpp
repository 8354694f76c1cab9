#include <gtest/gtest.h>

#include <algorithm>

#include "crash/daemon_victim.hpp"
#include "crash/footprint.hpp"

namespace warren::test {
namespace {

// A burst has drained, and the daemon is about to hear that memory is short.
class Shrinking : public DaemonScene {
 public:
  Shrinking() {
    stage.publish(Stage::medium_body, 60);
    stage.publish(Stage::large_body);
    stage.take_ready();
    stage.let_go();
    const std::size_t before = stage.queue().stats().bytes;
    theatre.mq.status();
    victim.emplace(theatre.daemon, [this, before] { return stage.queue().stats().bytes < before; });
    theatre.report_pressure();
  }

  void carry_on() { theatre.churn(stage); }
  void audit() { theatre.audit(stage); }
};

TEST(DaemonAtEveryStep, GivingBackTheMemoryOfABurst) { sweep_daemon<Shrinking>(50); }

// There is a shared buffer in each state, and the daemon is about to hear that memory is short.
class Collecting : public DaemonScene {
 public:
  Collecting() : DaemonScene(shape) {
    const Actor actor = theatre.ledger.enrol();
    Child publisher([&](const Channel& test) {
      Stage own = theatre.join(actor, shape);
      own.share(2);
      test.send();
      hang();
    });
    publisher.receive();
    theatre.ledger.condemn(actor);
    publisher.kill();
    theatre.await_clients(1);
    stage.share(2);
    lent_ = stage.sharer().loan(Stage::shared_body);
    std::ranges::fill(lent_.bytes(), filling);
    // Of the dead publisher's buffers and of the living one's, the first is held and the second
    // is free.
    for (Delivery& delivery : held_) {
      delivery = stage.receive();
      stage.take();
    }
    stage.take_ready();
    theatre.mq.status();
    victim.emplace(theatre.daemon,
                   [this] { return entries_in(theatre.daemon.dir() / "loans") == in_use; });
    theatre.report_pressure();
  }

  // This reuses the free buffer unless the daemon has come first, and leaves a record naming it.
  void carry_on() {
    stage.take_ready();
    stage.share();
  }

  void audit() {
    // By its answer, the daemon has done all that it was going to.
    theatre.mq.status();
    EXPECT_EQ(std::ranges::count(lent_.bytes(), filling), Stage::shared_body);
    lent_ = {};
    for (Delivery& delivery : held_) {
      stage.account().ack(delivery);
    }
    theatre.audit(stage);
  }

 private:
  static constexpr Stage::Shape shape{.queues = 2, .shares = true};
  static constexpr std::byte filling{'x'};
  static constexpr std::size_t in_use = 3;

  std::array<Delivery, 2> held_;
  Loan lent_;
};

TEST(DaemonAtEveryStep, CollectingSharedBuffers) { sweep_daemon<Collecting>(50); }

}  // namespace
}  // namespace warren::test
