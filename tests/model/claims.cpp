// Scenarios in which nobody sleeps. A message that a reader never finds is a livelock.

#include "model/scenarios.hpp"
#include "model/traffic.hpp"
#include "shm/census.hpp"
#include "shm/repair.hpp"

namespace warren::model {

using shm::Claim;
using shm::Producer;
using shm::Reader;

namespace {

/// Threads that exchange numbered messages.
class Exchange : public Scenario {
 public:
  Exchange(Stage& on, unsigned messages) : stage(on), queue(on.queue()), ledger(messages) {
    warm_up(queue);
  }

  void conclude() override {
    const QueueStats stats = shm::stats_of(queue);
    expect(stats.ready == 0 && stats.held == 0 && stats.acked == stats.published,
           "the counters do not add up");
    expect(!Reader(queue, consumer).has_message(), "a message is left over");
  }

 protected:
  void drain_in_order() {
    Reader reader(queue, consumer);
    ledger.drain_in_order(reader);
  }
  void await_signal(std::uint64_t value) {
    while (stage.signal().load(shm::acquire) != value) {
      yield();
    }
  }

  Stage& stage;
  shm::Segment& queue;
  Ledger ledger;
};

/// One producer and two consumers.
class CommitAgainstClaim : public Exchange {
 public:
  explicit CommitAgainstClaim(Stage& on) : Exchange(on, 5) {}

  void run(int thread) override {
    if (thread == 0) {
      Producer producer(queue, any_tenure());
      for (unsigned number = 0; number < ledger.size(); ++number) {
        publish(producer, number, any_size());
      }
    } else if (thread < 3) {
      drain_in_order();
    }
  }
};

/// Two producers take turns, so each publish happens before the next.
class OrderAcrossLanes : public Exchange {
 public:
  explicit OrderAcrossLanes(Stage& on) : Exchange(on, 5), consumers_(1 + choose(2)) {}

  void run(int thread) override {
    if (thread < 2) {
      Producer producer(queue, Producer::Tenure::keep);
      for (unsigned number = thread; number < ledger.size(); number += 2) {
        await_signal(number);
        publish(producer, number, choose(2) == 0 ? Size::line : any_size());
        stage.signal().store(number + 1, shm::release);
      }
    } else if (thread - 2U < consumers_) {
      drain_in_order();
    }
  }

 private:
  unsigned consumers_;
};

/// Two producers borrow lanes with nothing else to order them, while the daemon closes idle ones.
class LaneChangesHands : public Exchange {
 public:
  explicit LaneChangesHands(Stage& on) : Exchange(on, 6) {}

  void run(int thread) override {
    if (thread < 2) {
      Producer producer(queue, Producer::Tenure::borrow);
      for (unsigned number = thread; number < ledger.size(); number += 2) {
        publish(producer, number, choose(2) == 0 ? Size::line : any_size());
      }
    } else if (thread == 2) {
      Reader reader(queue, consumer);
      for (std::array<unsigned, 2> next{0, 1}; !ledger.is_complete();) {
        const unsigned number = ledger.ack(reader, claim_next(reader));
        expect(std::exchange(next[number % 2], number + 2) == number,
               "a message overtakes an older one");
      }
    } else if (choose(2) == 0) {
      shm::close_idle_lanes(queue);
    }
  }
};

/// Blocks are vacated and reused under two consumers, one of which may lag, and under a sweep.
class PinAgainstReuse : public Exchange {
 public:
  explicit PinAgainstReuse(Stage& on) : Exchange(on, 7), producer_(queue, any_tenure()) {
    // From an empty queue to a full one, where the producer must sweep to go on.
    for (const unsigned backlog = choose(7); next_ < backlog; ++next_) {
      if (!try_publish(producer_, next_, size())) {
        break;
      }
    }
  }

  void run(int thread) override {
    if (thread == 0) {
      for (; next_ < ledger.size(); ++next_) {
        publish(producer_, next_, size());
      }
    } else if (thread < 3) {
      drain_in_order();
    } else if (choose(2) == 0) {
      shm::shrink(queue, shm::BlockPool::Trim::all);
    }
  }

