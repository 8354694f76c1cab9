#include <warren/inspector.hpp>

#include "api/naive_router.hpp"
#include "support/daemon_test.hpp"

namespace warren::test {
namespace {

class Rewired : public DaemonTest {
 public:
  /// Returns how many queues the message reached.
  std::size_t expect_routing(const NaiveRouter& model, const NaiveRouter::Subject& message) {
    const NaiveRouter::Way way = model.route(message);
    const Texts queues(way.queues.begin(), way.queues.end());
    const Exchange exchange = mq.exchange(message.exchange);
    const std::string& key = message.keys[0];
    const std::vector<std::string_view> more(message.keys.begin() + 1, message.keys.end());
    EXPECT_EQ(exchange.route(key, message.headers, more), queues);
    EXPECT_EQ(lines_of(inspector.explain(message.exchange, key, message.headers, more)),
              lines_of(way.bindings));
    // Through the handle's publisher, which has cached what came before.
    exchange.publish(key, "x", {.headers = message.headers, .more_keys = more});
    for (const auto& [name, durable] : model.is_durable_queue) {
      EXPECT_EQ(mq.queue(name).purge(), way.queues.count(name)) << name;
    }
    return queues.size();
  }

  Inspector inspector{daemon.dir()};
};

TEST_F(Rewired, AtRandomAndThroughRestartsABrokerRoutesLikeTheNaiveRouter) {
  Rewiring rewiring(GTEST_FLAG_GET(random_seed));
  std::size_t reached = 0;
  for (int step = 1; step <= 1200 && !HasFailure(); ++step) {
    SCOPED_TRACE(step);
    rewiring.change(mq);
    if (step % 100 == 0) {
      daemon.restart();
    }
    rewiring.expect_listings(mq);
    for (int left = 3; left > 0; --left) {
      if (const auto message = rewiring.any_message()) {
        reached += expect_routing(rewiring.model(), *message);
      }
    }
  }
  EXPECT_GT(reached, 500U);
}

TEST_F(Rewired, AnAlternateTakesOverFromADeletedQueueWithoutTheDaemon) {
  const Exchange logs = mq.direct("logs", {.alternate = "rest"});
  const Queue rest = mq.fanout("rest").subscribe();
  std::optional<Queue> own = logs.subscribe("k");
  Publisher offering = logs.publisher("k");
  offering.offer("to its own");
  logs.publish("k", "to its own");
  daemon.suspend();
  own.reset();
  EXPECT_EQ(logs.route("k"), Texts{rest.name()});
  logs.publish("k", "published");
  offering.offer("offered");
  daemon.resume();
  EXPECT_EQ(drain(rest), (Texts{"published", "offered"}));
}

TEST_F(Rewired, TheNextDaemonDeletesAnExchangeWhoseLastQueueWentMeanwhile) {
  mq.direct("never bound", {.auto_delete = true});
  std::optional<Queue> own = mq.direct("logs", {.auto_delete = true}).subscribe("k");
  daemon.kill();
  own.reset();
  daemon.start();
  ASSERT_EQ(mq.exchanges().size(), 1U);
  EXPECT_EQ(mq.find_exchange("logs"), std::nullopt);
  mq.direct("logs", {.auto_delete = true});
  daemon.restart();
  EXPECT_EQ(mq.exchanges().size(), 2U) << "the new one has had no binding";
}

}  // namespace
}  // namespace warren::test
