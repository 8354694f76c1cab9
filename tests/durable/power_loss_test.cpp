// The journal is held before each of its calls. There the power is lost, on a copy of the disk, and
// then clients publish, forward and ack, so that their work also falls inside the journal's sweeps.

#include <algorithm>
#include <set>

#include "durable/host.hpp"

namespace warren::test {
namespace {

/// Those of the journal's thread, and not those that the daemon makes before it serves.
bool is_journal_call(const DiskCall& call) {
  return call.kind != DiskCall::Kind::mkdir && call.name() != "lock";
}

/// For each queue that has messages, their bodies.
using Backlog = std::map<std::string, Texts>;

Backlog backlog_of(const Client& mq) {
  Backlog backlog;
  for (const QueueInfo& queue : mq.queues()) {
    if (queue.stats.ready != 0) {
      backlog[queue.name] = bodies_in(mq.existing_queue(queue.name));
    }
  }
  return backlog;
}

void require(bool holds, const std::string& otherwise) {
  if (!holds) {
    throw std::runtime_error(otherwise);
  }
}

/// Calls the client's callbacks until the journal is held at a call, or else until `done`.
std::optional<DiskCall> await_call(Host& host, const Client& mq,
                                   const std::function<bool()>& done) {
  std::optional<DiskCall> call;
  require(eventually([&] {
            call = host.disk().held();
            mq.poll(SIZE_MAX);
            return call || done();
          }),
          "the journal has stalled");
  return call;
}

/// What the broker has promised. Each body starts with its message's number.
struct Promises {
  void check(const Backlog& backlog) const {
    std::set<int> missing = owed;
    for (const auto& [queue, held] : backlog) {
      int last = -1;
      for (const std::string& body : held) {
        const int number = std::stoi(body);
        const std::string name = "message " + std::to_string(number) + " of " + queue;
        require(body == bodies.at(number), name + " is garbled");
        require(std::exchange(last, number) < number, name + " is out of order");
        require(!gone.contains(number), name + " is back after its ack was confirmed");
        missing.erase(number);
      }
    }
    require(missing.empty(), "lost confirmed messages " + ::testing::PrintToString(missing));
  }

  Texts bodies;
  /// Confirmed, and not finished with: each must be in some queue.
  std::set<int> owed;
  /// Finished with, and that confirmed.
  std::set<int> gone;
};

/// Starts from `image`, loses the power again some way into the recovery, and starts once more.
void recover_twice(const Image& image, const Promises& promises, std::minstd_rand& dice) {
  Host host(image);
  host.disk().hold(is_journal_call);
  Client mq = host.boot();
  const Backlog first = backlog_of(mq);
  promises.check(first);

  bool confirmed = false;
  mq.queue("later", durable).publish("later");
  mq.confirm_async(forever, [&](const std::optional<Error>& failure) { confirmed = !failure; });
  const std::size_t calls = 14 + (first.contains("bulk") ? first.at("bulk").size() : 0);
  for (auto left = dice() % calls; await_call(host, mq, [&] { return confirmed; }) && left-- > 0;) {
    host.disk().step();
  }
  host.daemon().kill();
  host.lose_power(dice() % 2 == 0 ? host.disk().synced() : host.disk().torn(dice));

  Backlog second = backlog_of(host.boot());
  require(second.erase("later") == 1 || !confirmed, "lost what was confirmed after the first loss");
  require(second == first, "the second loss changed the queues");
}

/// Messages go from `in` to `out` or `in.dead`. The journal visits queues in the order of their
/// declarations, so `bulk` makes it stop to write after it has seen `out` and before it sees `in`.
class Pipeline {
 public:
  static constexpr std::size_t frame_filler = 260 * kib;

  explicit Pipeline(unsigned seed) : dice_(seed) { host.disk().hold(is_journal_call); }

  void start() {
    mq_ = host.boot();
    for (const char* name : {"out", "bulk", "in"}) {
      const Queue queue = mq_->queue(name, durable);
      queues_.emplace(name, Handles{queue, queue.consumer()});
    }
  }

  void publish(const std::string& queue, std::size_t size) {
    const int number = static_cast<int>(promises_.bodies.size());
    promises_.bodies.push_back(std::to_string(number) + ":" + noise(size, number));
    queues_.at(queue).queue.publish(promises_.bodies.back());
  }

  void finish_one(const std::string& queue) {
    if (Delivery message = queues_.at(queue).consumer.try_receive()) {
      const int number = std::stoi(std::string(message.text()));
      promises_.owed.erase(number);
      finished_.insert(number);
      message.ack();
    }
  }

  void confirm() {
    ++unconfirmed_;
    mq_->confirm_async(forever, [this, published = static_cast<int>(promises_.bodies.size()),
                                 finished = finished_](const std::optional<Error>& failure) {
      EXPECT_FALSE(failure);
      --unconfirmed_;
      promises_.gone = finished;
      for (int number = 0; number < published; ++number) {
        if (!finished_.contains(number)) {
          promises_.owed.insert(number);
        }
      }
    });
  }

