#include <gtest/gtest.h>

#include <optional>

#include "crash/daemon_victim.hpp"
#include "crash/footprint.hpp"
#include "crash/theatre.hpp"

namespace warren::test {
namespace {

// A client has died with some of everything, and the daemon is about to find out.
class Reaping {
 public:
  Reaping() {
    stage_.publish(Stage::small_body, 3);
    stage_.publish(Stage::large_body);
    stage_.publish(Stage::medium_body, 20);
    const Actor actor = theatre_.ledger.enrol();
    Child client([&](const Channel& test) {
      Stage own = theatre_.join(actor, {});
      std::vector<Delivery> held;
      while (held.size() < 4) {
        held.push_back(own.receive());
      }
      own.take(10);
      held.push_back(own.receive());
      own.stream(Stage::medium_body, 3);
      own.consumer().fd();
      const Loan loan = own.publisher().loan(Stage::large_body);
      const Queue subscription = own.mq().topic("news").subscribe("#");
      test.send();
      hang();
    });
    client.receive();
    victim_.emplace(theatre_.daemon,
                    [&] { return entries_in(theatre_.daemon.dir() / "clients") == 1; });
    theatre_.ledger.condemn(actor);
  }

  std::vector<Point> survey() {
    auto points = victim_->survey();
    audit();
    return points;
  }

  bool strike(const Point& point, Fault fault) {
    theatre_.dice.seed(point.offset + point.visit);
    const bool reached = victim_->strike(point, fault, [&] { theatre_.churn(stage_); });
    theatre_.churn(stage_);
    audit();
    return reached;
  }

 private:
  void audit() {
    theatre_.await_clients(1);
    EXPECT_EQ(stage_.queue().stats().requeued, 5U);
    theatre_.audit(stage_);
    EXPECT_TRUE(theatre_.mq.bindings().empty());
  }

  Theatre theatre_;
  Stage stage_ = theatre_.stage({});
  std::optional<DaemonVictim> victim_;
};

TEST(DaemonAtEveryStep, ReapingAClient) {
  run({.survey = [] { return Reaping().survey(); },
       .trial = [](const Point& point, Fault fault) { return Reaping().strike(point, fault); },
       .least_points = 100});
}

}  // namespace
}  // namespace warren::test
