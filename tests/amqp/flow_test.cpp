// Whatever has to wait holds up nothing else.

#include "amqp/listener_test.hpp"

namespace warren::amqp {
namespace {

using AmqpFlow = ListenerTest;

QueueDeclare declaration_of(std::string_view queue, bool no_wait = false) {
  return {0, queue, false, false, false, false, no_wait, {}};
}

TEST_F(AmqpFlow, TakesAcksAndOtherChannelsWhileAPublishIsBlocked) {
  const Queue jobs = mq.queue("jobs");
  const Queue full = mq.queue("full", {.max_messages = 1});
  jobs.publish("job");
  WirePeer peer = open();
  peer.call<BasicGetOk>(1, BasicGet{0, "jobs", false});
  peer.body();
  peer.write(publish_frames(1, "full", "0") + publish_frames(1, "full", "1") +
             publish_frames(1, "full", "2") + frame_of(1, BasicAck{1, false}));
  peer.expect<ConnectionBlocked>();
  peer.call<ChannelOpenOk>(2, ChannelOpen{});
  EXPECT_EQ(jobs.stats().acked, 1U);

  auto consumer = full.consumer({.ack = Ack::on_receive});
  for (const std::string_view expected : {"0", "1", "2"}) {
    const Delivery message = consumer.receive(test::patience);
    EXPECT_EQ(message.text(), expected);
  }
  peer.expect<ConnectionUnblocked>();
}

TEST_F(AmqpFlow, KeepsAnAckBehindAPublishUntilThatHasToWaitForRoom) {
  const Queue jobs = mq.queue("jobs");
  const Queue full = mq.queue("full", {.max_messages = 1});
  jobs.publish("job");
  full.publish("earlier");
  WirePeer worker = open();
  worker.call<ChannelOpenOk>(2, ChannelOpen{});
  worker.call<BasicGetOk>(1, BasicGet{0, "jobs", false});
  worker.body();
  daemon.suspend();
  worker.write(frame_of(1, declaration_of("new", true)) + publish_frames(1, "full", "1") +
               frame_of(1, BasicAck{1, false}) + publish_frames(1, "full", "2"));
  ping(worker, 2);
  EXPECT_EQ(jobs.stats().acked, 0U);
  daemon.resume();
  worker.expect<ConnectionBlocked>();
  EXPECT_EQ(jobs.stats().acked, 1U);

  auto consumer = full.consumer({.ack = Ack::on_receive});
  for (const std::string_view expected : {"earlier", "1", "2"}) {
    const Delivery message = consumer.receive(test::patience);
    EXPECT_EQ(message.text(), expected);
  }
}

TEST_F(AmqpFlow, KeepsAnAckInItsTransactionBehindABlockedCommit) {
  const Queue jobs = mq.queue("jobs");
  const Queue full = mq.queue("full", {.max_messages = 1});
  jobs.publish("job");
  full.publish("first");
  WirePeer peer = open();
  peer.call<BasicGetOk>(1, BasicGet{0, "jobs", false});
  peer.body();
  peer.call<TxSelectOk>(1, TxSelect{});
  peer.write(publish_frames(1, "full", "second") + frame_of(1, TxCommit{}) +
             frame_of(1, BasicAck{1, false}));
  peer.expect<ConnectionBlocked>();
  full.get().ack();
  peer.expect<TxCommitOk>();
  peer.expect<ConnectionUnblocked>();
  peer.call<TxRollbackOk>(1, TxRollback{});
  EXPECT_EQ(jobs.stats().held, 1U);
  EXPECT_EQ(full.stats().ready, 1U);
}

TEST_F(AmqpFlow, StopsReadingABlockedPublisherAndLosesNothing) {
  listen({.limits = {.read_ahead_bytes = 1 << 20}});
  const Queue full = mq.queue("full", {.max_messages = 50});
  constexpr int count = 640;
  std::string bytes;
  for (int each = 0; each < count; ++each) {
    bytes += publish_frames(1, "full", std::to_string(each) + std::string(100'000, ' '));
  }
  WirePeer peer = open();
  std::string_view rest = bytes;
  rest.remove_prefix(peer.write_some(rest, 200));
  EXPECT_FALSE(rest.empty());

  auto consumer = full.consumer({.ack = Ack::on_receive});
  int received = 0;
  EXPECT_TRUE(test::eventually([&] {
    rest.remove_prefix(peer.write_some(rest, 0));
    while (const Delivery message = consumer.try_receive()) {
      EXPECT_TRUE(message.text().starts_with(std::to_string(received++) + ' '));
    }
    return received == count;
  }));
}

TEST_F(AmqpFlow, AnswersACloseOnlyOnceThePublishesBeforeItAreIn) {
  const Queue full = mq.queue("full", {.max_messages = 1});
  WirePeer peer = open();
  peer.write(publish_frames(1, "full", "0") + publish_frames(1, "full", "1") +
             frame_of(0, ConnectionClose{Reply::success, "", no_method}));
  peer.expect<ConnectionBlocked>();
  full.get().ack();
  peer.expect<ConnectionCloseOk>();
  EXPECT_EQ(full.stats().published, 2U);
}

TEST_F(AmqpFlow, RequeuesForAPeerThatLeavesWhileBlocked) {
  const Queue full = mq.queue("full", {.max_messages = 1});
  full.publish("held");
  {
    WirePeer peer = open();
    peer.call<BasicGetOk>(1, BasicGet{0, "full", false});
    peer.body();
    peer.write(publish_frames(1, "full", "0") + publish_frames(1, "full", "1"));
    peer.expect<ConnectionBlocked>();
  }
  EXPECT_TRUE(test::eventually([&] { return full.stats().held == 0; }));
}

TEST_F(AmqpFlow, KeepsTheResultThatTheAckOfAVanishedWorkerOvertook) {
  const Queue jobs = mq.queue("jobs");
  const Queue results = mq.queue("results", {.max_messages = 1});
  results.publish("earlier");
  {
    WirePeer worker = open();
    for (int count = 0; count < 2; ++count) {
      jobs.publish("job");
      worker.call<BasicGetOk>(1, BasicGet{0, "jobs", false});
      worker.body();
    }
    worker.write(publish_frames(1, "results", "done") + frame_of(1, BasicAck{1, false}));
    worker.expect<ConnectionBlocked>();
  }
  ASSERT_TRUE(test::eventually([&] { return jobs.stats().ready == 1; }));
  EXPECT_EQ(jobs.stats().acked, 1U);
  results.get().ack();
  EXPECT_TRUE(test::eventually([&] { return results.stats().ready == 1; }));
  EXPECT_TRUE(test::eventually([&] { return mq.status().clients == 1; }));
}

TEST_F(AmqpFlow, LetsGoOfAPeerThatLeavesItsAnswersUnread) {
  const Queue queue = mq.queue("q");
  constexpr std::uint64_t count = 12;
  std::string gets;
  for (std::uint64_t each = 0; each < count; ++each) {
    queue.publish(std::string(10 << 20, 'x'));
    gets += frame_of(1, BasicGet{0, "q", false});
  }
  {
    WirePeer peer = open();
    peer.write(gets);
    ASSERT_TRUE(test::eventually([&] { return queue.stats().held >= 4; }));
    EXPECT_GT(queue.stats().ready, 0U);
  }
  EXPECT_TRUE(test::eventually([&] { return queue.stats().ready == count; }));
}

TEST_F(AmqpFlow, CommitsALongTransactionInOrder) {
  auto consumer = mq.queue("q").consumer({.ack = Ack::on_receive});
  WirePeer peer = open();
  peer.call<TxSelectOk>(1, TxSelect{});
  constexpr int count = 10'000;
  std::string bytes;
  for (int each = 0; each < count; ++each) {
    bytes += publish_frames(1, "q", std::to_string(each));
  }
  peer.write(bytes);
  peer.call<TxCommitOk>(1, TxCommit{});
  for (int each = 0; each < count; ++each) {
    const Delivery message = consumer.try_receive();
    ASSERT_EQ(message.text(), std::to_string(each));
  }
}

TEST_F(AmqpFlow, FinishesWhatAPeerSentBeforeItHungUp) {
  const Queue queue = mq.queue("q");
  WirePeer peer = open();
  peer.write(frame_of(1, declaration_of("other", true)) + publish_frames(1, "q", "last words"));
  peer.end_output();
  EXPECT_TRUE(test::eventually([&] { return queue.stats().ready == 1; }));
}

TEST_F(AmqpFlow, PassesOverAConsumerThatDoesNotRead) {
  const Queue queue = mq.queue("q");
  WirePeer deaf = open();
  WirePeer reader = open();
  consume(deaf, "q");
  constexpr std::uint64_t count = 640;
  for (std::uint64_t each = 0; each < count; ++each) {
    queue.publish(std::string(100'000, 'x'));
  }
  consume(reader, "q");
  // The sockets' buffers take a few MiB, and the listener's own much less.
  for (std::uint64_t each = 0; each < count / 2; ++each) {
    reader.expect<BasicDeliver>();
    reader.body();
  }
}

TEST_F(AmqpFlow, BuffersOneLargeBodyAtATime) {
  const Queue queue = mq.queue("q");
  WirePeer peer = open();
  WirePeer other = open();
  constexpr std::size_t bytes = 15 << 20;
  for (int count = 0; count < 3; ++count) {
    queue.publish(std::string(bytes, 'x'));
  }
  consume(peer, "q");
  ping(other);
  ping(other);
  EXPECT_EQ(queue.stats().held, 1U);
  for (int count = 0; count < 3; ++count) {
    peer.expect<BasicDeliver>();
    EXPECT_EQ(peer.body().size(), bytes);
  }
}

TEST_F(AmqpFlow, GivesEachQueueOfAConnectionItsTurn) {
  const Queue busy = mq.queue("busy");
  const Queue quiet = mq.queue("quiet");
  WirePeer peer = open();
  consume(peer, "busy");
  consume(peer, "quiet");
  constexpr int count = 640;
  for (int each = 0; each < count; ++each) {
    busy.publish(std::string(100'000, 'x'));
  }
  quiet.publish("me too");
  int before = 0;
  for (; peer.expect<BasicDeliver>().key != "quiet"; ++before) {
    peer.body();
  }
  EXPECT_LT(before, count / 2);
}

TEST_F(AmqpFlow, ConfirmsPersistentMessagesOnlyOnceTheyAreOnDisk) {
  mq.queue("q", {.durable = true});
  WirePeer peer = open();
  peer.call<ConfirmSelectOk>(1, ConfirmSelect{});
  const std::string persistent = publish_frames(1, "q", "", {.delivery_mode = 2});
  const std::string transient = publish_frames(1, "q", "");
  daemon.suspend();
  peer.write(transient);
  EXPECT_EQ(peer.expect<BasicAck>().tag, 1U);
  peer.write(persistent + transient);
  ping(peer);
  peer.write(persistent);
  ping(peer);
  daemon.resume();
  while (peer.expect<BasicAck>().tag != 4) {
  }
}

TEST_F(AmqpFlow, GoesOnWhileADeclarationWaitsForTheDaemon) {
  mq.queue("q");
  WirePeer waiting = open();
  WirePeer other = open();
  consume(other, "q");
  waiting.call<ChannelOpenOk>(2, ChannelOpen{});
  daemon.suspend();
  waiting.write(frame_of(1, declaration_of("new")) + publish_frames(1, "new", "later") +
                publish_frames(2, "q", "now"));
  other.expect<BasicDeliver>();
  EXPECT_EQ(other.body(), "now");
  daemon.resume();
  waiting.expect<QueueDeclareOk>();
  waiting.call<BasicGetOk>(1, BasicGet{0, "new", true});
}

TEST_F(AmqpFlow, CancelsAFullConsumerOfADeletedQueueWhenItSettles) {
  const Queue queue = mq.queue("q");
  queue.publish("held");
  queue.publish("waiting");
  WirePeer peer = open();
  peer.call<BasicQosOk>(1, BasicQos{0, 1, false});
  consume(peer, "q");
  peer.expect<BasicDeliver>();
  peer.body();
  queue.remove();
  peer.send(1, BasicNack{1, false, true});
  peer.expect<BasicCancel>();
  ping(peer);
}

TEST_F(AmqpFlow, WaitsOnlyBrieflyForItsDeadLettersToMove) {
  const Queue queue = mq.queue("q", {.dead_letter = "dead"});
  mq.queue("dead");
  WirePeer peer = open();
  queue.publish("bad");
  peer.call<BasicGetEmpty>(1, BasicGet{0, "dead", true});
  const std::uint64_t tag = peer.call<BasicGetOk>(1, BasicGet{0, "q", false}).tag;
  peer.body();
  // The wait is bounded, so a stopped daemon costs an empty answer and no more.
  daemon.suspend();
  peer.send(1, BasicReject{tag, false});
  peer.call<BasicGetEmpty>(1, BasicGet{0, "dead", true});
  daemon.resume();
  EXPECT_TRUE(test::eventually([&] { return mq.queue("dead").stats().ready == 1; }));
}

}  // namespace
}  // namespace warren::amqp
