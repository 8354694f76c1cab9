// What a peer does wrong costs that connection, and no other.

#include <fstream>
#include <future>

#include "amqp/listener_test.hpp"

namespace warren::amqp {
namespace {

using namespace std::literals;

using AmqpGuards = ListenerTest;

TEST_F(AmqpGuards, AnswersAnotherProtocolWithItsOwnHeader) {
  for (const std::string_view header : {"AMQP\0\1\0\0"sv, "GET / HTTP/1.1\r\n\r\n"sv}) {
    WirePeer peer(port());
    peer.write(header);
    EXPECT_EQ(peer.rest(), protocol_header);
  }
}

TEST_F(AmqpGuards, ClosesTheConnectionThatBreaksTheProtocol) {
  const std::string publish = frame_of(1, BasicPublish{0, "", "q", false, false});
  const std::string bad_end = publish.substr(0, publish.size() - 1) + 'x';
  const auto method = [](std::string_view bytes) {
    return frame_of({FrameType::method, 1, bytes});
  };
  const auto with_headers = [](std::string_view table) {
    return publish_frames(1, "q", "", {.headers = FieldTable{table}});
  };
  const std::vector<std::pair<std::string, Reply>> cases{
      {bad_end, Reply::frame_error},
      {"\x09\0\1\0\0\0\0\xce"s, Reply::frame_error},
      {"\3\0\1\xff\xff\xff\xff"s, Reply::frame_error},
      {method("\0\x3c"sv), Reply::frame_error},
      {method("\0\x3c\0\x50\0"sv), Reply::frame_error},
      {method("\0\x3c\0\x50\0\0\0\0\0\0\0\1\0more"sv), Reply::frame_error},
      {with_headers("\1aS\xff\xff\xff\xff"), Reply::frame_error},
      {with_headers("\1a?"), Reply::frame_error},
      {frame_of(1, BasicGet{0, "\xff", false}), Reply::frame_error},
      {publish + header_frame(1, 1) + frame_of({FrameType::body, 1, "xx"}), Reply::frame_error},
      {publish + publish, Reply::unexpected_frame},
      {publish + header_frame(1, 1) + frame_of(1, ChannelClose{}), Reply::unexpected_frame},
      {header_frame(1, 0), Reply::unexpected_frame},
      {header_frame(0, 0), Reply::unexpected_frame},
      {frame_of({FrameType::heartbeat, 1, ""}), Reply::unexpected_frame},
      {method("\0\x63\0\1"sv), Reply::command_invalid},
      {frame_of(1, ConnectionClose{}), Reply::command_invalid},
      {frame_of(0, ConnectionOpen{"/", "", false}), Reply::command_invalid},
      {frame_of(0, TxSelect{}), Reply::channel_error},
      {frame_of(2, TxSelect{}), Reply::channel_error},
      {frame_of(1, ChannelOpen{}), Reply::channel_error},
      {frame_of(2048, ChannelOpen{}), Reply::not_allowed},
  };
  const Queue queue = mq.queue("q", {.max_attempts = 1});
  queue.publish("held");
  WirePeer bystander = open();
  for (const auto& [bytes, code] : cases) {
    SCOPED_TRACE(testing::PrintToString(bytes));
    WirePeer peer = open();
    peer.call<BasicGetOk>(1, BasicGet{0, "q", false});
    EXPECT_EQ(peer.body(), "held");
    peer.write(bytes);
    EXPECT_EQ(peer.expect<ConnectionClose>().code, code);
    peer.send(0, ConnectionCloseOk{});
    EXPECT_EQ(peer.rest(), "");
    EXPECT_EQ(queue.stats().ready, 1U);
    ping(bystander);
  }
}

TEST_F(AmqpGuards, AnswersEveryGoodbye) {
  WirePeer peer = open();
  for (int count = 0; count < 3; ++count) {
    peer.call<ConnectionCloseOk>(0, ConnectionClose{});
  }
}

TEST_F(AmqpGuards, RefusesAnOversizedBodyWithoutKeepingIt) {
  listen({.limits = {.message_bytes = 150'000, .connection_bytes = 1000}});
  WirePeer peer = open();
  peer.write(publish_frames(1, "q", std::string(150'001, 'x')));
  const auto close = peer.expect<ChannelClose>();
  EXPECT_EQ(close.code, Reply::precondition_failed);
  EXPECT_EQ(close.cause, BasicPublish::id);
  peer.send(1, ChannelCloseOk{});
  peer.call<ChannelOpenOk>(1, ChannelOpen{});
}

TEST_F(AmqpGuards, TakesFramesAByteAtATimeAndFromChannelsInTurn) {
  auto consumer = mq.queue("q").consumer();
  WirePeer peer = open();
  peer.call<ChannelOpenOk>(2, ChannelOpen{});
  const std::string bytes =
      frame_of(1, BasicPublish{0, "", "q", false, false}) + header_frame(1, 4) +
      frame_of({FrameType::body, 1, "la"}) + publish_frames(2, "q", "early") +
      frame_of({FrameType::heartbeat, 0, ""}) + frame_of({FrameType::body, 1, ""}) +
      frame_of({FrameType::body, 1, "te"});
  for (const char& byte : bytes) {
    peer.write({&byte, 1});
  }
  const Delivery first = consumer.receive(test::patience);
  const Delivery second = consumer.receive(test::patience);
  EXPECT_EQ(first.text(), "early");
  EXPECT_EQ(second.text(), "late");
}

TEST_F(AmqpGuards, HangsUpOnTuningBeyondItsProposal) {
  for (const WirePeer::Terms& terms : std::vector<WirePeer::Terms>{
           {.channel_max = 0}, {.channel_max = 2048}, {.frame_max = 4096}, {.frame_max = 131073}}) {
    WirePeer peer(port());
    peer.greet(terms);
    peer.tune(terms);
    EXPECT_EQ(peer.rest(), "");
  }
}

TEST_F(AmqpGuards, HangsUpOnAPeerThatStallsInTheHandshake) {
  listen({.limits = {.handshake = 50ms}});
  WirePeer silent(port());
  WirePeer halting(port());
  halting.write("AMQ");
  EXPECT_EQ(silent.rest(), "");
  EXPECT_EQ(halting.rest(), "");
}

TEST_F(AmqpGuards, SendsHeartbeatsAndHangsUpOnASilentPeer) {
  WirePeer peer(port());
  peer.greet({});
  peer.tune({.heartbeat = 1});
  peer.expect<ConnectionOpenOk>();
  int beats = 0;
  for (; const auto frame = peer.next(); ++beats) {
    ASSERT_EQ(frame->type, FrameType::heartbeat);
  }
  EXPECT_GT(beats, 0);
}

TEST_F(AmqpGuards, BoundsConnectionsAndLetsNoSilentSocketKeepOthersOut) {
  listen({.limits = {.connections = 2, .handshake = 1h}});
  std::vector<WirePeer> silent;
  while (silent.size() < 8) {
    silent.emplace_back(port());
  }
  std::optional<WirePeer> first = open();
  const WirePeer second = open();
  EXPECT_EQ(silent.front().rest(), "");

  const auto is_admitted = [&] {
    WirePeer peer(port());
    peer.greet({});
    peer.tune({});
    const Frame answer = *peer.next();
    return answer.method() != ConnectionClose::id ||
           answer.as<ConnectionClose>().code != Reply::not_allowed;
  };
  EXPECT_FALSE(is_admitted());
  first.reset();
  EXPECT_TRUE(test::eventually(is_admitted));
}

TEST_F(AmqpGuards, BoundsUnfinishedMessagesAndTransactions) {
  listen({.limits = {.connection_bytes = 250'000}});
  const std::string part(100'000, 'x');
  WirePeer spread = open();
  for (std::uint16_t channel = 2; channel < 5; ++channel) {
    spread.call<ChannelOpenOk>(channel, ChannelOpen{});
    spread.write(frame_of(channel, BasicPublish{}) + header_frame(channel, 200'000) +
                 frame_of({FrameType::body, channel, part}));
  }
  EXPECT_EQ(spread.expect<ConnectionClose>().code, Reply::resource_error);

  WirePeer hoarder = open();
  hoarder.call<TxSelectOk>(1, TxSelect{});
  const std::string publish = publish_frames(1, "q", part);
  for (int commits = 0; commits < 3; ++commits) {
    hoarder.write(publish + publish);
    hoarder.call<TxCommitOk>(1, TxCommit{});
  }
  hoarder.write(publish + publish + publish);
  EXPECT_EQ(hoarder.expect<ConnectionClose>().code, Reply::resource_error);
}

TEST_F(AmqpGuards, SparesSmallUsersWhenAllTogetherHoldTooMuch) {
  listen({.limits = {.total_bytes = 1}});
  const Queue queue = mq.queue("q");
  WirePeer peer = open();
  peer.write(publish_frames(1, "q", std::string(500'000, 'x')));
  ping(peer);
  EXPECT_EQ(queue.stats().ready, 1U);
  peer.write(publish_frames(1, "q", std::string(2'000'000, 'x')));
  EXPECT_EQ(peer.expect<ConnectionClose>().code, Reply::resource_error);
}

TEST_F(AmqpGuards, ClosesTheConnectionThatMapsTooManyQueues) {
#ifdef THREAD_SANITIZED
  GTEST_SKIP() << "ThreadSanitizer's own mappings grow with the process's, and stay";
#endif
  std::ifstream maps("/proc/self/maps");
  const std::size_t mapped = std::count(std::istreambuf_iterator<char>(maps), {}, '\n');
  listen({.limits = {.mappings = mapped + 300}});
  WirePeer greedy = open();
  for (int count = 0;; ++count) {
    ASSERT_LT(count, 10'000);
    greedy.send(1, QueueDeclare{0, "", false, false, true, false, false, {}});
    if (const Frame answer = *greedy.next(); answer.method() != QueueDeclareOk::id) {
      EXPECT_EQ(answer.as<ConnectionClose>().code, Reply::resource_error);
      break;
    }
  }
  EXPECT_TRUE(test::eventually([&] {
    WirePeer modest(port());
    modest.greet({});
    modest.tune({});
    return modest.next()->method() == ConnectionOpenOk::id;
  }));
}

TEST_F(AmqpGuards, HoldsItsLogToARate) {
  std::size_t lines = 0;
  listen({.log = [&](LogLevel level, std::string_view) { lines += level != LogLevel::debug; }});
  WirePeer peer = open();
  for (int count = 0; count < 500; ++count) {
    peer.call<ChannelClose>(1, BasicAck{1, false});
    peer.send(1, ChannelCloseOk{});
    peer.call<ChannelOpenOk>(1, ChannelOpen{});
  }
  listener.reset();
  EXPECT_GT(lines, 0U);
  EXPECT_LT(lines, 250U);
}

TEST_F(AmqpGuards, LetsASlowLoginHoldUpNobody) {
  std::promise<void> verdict;
  listen({.refuse_login =
              [given = verdict.get_future().share()](const Login& login) {
                if (login.user == "guest") {
                  return std::optional<std::string>();
                }
                given.wait_for(2 * test::patience);
                return std::optional<std::string>("wrong password");
              },
          .is_slow_login = [](const Login& login) { return login.user != "guest"; }});
  std::vector<WirePeer> slow;
  while (slow.size() < 4) {
    slow.emplace_back(port()).greet({.user = "mallory"});
  }
  WirePeer quick = open();
  ping(quick);
  verdict.set_value();
  for (WirePeer& peer : slow) {
    EXPECT_EQ(peer.expect<ConnectionClose>().code, Reply::access_refused);
  }
}

TEST_F(AmqpGuards, ClosesTheChannelThatSitsOnADelivery) {
  listen({.limits = {.consumer_timeout = 50ms}});
  const Queue queue = mq.queue("q");
  queue.publish("slow");
  WirePeer peer = open();
  consume(peer, "q");
  peer.expect<BasicDeliver>();
  peer.body();
  EXPECT_EQ(peer.expect<ChannelClose>().code, Reply::precondition_failed);
  EXPECT_EQ(queue.stats().ready, 1U);
}

TEST_F(AmqpGuards, TakesAQueuesOwnConsumerTimeout) {
  WirePeer peer = open();
  for (const auto& [queue, ms] : {std::pair("patient", 3'600'000), std::pair("hasty", 50)}) {
    Buffer table;
    peer.call<QueueDeclareOk>(1, QueueDeclare{0, queue, false, false, false, false, false,
                                              put_table(table, {{"x-consumer-timeout", ms}})});
    mq.queue(queue).publish("");
    peer.call<BasicGetOk>(1, BasicGet{0, queue, false});
    peer.body();
  }
  EXPECT_NE(peer.expect<ChannelClose>().text.find(" 50 ms"), std::string_view::npos);
}

TEST_F(AmqpGuards, SaysWhyItStopsAndRequeues) {
  const Queue queue = mq.queue("q");
  queue.publish("held");
  WirePeer peer = open();
  peer.call<BasicGetOk>(1, BasicGet{0, "q", false});
  peer.body();
  listener.reset();
  EXPECT_EQ(peer.expect<ConnectionClose>().code, Reply::connection_forced);
  EXPECT_EQ(queue.get().attempt(), 1U);
}

}  // namespace
}  // namespace warren::amqp