  /// A little of everything.
  void work() {
    if (Delivery message = queues_.at("in").consumer.try_receive()) {
      forwarded += promises_.owed.count(std::stoi(std::string(message.text())));
      if (dice_() % 5 == 0) {
        message.reject("no");
      } else {
        queues_.at("out").queue.publish(message.bytes());
        message.ack();
      }
    }
    if (dice_() % 3 == 0) {
      finish_one("out");
    }
    if (dice_() % 4 == 0) {
      finish_one("bulk");
      publish("bulk", frame_filler);
    }
    publish("in", dice_() % 200);
    publish("in", dice_() % 2000);
    if (dice_() % 2 == 0) {
      confirm();
    }
  }

  /// Lets the journal go on until every confirm has come.
  void settle() {
    confirm();
    while (await_call(host, *mq_, [this] { return unconfirmed_ == 0; }) && unconfirmed_ != 0) {
      host.disk().step();
    }
  }

  /// Waits for the journal's next call, and loses the power before it, in two ways.
  DiskCall lose_power_at_next_call() {
    const DiskCall call = *await_call(host, *mq_, [] { return false; });
    try {
      recover_twice(host.disk().synced(), promises_, dice_);
      recover_twice(host.disk().torn(dice_), promises_, dice_);
    } catch (const std::exception& error) {
      throw std::runtime_error(std::string(error.what()) + ", at a call of kind " +
                               std::to_string(static_cast<int>(call.kind)) + " on " +
                               std::string(call.name()));
    }
    ++calls[call.kind];
    return call;
  }

  void lose_power_while_working(int points) {
    while (points-- > 0) {
      lose_power_at_next_call();
      work();
      host.disk().step();
    }
  }

  Host host;
  std::map<DiskCall::Kind, int> calls;
  /// How many confirmed messages have left `in`.
  std::size_t forwarded = 0;

 private:
  struct Handles {
    Queue queue;
    Consumer consumer;
  };

  std::minstd_rand dice_;
  std::optional<Client> mq_;
  std::map<std::string, Handles> queues_;
  Promises promises_;
  std::set<int> finished_;
  int unconfirmed_ = 0;
};

/// `--gtest_random_seed` chooses other work and other tears.
unsigned power_seed() { return GTEST_FLAG_GET(random_seed) + 1; }

TEST(PowerLoss, AtEachCallFromTheFirstDeclarationOnLosesNothingConfirmed) {
  Pipeline pipeline(power_seed());
  pipeline.start();
  pipeline.lose_power_while_working(80);
  EXPECT_GE(pipeline.calls[DiskCall::Kind::write], 20);
  EXPECT_GE(pipeline.calls[DiskCall::Kind::sync], 15);
  EXPECT_GE(pipeline.calls[DiskCall::Kind::sync_directory], 3);
  EXPECT_GE(pipeline.calls[DiskCall::Kind::rename], 1);
  EXPECT_GE(pipeline.forwarded, 40U);
}

TEST(PowerLoss, AtEachCallOfACompactionLosesNothingConfirmed) {
  Pipeline pipeline(power_seed());
  pipeline.start();
  pipeline.settle();
  // Enough is acked to call for a compaction, and enough is left for that to take several steps.
  pipeline.publish("bulk", 4 * mib);
  for (int count = 0; count < 10; ++count) {
    pipeline.publish("bulk", Pipeline::frame_filler);
    pipeline.publish("in", 100);
    pipeline.publish("in", 100);
  }
  pipeline.settle();
  pipeline.finish_one("bulk");
  while (pipeline.lose_power_at_next_call().name() != "spare") {
    pipeline.host.disk().step();
  }
  pipeline.calls.clear();
  while (pipeline.calls[DiskCall::Kind::rename] == 0) {
    pipeline.lose_power_while_working(1);
  }
  EXPECT_GE(pipeline.calls[DiskCall::Kind::write], 10);
  EXPECT_GE(pipeline.calls[DiskCall::Kind::sync], 3) << "no sweep came between two steps";
  pipeline.lose_power_while_working(8);
  EXPECT_GE(pipeline.forwarded, 15U);
}

TEST(PowerLoss, IsNoticedByTheseTestsIfTheDiskIgnoresASync) {
  using Kind = DiskCall::Kind;
  for (const auto& [kind, name] :
       {std::pair(Kind::sync, "journal"), std::pair(Kind::sync_directory, "warren"),
        std::pair(Kind::sync_directory, "disk")}) {
    Pipeline pipeline(power_seed());
    pipeline.host.disk().ignore(Disk::calls(kind, name));
    pipeline.start();
    pipeline.settle();
    pipeline.publish("in", 10);
    pipeline.settle();
    try {
      pipeline.lose_power_at_next_call();
      ADD_FAILURE() << "nothing was lost without the syncs of " << name;
    } catch (const std::runtime_error& error) {
      EXPECT_TRUE(std::string_view(error.what()).starts_with("lost confirmed")) << error.what();
    }
  }
}

}  // namespace
}  // namespace warren::test
