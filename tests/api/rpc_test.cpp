#include <map>
#include <memory>
#include <stdexcept>
#include <tuple>

#include "api/processes_test.hpp"

namespace warren::test {
namespace {

using namespace std::chrono_literals;

std::string greeting(std::string_view name) { return "hello " + std::string(name); }

class Rpc : public ProcessesTest {
 public:
  /// Greets, and throws at "nobody".
  Child greeter() const {
    return spawn([](const Client& own, const Channel&) {
      own.queue("greet").serve([](Delivery& request) {
        if (request.text() == "nobody") {
          throw std::runtime_error("no such person");
        }
        return greeting(request.text());
      });
      own.run();
    });
  }

  /// Reports each request, and greets only when told to.
  Child hesitant_greeter() const {
    return spawn([](const Client& own, const Channel& parent) {
      own.queue("greet").serve([&](Delivery& request) {
        parent.send(request.text());
        parent.receive();
        return greeting(request.text());
      });
      own.run();
    });
  }

  /// The outcome of one `call_async`, which stops the client.
  std::pair<Errc, std::string> await_call(Bytes request, Timeout timeout = {}) const {
    std::pair<Errc, std::string> outcome;
    greet.call_async(request, timeout, [&](Errc code, Delivery& reply) {
      outcome = {code, reply ? std::string(reply.text()) : "(empty)"};
      mq.stop();
    });
    mq.run();
    return outcome;
  }

