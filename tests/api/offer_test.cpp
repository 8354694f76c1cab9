#include <set>

#include "api/embedded_test.hpp"

namespace warren::test {
namespace {

class Offers : public EmbeddedTest {
 public:
  Exchange logs = mq.direct("logs");
  Publisher publisher = logs.publisher();
  Queue roomy = mq.queue("roomy").bind(logs, "k");
};

/// As "matched reached [durable] [blocked]: queues".
std::string summary(const Receipt& receipt) {
  std::string text = std::to_string(receipt.matched) + " " + std::to_string(receipt.reached);
  text.append(receipt.durable ? " durable" : "").append(receipt.blocked ? " blocked:" : ":");
  for (const std::string_view name : std::set(receipt.queues.begin(), receipt.queues.end())) {
    text.append(" ").append(name);
  }
  return text;
}

TEST_F(Offers, SayWhichQueuesHaveTheMessageAndWhetherOneIsDurable) {
  EXPECT_EQ(summary(publisher.offer("other", "x")), "0 0:");
  EXPECT_EQ(mq.exchanges("logs").at(0).unroutable, 1U);
  EXPECT_EQ(summary(publisher.offer("k", "x")), "1 1: roomy");
  mq.queue("kept", {.durable = true}).bind(logs, "k");
  for (const std::size_t bytes : {std::size_t{1}, std::size_t{1}, mib}) {
    EXPECT_EQ(summary(publisher.offer("k", noise(bytes))), "2 2 durable: kept roomy");
  }
  Publisher direct = roomy.publisher();
  EXPECT_EQ(summary(direct.offer("x")), "1 1: roomy");
  EXPECT_EQ(roomy.stats().ready, 5U);
}

TEST_F(Offers, TellAQueueThatRefusesFromOneThatBlocks) {
  const PublishOptions options{.skip_refused = true};
  mq.queue("refusing", {.durable = true, .overflow = Overflow::reject, .max_messages = 1})
      .bind(logs, "k")
      .publish("full");
  EXPECT_EQ(summary(publisher.offer("k", "1", options)), "2 1: roomy");
  const Queue blocking = mq.queue("blocking", {.max_messages = 1}).bind(logs, "k");
  blocking.publish("full");
  EXPECT_EQ(summary(publisher.offer("k", "2", options)), "3 0 blocked:");
  blocking.purge();
  EXPECT_EQ(summary(publisher.offer("k", "3", options)), "3 2: blocking roomy");
  EXPECT_EQ(drain(roomy), (Texts{"1", "3"}));
}

TEST_F(Offers, ThrowWhatIsNotForWantOfRoom) {
  mq.queue("small", {.max_bytes = 4 * kib}).bind(logs, "k");
  EXPECT_ERROR(publisher.offer("k", noise(5 * kib)), Errc::too_large, "small");
  EXPECT_ERROR(publisher.offer("other", "x", {.mandatory = true}), Errc::unroutable);
  logs.remove();
  EXPECT_ERROR(publisher.offer("k", "x"), Errc::not_found, "logs");
  Publisher direct = roomy.publisher();
  roomy.remove();
  EXPECT_ERROR(direct.offer("x"), Errc::not_found, "roomy");
}

TEST_F(Offers, GoToNamedQueuesWhateverIsBound) {
  const Queue unbound = mq.queue("unbound");
  std::vector<std::string_view> names{"unbound", "unbound"};
  EXPECT_EQ(summary(publisher.offer_to(names, "k", "x")), "1 1: unbound");
  EXPECT_EQ(summary(publisher.offer_to({}, "k", "x")), "0 0:");
  names.emplace_back("gone");
  EXPECT_ERROR(publisher.offer_to(names, "k", "y"), Errc::not_found, "gone");
  const std::vector<Message> messages = unbound.peek(9);
  ASSERT_EQ(messages.size(), 1U);
  EXPECT_EQ((Texts{messages[0].exchange, messages[0].key}), (Texts{"logs", "k"}));
  EXPECT_EQ(roomy.stats().ready, 0U);
}

}  // namespace
}  // namespace warren::test