 private:
  static Size size() { return choose(4) == 0 ? any_size() : Size::block; }

  Producer producer_;
  unsigned next_ = 0;
};

/// Three consumers requeue some messages once, and each must come back, marked.
class RequeueAgainstPlan : public Exchange {
 public:
  explicit RequeueAgainstPlan(Stage& on) : Exchange(on, 3) {
    Producer producer(queue, Producer::Tenure::borrow);
    for (unsigned number = 0; number < ledger.size(); ++number) {
      publish(producer, number, any_size());
    }
  }

  void run(int thread) override {
    if (thread == 3) {
      return;
    }
    Reader reader(queue, consumer);
    for (Claim claim{}; !ledger.is_complete(); yield()) {
      if (!reader.try_claim(claim)) {
        continue;
      }
      unsigned& requeues = requeues_.at(read(reader, claim));
      expect(claim.state.failures() == requeues &&
                 claim.state.has(shm::State::redelivered) == (requeues != 0),
             "a redelivery is not marked");
      if (requeues == 2 || choose(3) == 0) {
        ledger.ack(reader, claim);
        continue;
      }
      ++requeues;
      reader.give_back(claim, {}, true);
      // With one consumer left, nobody else makes up for what it misses.
      if (thread != 0 && choose(2) == 0) {
        return;
      }
    }
  }

 private:
  std::array<unsigned, 3> requeues_{};
};

/// A message that is requeued before another is published is claimed first.
class RequeueKeepsItsPlace : public Exchange {
 public:
  explicit RequeueKeepsItsPlace(Stage& on)
      : Exchange(on, 3), producer_(queue, any_tenure()), holder_(queue, consumer) {
    for (unsigned number = 0; number < held_.size(); ++number) {
      publish(producer_, number, any_size());
      held_[number] = claim_next(holder_);
    }
  }

  void run(int thread) override {
    if (thread == 0) {
      for (const Claim& claim : held_) {
        holder_.give_back(claim, {}, false);
      }
      publish(producer_, held_.size(), Size::line);
    } else if (thread == 1) {
      drain_in_order();
    }
  }

 private:
  Producer producer_;
  Reader holder_;
  std::array<Claim, 2> held_{};
};

/// Producers want the last place under `max_messages`.
class LastPlace : public Scenario {
 public:
  explicit LastPlace(Stage& stage) : queue_(stage.queue()) {
    for (Producer& producer : producers_) {
      producer.prepare();
    }
    queue_.header().max_messages.store(1, shm::relaxed);
  }

  void run(int thread) override {
    if (thread < 2 && try_publish(producers_[thread], thread, Size::line)) {
      expect(++published_ == 1, "the queue exceeds max_messages");
    }
  }

 private:
  shm::Segment& queue_;
  std::array<Producer, 2> producers_{Producer(queue_, Producer::Tenure::keep),
                                     Producer(queue_, Producer::Tenure::keep)};
  unsigned published_ = 0;
};

/// The two consumers of an auto-delete queue leave at once.
class LastConsumer : public Scenario {
 public:
  explicit LastConsumer(Stage& stage) : queue_(stage.queue()) {
    queue_.header().auto_delete.store(1, shm::relaxed);
  }

  void run(int thread) override {
    if (thread < 2) {
      readers_[thread].leave();
    }
  }
  void conclude() override { expect(queue_.deleted(), "the queue outlives its consumers"); }

 private:
  shm::Segment& queue_;
  std::array<Reader, 2> readers_{Reader(queue_, consumer), Reader(queue_, consumer)};
};

}  // namespace

const Script commit_against_claim = script<CommitAgainstClaim>;
const Script order_across_lanes = script<OrderAcrossLanes>;
const Script lane_changes_hands = script<LaneChangesHands>;
const Script pin_against_reuse = script<PinAgainstReuse>;
const Script requeue_against_plan = script<RequeueAgainstPlan>;
const Script requeue_keeps_its_place = script<RequeueKeepsItsPlace>;
const Script last_place = script<LastPlace>;
const Script last_consumer = script<LastConsumer>;

}  // namespace warren::model
