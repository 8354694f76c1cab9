#include "api/embedded_test.hpp"
#include "api/naive_router.hpp"

namespace warren::test {
namespace {

using HeadersExchanges = EmbeddedTest;
using BoundExchanges = EmbeddedTest;
using Alternates = EmbeddedTest;
using ExchangeDeclarations = EmbeddedTest;
using MoreKeys = EmbeddedTest;
using KeyList = std::vector<std::string_view>;

Texts exchange_names(const Client& mq) {
  Texts names;
  for (const ExchangeInfo& exchange : mq.exchanges()) {
    names.push_back(exchange.name);
  }
  return names;
}

TEST_F(HeadersExchanges, MatchAllOrAnyAndCountXNamesOnlyIfAsked) {
  const Exchange files = mq.headers("files");
  const Headers wanted{{"format", "pdf"}, {"kind", "report"}, {"x-from", "ada"}};
  for (const Match match : {Match::all, Match::any, Match::all_with_x, Match::any_with_x}) {
    mq.queue(to_string(match)).bind(files, match, wanted);
  }
  mq.queue("unstated").bind(files, "ignored", wanted);
  EXPECT_EQ(files.route("", wanted), (Texts{"all", "all-with-x", "any", "any-with-x", "unstated"}));
  EXPECT_EQ(files.route("", {{"kind", "report"}, {"other", ""}, {"format", "pdf"}}),
            (Texts{"all", "any", "any-with-x", "unstated"}));
  EXPECT_EQ(files.route("", {{"format", "pdf"}, {"kind", "log"}}), (Texts{"any", "any-with-x"}));
  EXPECT_EQ(files.route("", {{"x-from", "ada"}}), Texts{"any-with-x"});
  EXPECT_EQ(files.route("ignored"), Texts{});
}

TEST_F(HeadersExchanges, AnEmptyAllMatchesEverythingAndAnEmptyAnyNothing) {
  const Exchange files = mq.headers("files");
  const Queue all = files.subscribe(Match::all, {});
  const Queue any = files.subscribe(Match::any, {});
  files.publish("", "bare");
  files.publish("", "headed", {.headers = {{"a", "b"}}});
  EXPECT_EQ(drain(all), (Texts{"bare", "headed"}));
  EXPECT_EQ(drain(any), Texts{});
}

TEST_F(HeadersExchanges, CompareNumbersAcrossWidthsAndTestPresenceWithNoValue) {
  const Exchange files = mq.headers("files");
  mq.queue("one").bind(files, Match::all, Table{{"n", 1}});
  mq.queue("present").bind(files, Match::all, Table{{"n", {}}});
  for (const Value& same : std::vector<Value>{1, 1L, std::uint8_t{1}, 1.0}) {
    EXPECT_EQ(files.route("", {same.named("n")}), (Texts{"one", "present"})) << same.text();
  }
  for (const Value& other : std::vector<Value>{"1", true, 10, 1.5, {}, Value::array({1})}) {
    EXPECT_EQ(files.route("", {other.named("n")}), Texts{"present"}) << other.text();
  }
  EXPECT_EQ(files.route("", Table{{"m", 1}}), Texts{});
}

TEST_F(HeadersExchanges, RouteEveryWayOfPublishingByItsOwnHeaders) {
  const Exchange files = mq.headers("files");
  const Queue bare = files.subscribe(Match::all, {});
  const Queue pdf = files.subscribe(Match::all, {{"format", "pdf"}});
  const PublishOptions options{.headers = {{"format", "pdf"}}};
  Publisher publisher = files.publisher();
  EXPECT_EQ(publisher.publish("0"), 1U);
  EXPECT_EQ(publisher.publish("1", options), 2U);
  EXPECT_EQ(publisher.try_publish("key", "2", options), Errc::ok);
  publisher.publish_batch(std::array<Bytes, 2>{"3", "4"}, options);
  EXPECT_EQ(lend(publisher, noise(64 * kib), options), 2U);
  EXPECT_EQ(publisher.publish("5", {.headers = {{"format", "zip"}}}), 1U);
  EXPECT_TRUE(drain(pdf) == (Texts{"1", "2", "3", "4", noise(64 * kib)}));
  EXPECT_EQ(drain(bare).size(), 7U);
}

TEST_F(HeadersExchanges, RefuseABadMatchAndArgumentsPastTheLimit) {
  const Exchange files = mq.headers("files");
  const Queue queue = mq.queue("q");
  for (const Value& match : std::vector<Value>{"most", "", 1}) {
    EXPECT_ERROR(queue.bind(files, "", {match.named("x-match")}), Errc::invalid_argument, "files",
                 "x-match");
  }
  EXPECT_ERROR(queue.bind(files, Match::all, {{"x-match", "any"}}), Errc::invalid_argument, "any");
  EXPECT_ERROR(queue.bind(files, "", {{"big", std::string(32 * kib, 'x')}}), Errc::invalid_argument,
               "32 KiB");
  EXPECT_EQ(mq.bindings(), std::vector<Binding>());
}

TEST_F(HeadersExchanges, TakeThousandsOfConditionsAndRepeatedHeaders) {
  const Exchange files = mq.headers("files");
  Table many;
  for (const std::string& name : numbers(1, 3600)) {
    many.emplace_back(name, 0L);
  }
  mq.queue("all").bind(files, Match::all, many);
  mq.queue("any").bind(files, Match::any, many);
  Table twice = many;
  twice.insert(twice.end(), many.begin(), many.end());
  EXPECT_EQ(files.publish("", "x", {.headers = twice}), 2U);
  EXPECT_EQ(files.route("", {many.back().second.named("3600")}), Texts{"any"});
  mq.queue("any").unbind(files, Match::any, many);
  EXPECT_EQ(files.route("", many), Texts{"all"});
}

TEST_F(BoundExchanges, ArgumentsTellBindingsApartAndYetAQueueGetsOneCopy) {
  const Exchange logs = mq.direct("logs");
  const Queue queue = mq.queue("q").bind(logs, "k", {{"a", "1"}, {"b", "2"}});
  mq.queue("between").bind(logs, "k");
  queue.bind(logs, "k").bind(logs, "k", {{"b", "2"}, {"a", "1"}});
  EXPECT_EQ(mq.bindings().size(), 3U);
  EXPECT_EQ(logs.publish("k", "x"), 2U);
  queue.unbind(logs, "k").unbind(logs, "k", {{"a", "1"}});
  EXPECT_EQ(lines_of(mq.bindings()),
            (Texts{"logs -> between k", R"(logs -> q k {"a":"1","b":"2"})"}));
}

TEST_F(BoundExchanges, DiamondsAndCyclesGiveOneCopyThatNamesTheFirstExchange) {
  const Exchange top = mq.topic("top");
  const Exchange left = mq.direct("left").bind(top, "a.*");
  const Fanout right = mq.fanout("right");
  right.exchange().bind(top, "#").bind(right);
  const Exchange bottom = mq.topic("bottom").bind(left, "a.b").bind(right);
  top.bind(bottom, "#");
  const Queue queue = bottom.subscribe("a.#");
  EXPECT_EQ(top.publish("a.b", "x"), 1U);
  EXPECT_EQ(top.publish("b", "y"), 0U);
  const Delivery delivery = queue.get();
  EXPECT_EQ(delivery.exchange(), "top");
  EXPECT_EQ(delivery.key(), "a.b");
  EXPECT_EQ(drain(queue), Texts{});
  bottom.unbind(right);
  EXPECT_EQ(top.publish("a.c", "x"), 0U);
}

TEST_F(BoundExchanges, GoWithEitherEndAndNeedBoth) {
  const Exchange from = mq.direct("from");
  const Exchange to = mq.direct("to").bind(from, "k");
  to.remove();
  EXPECT_ERROR(to.bind(from, "k"), Errc::not_found, "\"to\"");
  EXPECT_ERROR(from.bind(to, "k"), Errc::not_found, "\"to\"");
  EXPECT_ERROR(mq.exchange("").bind(from, "k"), Errc::invalid_argument, "default exchange");
  const Queue queue = mq.direct("to").subscribe("k");
  EXPECT_EQ(from.publish("k", "x"), 0U);
}

TEST_F(BoundExchanges, ALongChainRoutesAndUnravels) {
  const Exchange first = mq.direct("0", {.auto_delete = true});
  Exchange last = first;
  for (const std::string& name : numbers(1, 2000)) {
    last = mq.direct(name, {.auto_delete = true}).bind(last, "k");
  }
  const Queue queue = mq.queue("q").bind(last, "k");
  EXPECT_EQ(first.publish("k", "x"), 1U);
  queue.remove();
  EXPECT_EQ(mq.find_exchange("0"), std::nullopt);
  EXPECT_EQ(exchange_names(mq), Texts{});
}

TEST_F(Alternates, GetWhatNoBindingMatchedAndMayComeLater) {
  const Exchange logs = mq.direct("logs", {.alternate = "rest"});
  const Queue errors = logs.subscribe("error");
  EXPECT_ERROR(logs.publish("info", "lost", {.mandatory = true}), Errc::unroutable);
  const Queue rest = mq.fanout("rest", {.internal = true}).subscribe();
  logs.publish("error", "matched");
  logs.publish("info", "unmatched", {.mandatory = true});
  const Delivery delivery = rest.get();
  EXPECT_EQ(delivery.text(), "unmatched");
  EXPECT_EQ(delivery.exchange(), "logs");
  EXPECT_EQ(delivery.key(), "info");
  EXPECT_TRUE(delivery.headers().empty());
  EXPECT_EQ(mq.exchanges("logs").at(0).unroutable, 1U);

  mq.direct("nowhere").bind(logs, "info");
  EXPECT_EQ(logs.publish("info", "suppressed"), 0U);
  EXPECT_EQ(drain(rest), Texts{});
}

TEST_F(Alternates, MayFormACycleOrBeTheDefaultExchange) {
  mq.direct("b", {.alternate = "a"});
  EXPECT_EQ(mq.direct("a", {.alternate = "b"}).publish("k", "x"), 0U);
  mq.queue("k");
  EXPECT_EQ(mq.direct("c", {.alternate = ""}).route("k"), Texts{"k"});
}

TEST_F(ExchangeDeclarations, TakeUpUnsetOptionsAndRefuseOthers) {
  mq.topic("sites", {.internal = false});
  mq.topic("sites", {.alternate = "rest"});
  mq.topic("sites");
  const ExchangeOptions both{.internal = false, .alternate = "rest"};
  EXPECT_EQ(mq.exchanges("sites").at(0).options, both);
  EXPECT_EQ(mq.find_exchange("sites"), (ExchangeDefinition{ExchangeType::topic, both}));
  EXPECT_EQ(mq.find_exchange("rest"), std::nullopt);
  EXPECT_ERROR(mq.topic("sites", {.internal = true}), Errc::conflict, "sites", "internal = false");
  EXPECT_ERROR(mq.topic("sites", {.alternate = "x"}), Errc::conflict, "alternate = \"rest\"");
  EXPECT_ERROR(mq.headers("sites"), Errc::conflict, "topic", "headers");
  EXPECT_ERROR(mq.topic("t", {.alternate = std::string(256, 'x')}), Errc::invalid_argument, "255");
}

TEST_F(ExchangeDeclarations, AnInternalOneTakesOnlyWhatOthersRoute) {
  const Exchange inner = mq.direct("inner").bind(mq.direct("outer"), "k");
  const Queue queue = inner.subscribe("k");
  Publisher publisher = inner.publisher("k");
  publisher.publish("before");
  mq.direct("inner", {.internal = true});
  EXPECT_ERROR(publisher.publish("after"), Errc::denied, "inner", "internal");
  EXPECT_EQ(publisher.try_publish("k", "after"), Errc::denied);
  mq.direct("outer").publish("k", "routed");
  EXPECT_EQ(drain(queue), (Texts{"before", "routed"}));
}

TEST_F(ExchangeDeclarations, AnAutoDeleteOneGoesWithItsLastBindingAndNotBefore) {
  const Exchange logs = mq.direct("logs", {.auto_delete = true});
  const Queue queue = mq.queue("q").unbind(logs, "never bound");
  queue.bind(logs, "a").bind(logs, "b").unbind(logs, "a");
  EXPECT_EQ(exchange_names(mq), Texts{"logs"});
  queue.unbind(logs, "b");
  EXPECT_ERROR(logs.publish("b", "x"), Errc::not_found, "logs");

  for (int round = 0; round < 200; ++round) {
    const Queue own = mq.direct("logs", {.auto_delete = true}).subscribe("k");
    ASSERT_EQ(logs.publish("k", "x"), 1U);
  }
  EXPECT_EQ(exchange_names(mq), Texts{});
}

TEST_F(ExchangeDeclarations, RemoveIfUnusedSparesOnlyASource) {
  const Exchange from = mq.direct("from");
  const Exchange to = mq.direct("to").bind(from, "k");
  EXPECT_FALSE(from.remove_if_unused());
  EXPECT_EQ(exchange_names(mq), (Texts{"from", "to"}));
  EXPECT_TRUE(to.remove_if_unused());
  EXPECT_TRUE(from.remove_if_unused());
  EXPECT_EQ(exchange_names(mq), Texts{});
}

TEST_F(MoreKeys, ReachEachQueueOnceAndKeepTheFirstKey) {
  const Queue a = mq.queue("a");
  const Queue b = mq.queue("b");
  const KeyList more{"b", "a", "absent", "b"};
  EXPECT_EQ(mq.exchange("").publish("a", "x", {.more_keys = more}), 2U);
  EXPECT_EQ(b.peek(1).at(0).key, "a");
  EXPECT_EQ(mq.exchange("").publish("a", "y"), 1U);
  EXPECT_EQ(drain(a), (Texts{"x", "y"}));
  EXPECT_EQ(drain(b), Texts{"x"});
}

TEST_F(MoreKeys, AreRefusedByAQueueAndPastTheLimits) {
  const Queue queue = mq.queue("q");
  const std::string longest(255, 'k');
  const std::string over(256, 'k');
  const auto publish = [&](const KeyList& more) {
    mq.exchange("").publish("q", "x", {.more_keys = more});
  };
  EXPECT_ERROR(queue.publish("x", {.more_keys = KeyList{"k"}}), Errc::invalid_argument, "no key");
  EXPECT_ERROR(publish({over}), Errc::invalid_argument, "routing key", "255");
  EXPECT_ERROR(publish(KeyList(600, longest)), Errc::too_large, "128 KiB");
  EXPECT_ERROR(publish(KeyList(16'385, "")), Errc::too_large, "16384");
  publish(KeyList(500, longest));
  EXPECT_EQ(queue.peek(9).at(0).more_keys, Texts(500, longest));
}

}  // namespace
}  // namespace warren::test
