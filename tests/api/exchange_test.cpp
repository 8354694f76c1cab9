// The publish/subscribe, routing and topic patterns.

#include <unistd.h>

#include "api/processes_test.hpp"

namespace warren::test {
namespace {

class Exchanges : public ProcessesTest {
 public:
  /// A process that subscribes, reports, and once told to must find exactly `expected`.
  Child subscriber(const std::function<Queue(const Client&)>& subscribe,
                   const Texts& expected) const {
    return spawn([&](const Client& own, const Channel& parent) {
      Texts seen;
      subscribe(own).consume([&](Delivery& delivery) { seen.emplace_back(delivery.text()); });
      parent.send();
      parent.receive();
      own.poll();
      EXPECT_EQ(seen, expected);
    });
  }

  static void check(Child& subscriber) {
    subscriber.send();
    subscriber.join();
  }
};

TEST_F(Exchanges, AFanoutCopiesToEverySubscriberAndStoresNothing) {
  const auto subscribe = [](const Client& own) { return own.fanout("news").subscribe(); };
  const auto news = mq.fanout("news");
  EXPECT_EQ(news.publish("unheard"), 0U);
  auto early = subscriber(subscribe, {"built", "deployed"});
  early.receive();
  EXPECT_EQ(news.publish("built"), 1U);
  auto late = subscriber(subscribe, {"deployed"});
  late.receive();
  EXPECT_EQ(news.publish("deployed"), 2U);
  check(early);
  check(late);
  EXPECT_TRUE(eventually([&] { return news.publish("unheard") == 0; }));
}

TEST_F(Exchanges, AFanoutIgnoresTheKeyAndDeliversIt) {
  auto consumer = mq.fanout("news").subscribe().consumer();
  EXPECT_EQ(mq.exchange("news").publish("any.key", "x"), 1U);
  const auto delivery = next(consumer);
  EXPECT_EQ(delivery.key(), "any.key");
  EXPECT_EQ(delivery.exchange(), "news");
}

TEST_F(Exchanges, EachCopyIsSettledOnItsOwn) {
  const auto news = mq.fanout("news");
  auto first = news.subscribe().consumer();
  auto second = news.subscribe().consumer();
  news.publish("x");
  next(first).release();
  auto other = next(second);
  EXPECT_FALSE(other.redelivered());
  other.ack();
  EXPECT_EQ(drain(first), Texts{"x"});
}

TEST_F(Exchanges, ADirectExchangeTakesManyKeysOnAQueueAndManyQueuesOnAKey) {
  auto screen = subscriber(
      [](const Client& own) { return own.direct("logs").subscribe({"warning", "error"}); },
      {"disk low", "disk full"});
  auto pager = subscriber([](const Client& own) { return own.direct("logs").subscribe("error"); },
                          {"disk full"});
  screen.receive();
  pager.receive();
  const auto logs = mq.direct("logs");
  EXPECT_EQ(logs.publish("info", "started"), 0U);
  EXPECT_EQ(logs.publish("warning", "disk low"), 1U);
  EXPECT_EQ(logs.publish("error", "disk full"), 2U);
  check(screen);
  check(pager);
}

TEST_F(Exchanges, ADirectExchangeComparesKeysByteForByte) {
  const auto logs = mq.direct("logs");
  const Texts keys{"", "#", "*", "a.*", "a.b", "A.b", "a.b ", "a.b.", {"a\0b", 3}, "a"};
  for (std::size_t i = 0; i < keys.size(); ++i) {
    mq.queue(std::to_string(i)).bind(logs, keys[i]);
  }
  for (std::size_t i = 0; i < keys.size(); ++i) {
    EXPECT_EQ(logs.route(keys[i]), Texts{std::to_string(i)}) << keys[i];
  }
  EXPECT_EQ(logs.route("a.c"), Texts{});
}

TEST_F(Exchanges, TheDefaultExchangeRoutesByQueueName) {
  auto publisher = mq.exchange("").publisher();
  EXPECT_EQ(publisher.publish("jobs", "too early"), 0U);
  EXPECT_EQ(queue_names(mq), Texts{});
  elsewhere([](const Client& own) { own.queue("jobs"); });
  EXPECT_EQ(publisher.publish("jobs", "1"), 1U);
  EXPECT_EQ(mq.exchange("").publish("jobs", "2"), 1U);
  EXPECT_EQ(drain(mq.queue("jobs")), numbers(1, 2));
  mq.queue("jobs").remove();
  EXPECT_EQ(publisher.publish("jobs", "too late"), 0U);
}

TEST_F(Exchanges, ATopicExchangeMatchesWildcardsAndGivesAQueueOneCopy) {
  auto sites =
      subscriber([](const Client& own) { return own.topic("sites").subscribe({"*.com", "www.#"}); },
                 {"example.com", "www", "www.example.org", "www.com"});
  sites.receive();
  for (const std::string_view key :
       {"com", "example.com", "mail.example.com", "www", "www.example.org", "www.com"}) {
    mq.topic("sites").publish(key, key);
  }
  check(sites);
}

TEST_F(Exchanges, ABindingAndAMessageOutliveAProcessThatExitsAtOnce) {
  elsewhere([](const Client& own) {
    own.queue("audit").bind(own.topic("events"), "user.#");
    own.topic("events").publish("user.created", "Ada");
    ::_exit(0);
  });
  ASSERT_TRUE(eventually([&] { return mq.status().clients == 1; }));
  EXPECT_EQ(mq.topic("events").publish("user.deleted", "Bob"), 1U);
  EXPECT_EQ(drain(mq.queue("audit")), (Texts{"Ada", "Bob"}));
}

TEST_F(Exchanges, APublisherElsewhereObeysEachBindAndUnbindAtOnce) {
  const auto logs = mq.topic("logs");
  const auto queue = mq.queue("errors");
  auto producer = spawn([](const Client& own, const Channel& parent) {
    const auto exchange = own.topic("logs");
    auto publisher = exchange.publisher("app.error");
    for (;;) {
      parent.receive();
      parent.send(std::to_string(publisher.publish("x") + exchange.publish("app.error", "x")));
    }
  });
  for (int round = 0; round < 200; ++round) {
    queue.bind(logs, "*.error");
    producer.send();
    ASSERT_EQ(producer.receive(), "2");
    queue.unbind(logs, "*.error");
    producer.send();
    ASSERT_EQ(producer.receive(), "0");
  }
  EXPECT_EQ(queue.stats().ready, 400U);
}

TEST_F(Exchanges, BindingsAreASet) {
  const auto logs = mq.direct("logs");
  const auto news = mq.fanout("news");
  const auto queue = mq.queue("q").bind(news).bind(logs, "b").bind(logs, "a").bind(logs, "a");
  EXPECT_EQ(mq.bindings(),
            (std::vector<Binding>{{"logs", "q", "a"}, {"logs", "q", "b"}, {"news", "q", ""}}));
  queue.unbind(logs, "a").unbind(logs, "never bound").unbind(news);
  EXPECT_EQ(mq.bindings(), (std::vector<Binding>{{"logs", "q", "b"}}));
  EXPECT_EQ(logs.publish("a", "x") + news.publish("x"), 0U);
}

TEST_F(Exchanges, WhatReachesNoQueueIsCountedAndMandatoryMakesItAnError) {
  const auto logs = mq.direct("logs");
  const auto queue = logs.subscribe("error");
  elsewhere([](const Client& own) { EXPECT_EQ(own.direct("logs").publish("info", "x"), 0U); });
  EXPECT_EQ(logs.route("info"), Texts{});
  EXPECT_EQ(logs.publish("info", "x"), 0U);
  EXPECT_EQ(mq.exchanges("logs").at(0).unroutable, 2U);
  EXPECT_ERROR(logs.publish("info", "x", {.mandatory = true}), Errc::unroutable, "logs", "info");
  EXPECT_EQ(logs.publisher().try_publish("info", "x", {.mandatory = true}), Errc::unroutable);
  EXPECT_EQ(logs.publish("error", "x", {.mandatory = true}), 1U);
}

TEST_F(Exchanges, RemovingOneRemovesItsBindingsAndKeepsItsQueues) {
  const auto logs = mq.direct("logs");
  const auto queue = mq.queue("errors").bind(logs, "error");
  auto publisher = logs.publisher("error");
  publisher.publish("kept");
  elsewhere([](const Client& own) { own.exchange("logs").remove(); });
  EXPECT_ERROR(publisher.publish("x"), Errc::not_found, "logs");
  EXPECT_ERROR(queue.bind(logs, "error"), Errc::not_found, "logs");
  EXPECT_TRUE(mq.bindings().empty());
  EXPECT_EQ(mq.topic("logs").publish("error", "x"), 0U);
  EXPECT_EQ(drain(queue), Texts{"kept"});
}

TEST_F(Exchanges, AttachingNeverCreatesAndATypeNeverChanges) {
  EXPECT_ERROR(mq.exchange("logs"), Errc::not_found, "logs", "declare");
  EXPECT_ERROR(mq.exchanges("logs"), Errc::not_found, "logs");
  elsewhere([](const Client& own) { own.direct("logs"); });
  EXPECT_ERROR(mq.topic("logs"), Errc::conflict, "logs", "direct", "topic");
  EXPECT_ERROR(mq.fanout("logs"), Errc::conflict, "logs", "direct", "fanout");
  EXPECT_EQ(mq.exchange("logs").type(), ExchangeType::direct);
}

TEST_F(Exchanges, TheDefaultExchangeCannotBeChanged) {
  EXPECT_ERROR(mq.topic(""), Errc::invalid_argument);
  EXPECT_ERROR(mq.queue("q").bind(mq.exchange(""), "key"), Errc::invalid_argument, "default");
  EXPECT_ERROR(mq.exchange("").remove(), Errc::invalid_argument, "default");
  EXPECT_EQ(mq.exchange("").route("q"), Texts{"q"});
}

}  // namespace
}  // namespace warren::test
