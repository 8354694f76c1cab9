#include <gtest/gtest.h>

#include "crash/backstage.hpp"
#include "crash/daemon_victim.hpp"
#include "crash/footprint.hpp"

namespace warren::test {
namespace {

// A client has died with some of everything, and the daemon is about to find out.
class Reaping : public DaemonScene {
 public:
  Reaping() {
    stage.publish(Stage::small_body, 3);
    stage.publish(Stage::large_body);
    stage.publish(Stage::medium_body, 20);
    const Actor actor = theatre.ledger.enrol();
    Child client([&](const Channel& test) {
      Stage own = theatre.join(actor, {});
      std::vector<Delivery> held;
      while (held.size() < 4) {
        held.push_back(own.receive());
      }
      own.take(10);
      held.push_back(own.receive());
      const Backstage backstage(own);
      ASSERT_TRUE(backstage.has_sole_reader());
      backstage.announce_next_claim();
      own.stream(Stage::medium_body, 3);
      own.consumer().fd();
      const Loan loan = own.publisher().loan(Stage::large_body);
      const Queue subscription = own.mq().topic("news").subscribe("#");
      test.send();
      hang();
    });
    client.receive();
    victim.emplace(theatre.daemon,
                   [&] { return entries_in(theatre.daemon.dir() / "clients") == 1; });
    theatre.ledger.condemn(actor);
  }

  void carry_on() { theatre.churn(stage); }

  void audit() {
    theatre.await_clients(1);
    EXPECT_EQ(stage.queue().stats().requeued, 6U);
    theatre.audit(stage);
    EXPECT_TRUE(theatre.mq.bindings().empty());
  }
};

TEST(DaemonAtEveryStep, ReapingAClient) { sweep_daemon<Reaping>(40); }

}  // namespace
}  // namespace warren::test