  Queue greet = mq.queue("greet");
};

class RpcPairs : public Rpc,
                 public ::testing::WithParamInterface<std::tuple<std::string, std::string>> {
 public:
  static void respond(const Client& own, const std::string& way) {
    const auto queue = own.queue("greet");
    if (way == "returning") {
      queue.serve([](auto& request) { return greeting(request.text()); });
    } else if (way == "serving_void") {
      queue.serve([](Delivery& request) { request.reply(greeting(request.text())); });
    } else if (way == "replying") {
      queue.consume([](Delivery& request) { request.reply(greeting(request.text())); });
    } else {
      queue.consume([by_name = own.exchange("")](Delivery& request) {
        by_name.publish(request.reply_to(), greeting(request.text()),
                        {.correlation_id = request.correlation_id()});
      });
    }
    own.run();
  }

  std::string ask(const std::string& way, const std::string& name) const {
    if (way == "call") {
      return greet.call(name);
    }
    if (way == "call_async") {
      const auto [code, text] = await_call(name);
      EXPECT_EQ(code, Errc::ok);
      return text;
    }
    if (way == "caller") {
      Delivery reply;
      EXPECT_EQ(greet.caller().try_call(name, reply), Errc::ok);
      return std::string(reply.text());
    }
    const auto replies = mq.private_queue();
    greet.publish(name, {.correlation_id = "ticket 7", .reply_to = replies.name()});
    auto consumer = replies.consumer();
    const auto reply = next(consumer);
    EXPECT_EQ(reply.correlation_id(), "ticket 7");
    return std::string(reply.text());
  }
};

TEST_P(RpcPairs, WorkTogether) {
  const auto responder =
      spawn([](const Client& own, const Channel&) { respond(own, std::get<1>(GetParam())); });
  EXPECT_EQ(ask(std::get<0>(GetParam()), "Ada"), "hello Ada");
  EXPECT_TRUE(eventually([&] { return greet.stats().acked == 1; }));
}

INSTANTIATE_TEST_SUITE_P(
    Every, RpcPairs,
    ::testing::Combine(::testing::Values("call", "call_async", "caller", "by_hand"),
                       ::testing::Values("returning", "serving_void", "replying", "publishing")),
    [](const auto& pair) { return std::get<0>(pair.param) + "_" + std::get<1>(pair.param); });

TEST_F(Rpc, ManyCallsInFlightEachGetTheirOwnReply) {
  constexpr int count = 5000;
  std::map<std::string, int> answered;
  for (const auto& name : numbers(1, count)) {
    greet.call_async(name, {}, [&, name](Errc code, Delivery& reply) {
      EXPECT_EQ(code, Errc::ok);
      EXPECT_EQ(reply.text(), greeting(name));
      EXPECT_EQ(++answered[name], 1);
      if (answered.size() == count) {
        mq.stop();
      }
    });
  }
  EXPECT_EQ(greet.stats().ready, count);
  const auto first = greeter();
  const auto second = greeter();
  EXPECT_EQ(greet.call("Ada"), "hello Ada");
  mq.run();
  EXPECT_EQ(answered.size(), count);
}

TEST_F(Rpc, RequestsAndRepliesMayBeEmptyOrLarge) {
  const auto responder = greeter();
  auto caller = greet.caller();
  Delivery reply;
  for (const auto size : {std::size_t{0}, 100 * kib, 20 * mib, std::size_t{1}}) {
    const auto name = noise(size);
    EXPECT_TRUE(greet.call(name) == greeting(name)) << size;
    ASSERT_EQ(caller.try_call(name, reply), Errc::ok);
    EXPECT_TRUE(reply.text() == greeting(name)) << size;
  }
}

TEST_F(Rpc, OneResponderAnswersMoreCallersThanItKeepsMapped) {
  const auto responder = greeter();
  std::vector<Caller> callers(300);
  for (auto& caller : callers) {
    caller = greet.caller();
  }
  Delivery reply;
  for (const auto& name : numbers(1, 600)) {
    ASSERT_EQ(callers[std::stoul(name) % callers.size()].try_call(name, reply), Errc::ok);
    ASSERT_EQ(reply.text(), greeting(name));
  }
}

TEST_F(Rpc, AResponderMayCallAnother) {
  const auto responder = greeter();
  const auto relay = spawn([](const Client& own, const Channel&) {
    own.queue("relay").serve(
        [&](Delivery& request) { return own.queue("greet").call(request.bytes()) + "!"; });
    own.run();
  });
  EXPECT_EQ(mq.queue("relay").call("Ada"), "hello Ada!");
}

TEST_F(Rpc, AnExceptionAcksTheRequestAndReachesTheCaller) {
  const auto responder = greeter();
  EXPECT_ERROR(greet.call("nobody"), Errc::remote, "greet", "no such person");
  Delivery reply;
  ASSERT_EQ(greet.caller().try_call("nobody", reply), Errc::remote);
  EXPECT_EQ(reply.text(), "no such person");
  EXPECT_EQ(await_call("nobody"), std::pair(Errc::remote, std::string("no such person")));
  EXPECT_TRUE(eventually([&] { return greet.stats().acked == 3; }));
  EXPECT_EQ(greet.stats().requeued, 0U);
  EXPECT_EQ(greet.call("Ada"), "hello Ada");
}

TEST_F(Rpc, AnExceptionReachesACallerByHandAsAHeader) {
  const auto responder = greeter();
  const auto replies = mq.private_queue();
  greet.publish("nobody", {.correlation_id = "7", .reply_to = replies.name()});
  auto consumer = replies.consumer();
  const auto reply = next(consumer);
  EXPECT_TRUE(reply.header("x-warren-error"));
  EXPECT_EQ(reply.correlation_id(), "7");
  EXPECT_EQ(reply.text(), "no such person");
}

TEST_F(Rpc, AReplyThatCanNeverFitFailsItsCall) {
  const auto responder = spawn([](const Client& own, const Channel&) {
    own.queue("greet").serve([](Delivery&) { return std::string((256 * mib) + 1, 'x'); });
    own.run();
  });
  EXPECT_ERROR(greet.call("Ada"), Errc::remote, "did not fit");
}

TEST_F(Rpc, CallsWorkAfterStop) {
  const auto responder = greeter();
  mq.stop();
  EXPECT_EQ(greet.call("Ada"), "hello Ada");
}

TEST_F(Rpc, AnUnansweredCallEndsAtItsDeadlineAndIsNeverStarted) {
  const auto start = std::chrono::steady_clock::now();
  EXPECT_ERROR(greet.call("expired", 20ms), Errc::timeout, "greet");
  Delivery reply;
  EXPECT_EQ(greet.caller().try_call("expired", reply, 20ms), Errc::timeout);
  EXPECT_FALSE(reply);
  EXPECT_EQ(await_call("expired", 20ms), std::pair(Errc::timeout, std::string("(empty)")));
  EXPECT_GE(std::chrono::steady_clock::now() - start, 60ms);

  greet.publish("fresh");
  const auto responder = hesitant_greeter();
  EXPECT_EQ(responder.receive(), "fresh");
  EXPECT_EQ(greet.stats().dropped, 3U);
}

class LateReply : public Rpc, public ::testing::WithParamInterface<std::string> {};

// The responder has started the first call when it times out, and answers it during the second.
TEST_P(LateReply, IsNotTakenForTheNextOne) {
  auto requests = greet.consumer();
  auto client = spawn([](const Client& own, const Channel& parent) {
    const auto queue = own.queue("greet");
    auto caller = queue.caller();
    const auto ask = [&](const std::string& name, Timeout timeout) {
      std::string outcome;
      const auto note = [&](Errc code, const Delivery& reply) {
        outcome += code == Errc::ok ? reply.text() : to_string(code);
      };
      if (GetParam() == "caller") {
        Delivery reply;
        note(caller.try_call(name, reply, timeout), reply);
      } else if (GetParam() == "call_async") {
        queue.call_async(name, timeout, note);
        while (outcome.empty() && readable(own.fd(), patience)) {
          own.poll();
        }
      } else if (!fails_with([&] { outcome = queue.call(name, timeout); }, Errc::timeout)) {
        return outcome;
      }
      return outcome.empty() ? "timeout" : outcome;
    };
    // On a busy machine a request can expire unclaimed, so it is repeated until one is held.
    while (!parent.readable()) {
      EXPECT_EQ(ask("first", 50ms), "timeout");
    }
    EXPECT_EQ(ask("second", patience), "hello second");
  });
  const auto first = next(requests);
  client.send();
  auto second = next(requests);
  for (; second.text() != "second"; second = next(requests)) {
    second.ack();
  }
  first.reply("hello first");
  second.reply("hello second");
  client.join();
}

INSTANTIATE_TEST_SUITE_P(To, LateReply, ::testing::Values("call", "call_async", "caller"),
                         [](const auto& way) { return way.param; });

TEST_F(Rpc, AnotherResponderTakesOverFromOneThatDies) {
  auto doomed = hesitant_greeter();
  auto client = spawn([](const Client& own, const Channel&) {
    EXPECT_EQ(own.queue("greet").call("Ada"), "hello Ada");
  });
  EXPECT_EQ(doomed.receive(), "Ada");
  const auto survivor = greeter();
  doomed.kill();
  client.join();
}

TEST_F(Rpc, ACallFailsIfItsOnlyResponderDies) {
  auto doomed = spawn([](const Client& own, const Channel&) {
    own.queue("greet").serve([](Delivery&) { std::_Exit(0); });
    own.run();
  });
  while (doomed.running()) {
    EXPECT_ERROR(greet.call("Ada", 100ms), Errc::timeout, "greet");
  }
  doomed.join();
}

TEST_F(Rpc, AReplyToACallerThatHasGoneReachesNobody) {
  auto client = spawn([](const Client& own, const Channel&) { own.queue("greet").call("Ada"); });
  auto requests = greet.consumer();
  const auto request = next(requests);
  client.kill();
  ASSERT_TRUE(eventually([&] { return queue_names(mq) == Texts{"greet"}; }));
  EXPECT_EQ(request.reply("too late"), 0U);
}

TEST_F(Rpc, AReplyNeverWaitsForRoom) {
  const auto replies = mq.queue("replies", {.max_messages = 1});
  greet.publish("Ada", {.reply_to = "replies"});
  auto requests = greet.consumer();
  const auto request = next(requests);
  EXPECT_EQ(request.reply("fits", {.content_type = "text/plain"}), 1U);
  EXPECT_EQ(request.reply("does not", {.timeout = forever}), 0U);
  EXPECT_EQ(replies.stats().dropped, 1U);
  auto consumer = replies.consumer();
  EXPECT_EQ(next(consumer).content_type(), "text/plain");
}

TEST_F(Rpc, AMessageWithoutReplyToIsServedButCannotBeRepliedTo) {
  greet.publish("Ada");
  {
    auto requests = greet.consumer();
    EXPECT_ERROR(next(requests).reply("x"), Errc::invalid_argument, "reply_to");
  }
  greet.serve([text = std::make_unique<std::string>("unheard")](Delivery&) { return *text; });
  EXPECT_EQ(mq.poll(), 1U);
  EXPECT_EQ(greet.stats().acked, 1U);
}

}  // namespace
}  // namespace warren::test
