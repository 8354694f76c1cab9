#include "api/naive_router.hpp"
#include "durable/host.hpp"

namespace warren::test {
namespace {

using DurableExchanges = HostTest;

TEST_F(DurableExchanges, ComeBackWithNoQueueAtAllUntilTheyAreDeleted) {
  const ExchangeOptions options{
      .durable = true, .auto_delete = true, .internal = true, .alternate = "rest"};
  const Table arguments{{"big", noise(4 * kib)}, {"n", 1}};
  mq.topic("to", {.durable = true}).bind(mq.headers("from", options), "k", arguments);
  mq.fanout("rest");
  for (int boot = 0; boot < 2; ++boot) {
    confirm_and_reboot();
    EXPECT_EQ(mq.find_exchange("from"), (ExchangeDefinition{ExchangeType::headers, options}));
    EXPECT_EQ(mq.find_exchange("rest"), std::nullopt);
    EXPECT_EQ(mq.bindings(),
              (std::vector<Binding>{{"from", "to", "k", Binding::Kind::exchange, arguments}}));
  }
  mq.exchange("to").remove();
  confirm_and_reboot();
  EXPECT_TRUE(mq.exchanges().empty());
}

TEST_F(DurableExchanges, AreThoseThatLeadToADurableQueueForAsLongAsTheyDo) {
  const Exchange first = mq.topic("first");
  mq.direct("second", {.alternate = "third"}).bind(first, "#");
  mq.fanout("aside").exchange().bind(first, "#");
  mq.queue("jobs").bind(mq.fanout("third"));
  mq.queue("jobs", durable);
  confirm_and_reboot();
  EXPECT_EQ(mq.exchange("first").route("k"), Texts{"jobs"});
  EXPECT_EQ(mq.exchanges().size(), 3U);
  mq.queue("jobs").unbind(mq.fanout("third"));
  confirm_and_reboot();
  EXPECT_TRUE(mq.exchanges().empty());
}

TEST_F(DurableExchanges, OthersNeverReachTheJournal) {
  mq.queue("jobs", durable);
  mq.queue("brief").bind(mq.topic("fleeting").bind(mq.fanout("fleeting too")), "#");
  mq.confirm();
  EXPECT_EQ(host.synced_journal().find("fleeting"), std::string::npos);
  EXPECT_NE(host.synced_journal().find("jobs"), std::string::npos);
}

TEST_F(DurableExchanges, RewiredAtRandomComeBackAsTheNaiveRouterSays) {
  Rewiring rewiring(GTEST_FLAG_GET(random_seed));
  std::size_t bindings = 0;
  for (int boot = 0; boot < 25 && !HasFailure(); ++boot) {
    SCOPED_TRACE(boot);
    for (int step = 0; step < 30; ++step) {
      rewiring.change(mq);
      if (boot % 3 == 0 && step == 15) {
        host.daemon().kill();
        mq = host.boot();
      }
    }
    confirm_and_reboot();
    rewiring.model().reboot();
    rewiring.expect_listings(mq);
    bindings += rewiring.model().bindings.size();
  }
  EXPECT_GT(bindings, 20U);
}

}  // namespace
}  // namespace warren::test
