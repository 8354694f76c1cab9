// Scenarios in which nobody sleeps. A message that a reader never finds is a livelock.

#include "model/exchange.hpp"
#include "model/scenarios.hpp"
#include "shm/census.hpp"
#include "shm/repair.hpp"

namespace warren::model {

using shm::Claim;
using shm::Producer;
using shm::Reader;

namespace {

/// One producer and two consumers.
class CommitAgainstClaim : public Exchange {
 public:
  explicit CommitAgainstClaim(Stage& on) : Exchange(on, 5) {}

  void run(int thread) override {
    if (thread == 0) {
      Producer producer(queue_, any_tenure());
      for (unsigned number = 0; number < ledger_.size(); ++number) {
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
      Producer producer(queue_, Producer::Tenure::keep);
      for (unsigned number = thread; number < ledger_.size(); number += 2) {
        await_signal(number);
        publish(producer, number, choose(2) == 0 ? Size::line : any_size());
        stage_.signal().store(number + 1, shm::release);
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
      Producer producer(queue_, Producer::Tenure::borrow);
      for (unsigned number = thread; number < ledger_.size(); number += 2) {
        publish(producer, number, choose(2) == 0 ? Size::line : any_size());
      }
    } else if (thread == 2) {
      Reader reader(queue_, consumer);
      for (std::array<unsigned, 2> next{0, 1}; !ledger_.is_complete();) {
        const unsigned number = ledger_.ack(reader, claim_next(reader));
        expect(std::exchange(next[number % 2], number + 2) == number,
               "a message overtakes an older one");
      }
    } else if (choose(2) == 0) {
      shm::close_idle_lanes(queue_);
    }
  }
};

/// Blocks are vacated and reused under two consumers, one of which may lag, and under a sweep.
class PinAgainstReuse : public Exchange {
 public:
  explicit PinAgainstReuse(Stage& on) : Exchange(on, 7), producer_(queue_, any_tenure()) {
    // From an empty queue to a full one, where the producer must sweep to go on.
    for (const unsigned backlog = choose(7); next_ < backlog; ++next_) {
      if (!try_publish(producer_, next_, size())) {
        break;
      }
    }
  }

  void run(int thread) override {
    if (thread == 0) {
      for (; next_ < ledger_.size(); ++next_) {
        publish(producer_, next_, size());
      }
    } else if (thread < 3) {
      drain_in_order();
    } else if (choose(2) == 0) {
      shm::shrink(queue_, shm::BlockPool::Trim::all);
    }
  }

 private:
  static Size size() { return choose(4) == 0 ? any_size() : Size::block; }

  Producer producer_;
  unsigned next_ = 0;
};

/// A consumer settles messages in a block that it has left, while that block is wanted for reuse.
class SettleAgainstReuse : public Exchange {
 public:
  explicit SettleAgainstReuse(Stage& on)
      : Exchange(on, 5), producer_(queue_, any_tenure()), holder_(queue_, consumer) {
    for (unsigned number = 0; number < held_.size(); ++number) {
      publish(producer_, number, choose(2) == 0 ? Size::line : Size::extent);
      held_[number] = claim_next(holder_);
    }
    holder_.rest();
  }

  void run(int thread) override {
    if (thread == 0) {
      const bool requeues = choose(2) == 0;
      for (const Claim& claim : held_) {
        if (requeues) {
          read(holder_, claim);
          holder_.release_claim(claim);
        } else {
          ledger_.ack(holder_, claim);
        }
      }
    } else if (thread == 1) {
      // One thread does the rest, so that it can all happen between two steps of the holder.
      Reader reader(queue_, consumer);
      for (unsigned next = held_.size(); !ledger_.is_complete(); yield()) {
        next += next < ledger_.size() && try_publish(producer_, next, Size::block) ? 1 : 0;
        for (Claim claim{}; reader.try_claim(claim);) {
          ledger_.ack(reader, claim);
        }
        producer_.pool().sweep();
      }
    }
  }

 private:
  Producer producer_;
  Reader holder_;
  std::array<Claim, 2> held_{};
};

/// A consumer has no link to follow, since its block was closed, and the lane grows meanwhile.
class GrowthAgainstSearch : public Exchange {
 public:
  explicit GrowthAgainstSearch(Stage& on) : Exchange(on, 3), reader_(queue_, consumer) {
    Producer producer(queue_, Producer::Tenure::borrow);
    publish(producer, 1000, Size::line);
    reader_.ack_here(claim_next(reader_));
    shm::LaneWriter writer(queue_);
    writer.borrow();
    writer.close_if_drained(producer.pool());
    expect(!reader_.has_message(), "a message is left over");
  }

  void run(int thread) override {
    if (thread == 0) {
      Producer producer(queue_, any_tenure());
      for (unsigned number = 0; number < ledger_.size(); ++number) {
        publish(producer, number, Size::block);
      }
    } else if (thread == 1) {
      ledger_.drain_in_order(reader_);
    }
  }

 private:
  Reader reader_;
};

/// A producer drops the oldest messages while a consumer claims them. The newest always arrives.
class DropAgainstClaim : public Scenario {
 public:
  explicit DropAgainstClaim(Stage& stage) : queue_(stage.queue()) {
    configure(queue_, {.overflow = Overflow::drop_oldest, .max_messages = 1 + choose(2)});
  }

  void run(int thread) override {
    if (thread == 0) {
      Producer producer(queue_, any_tenure());
      for (unsigned number = 0; number < messages; ++number) {
        publish(producer, number, any_size());
      }
    } else if (thread == 1) {
      Reader reader(queue_, consumer);
      for (unsigned least = 0; least < messages;) {
        const Claim claim = claim_next(reader);
        const unsigned number = read(reader, claim);
        expect(std::exchange(least, number + 1) <= number, "a message overtakes an older one");
        reader.ack_here(claim);
      }
    }
  }
  void conclude() override {
    const QueueStats stats = shm::stats_of(queue_);
    expect(stats.acked + stats.dropped == messages, "the counters do not add up");
  }

 private:
  static constexpr unsigned messages = 5;

  shm::Segment& queue_;
};

/// Three consumers requeue some messages once, and each must come back, marked.
class RequeueAgainstPlan : public Exchange {
 public:
  explicit RequeueAgainstPlan(Stage& on) : Exchange(on, 3) {
    Producer producer(queue_, Producer::Tenure::borrow);
    for (unsigned number = 0; number < ledger_.size(); ++number) {
      publish(producer, number, any_size());
    }
  }

  void run(int thread) override {
    if (thread == 3) {
      return;
    }
    Reader reader(queue_, consumer);
    for (Claim claim{}; !ledger_.is_complete(); yield()) {
      if (!reader.try_claim(claim)) {
        continue;
      }
      unsigned& requeues = requeues_.at(read(reader, claim));
      expect(claim.state.failures() == requeues &&
                 claim.state.has(shm::State::redelivered) == (requeues != 0),
             "a redelivery is not marked");
      if (requeues == 2 || choose(3) == 0) {
        ledger_.ack(reader, claim);
        continue;
      }
      ++requeues;
      reader.retry(claim, shm::Duration::zero(), {});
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
      : Exchange(on, 3), producer_(queue_, any_tenure()), holder_(queue_, consumer) {
    for (unsigned number = 0; number < held_.size(); ++number) {
      publish(producer_, number, any_size());
      held_[number] = claim_next(holder_);
    }
  }

  void run(int thread) override {
    if (thread == 0) {
      for (const Claim& claim : held_) {
        holder_.release_claim(claim);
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
    configure(queue_, {.max_messages = cap_});
  }

  void run(int thread) override {
    for (unsigned tries = 0; thread < 2 && tries < cap_; ++tries) {
      if (try_publish(producers_[thread], thread, Size::line)) {
        expect(++published_ <= cap_, "the queue exceeds max_messages");
      }
    }
  }

 private:
  shm::Segment& queue_;
  std::array<Producer, 2> producers_{Producer(queue_, Producer::Tenure::keep),
                                     Producer(queue_, Producer::Tenure::keep)};
  unsigned cap_ = 1 + choose(2);
  unsigned published_ = 0;
};

/// The two consumers of an auto-delete queue leave at once.
class LastConsumer : public Scenario {
 public:
  explicit LastConsumer(Stage& stage) : queue_(stage.queue()) {
    configure(queue_, {.auto_delete = true});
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

const Script commit_against_claim = script<CommitAgainstClaim>("commit_against_claim");
const Script order_across_lanes = script<OrderAcrossLanes>("order_across_lanes");
const Script lane_changes_hands = script<LaneChangesHands>("lane_changes_hands");
const Script pin_against_reuse = script<PinAgainstReuse>("pin_against_reuse");
const Script settle_against_reuse = script<SettleAgainstReuse>("settle_against_reuse");
const Script growth_against_search = script<GrowthAgainstSearch>("growth_against_search");
const Script drop_against_claim = script<DropAgainstClaim>("drop_against_claim");
const Script requeue_against_plan = script<RequeueAgainstPlan>("requeue_against_plan");
const Script requeue_keeps_its_place = script<RequeueKeepsItsPlace>("requeue_keeps_its_place");
const Script last_place = script<LastPlace>("last_place");
const Script last_consumer = script<LastConsumer>("last_consumer");

}  // namespace warren::model
