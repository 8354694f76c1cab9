// Scenarios in which consumers sleep in the client's own WaitSet. Nothing but a ring ends a sleep,
// so a lost wake-up is a deadlock.

#include "client/wait_set.hpp"
#include "model/scenarios.hpp"
#include "model/traffic.hpp"
#include "shm/census.hpp"
#include "shm/repair.hpp"

namespace warren::model {

using shm::Producer;

namespace {

/// A consumer that never spins.
class Sleeper {
 public:
  explicit Sleeper(const std::shared_ptr<detail::Session>& session) : set_(session) {}

  void add(shm::Segment& queue, shm::Reader::Options options = consumer) {
    set_.add(std::make_unique<detail::Source>(queue, options));
  }

  /// Acks one message. False if the queue is deleted instead.
  bool receive(Ledger& ledger) {
    detail::Delivery delivery;
    detail::Deadline deadline(shm::never);
    if (!set_.take(delivery)) {
      set_.wait(delivery, Wait::sleep, deadline, [] { return false; });
    }
    if (delivery) {
      ledger.ack(set_.source(set_.last()).reader(), *delivery);
    }
    return delivery.has_value();
  }

 private:
  detail::WaitSet set_;
};

class Waiting : public Scenario {
 public:
  Waiting(Stage& on, unsigned messages)
      : stage_(on),
        queue_(on.queue()),
        session_(std::make_shared<detail::Session>(on.board())),
        ledger_(messages) {
    warm_up(queue_);
  }

  void conclude() override { expect(ledger_.is_complete(), "a message is left over"); }

 protected:
  void receive(unsigned messages) {
    Sleeper sleeper(session_);
    sleeper.add(queue_);
    for (; messages > 0; --messages) {
      sleeper.receive(ledger_);
    }
  }

  Stage& stage_;
  shm::Segment& queue_;
  std::shared_ptr<detail::Session> session_;
  Ledger ledger_;
};

/// Two producers publish a message each, and two consumers want one each.
class CommitAgainstSleep : public Waiting {
 public:
  explicit CommitAgainstSleep(Stage& on) : Waiting(on, 1 + choose(2)) {}

  void run(int thread) override {
    if (const unsigned number = thread / 2; number >= ledger_.size()) {
      return;
    } else if (thread % 2 == 0) {
      Producer producer(queue_, any_tenure());
      publish(producer, number, Size::line);
    } else {
      receive(1);
    }
  }
};

/// The producer is in a long stream: it skips its fence, or is about to start skipping it.
class UnfencedCommitAgainstSleep : public Waiting {
 public:
  explicit UnfencedCommitAgainstSleep(Stage& on) : Waiting(on, 1 + choose(2)) {
    // A streak is counted in notifications, so it needs no messages.
    unsigned streak = 0;
    for (start_stream(); !shm::has_unfenced_lanes(queue_); ++streak) {
      producer_->notify();
    }
    if (choose(2) == 0) {
      for (start_stream(); streak > 1; --streak) {
        producer_->notify();
      }
    }
  }

  void run(int thread) override {
    if (thread == 0) {
      for (unsigned number = 0; number < ledger_.size(); ++number) {
        publish(*producer_, number, Size::line);
      }
      if (choose(2) == 0) {
        producer_.reset();
      }
    } else if (thread == 1) {
      receive(ledger_.size());
    }
  }

 private:
  void start_stream() { producer_.emplace(queue_, Producer::Tenure::keep).hold_lane(); }

  std::optional<Producer> producer_;
};

/// A consumer of many queues looks only at those that have rung, even while it is awake.
class CommitAgainstStandingMarks : public Waiting {
 public:
  explicit CommitAgainstStandingMarks(Stage& on) : Waiting(on, 2), sleeper_(session_) {
    for (shm::Segment& each : stage_.queues()) {
      sleeper_.add(each);
    }
  }

  void run(int thread) override {
    if (thread < 2) {
      Producer producer(queue_, any_tenure());
      publish(producer, thread, Size::line);
    }
    while (thread == 2 && !ledger_.is_complete()) {
      sleeper_.receive(ledger_);
    }
  }

 private:
  Sleeper sleeper_;
};

/// Each message is for one of two consumers, which may still be joining. The last ack deletes the
/// queue, which must wake the other.
class CommitAgainstRoundRobin : public Waiting {
 public:
  explicit CommitAgainstRoundRobin(Stage& on) : Waiting(on, 3) {}

  void run(int thread) override {
    if (thread == 0) {
      Producer producer(queue_, any_tenure());
      for (unsigned number = 0; number < ledger_.size(); ++number) {
        publish(producer, number, Size::line);
      }
    } else if (thread < 3) {
      Sleeper sleeper(session_);
      sleeper.add(queue_, {.role = shm::Role::consumer, .window = 1 + choose(2)});
      while (sleeper.receive(ledger_)) {
        if (ledger_.is_complete()) {
          shm::close_queue(queue_);
        }
      }
    }
  }
};

/// One consumer gives back the message that another is going to sleep for.
class RequeueAgainstSleep : public Waiting {
 public:
  explicit RequeueAgainstSleep(Stage& on) : Waiting(on, 1), holder_(queue_, consumer) {
    Producer producer(queue_, Producer::Tenure::borrow);
    publish(producer, 0, any_size());
    held_ = claim_next(holder_);
  }

  void run(int thread) override {
    if (thread == 0) {
      holder_.release_claim(held_);
    } else if (thread == 1) {
      receive(1);
    }
  }

 private:
  shm::Reader holder_;
  shm::Claim held_{};
};

/// The daemon takes a message and a lane back from a dead process, while a consumer goes to sleep
/// and a producer publishes.
class ReapAgainstSleep : public Waiting {
 public:
  explicit ReapAgainstSleep(Stage& on) : Waiting(on, 1 + choose(2)) {
    queue_.slot(abandon_message()).owner.store(dead_seat, shm::relaxed);
    queue_.lane(0).owner.store(dead_seat, shm::relaxed);
  }

  void run(int thread) override {
    if (thread == 0) {
      shm::reap(queue_, dead_seat);
    } else if (thread == 1) {
      receive(ledger_.size());
    } else if (thread == 2 && ledger_.size() == 2) {
      Producer producer(queue_, any_tenure());
      publish(producer, 1, any_size());
    }
  }

 private:
  /// Returns the slot that holds it.
  std::uint32_t abandon_message() {
    Producer producer(queue_, Producer::Tenure::borrow);
    shm::Reader holder(queue_, consumer);
    publish(producer, 0, any_size());
    claim_next(holder);
    return holder.slot();
  }
};

/// The active consumer of a `single_active` queue leaves, or dies holding the first message. Two
/// that stand by then take one message each and leave.
class TakeOverAgainstSleep : public Waiting {
 public:
  explicit TakeOverAgainstSleep(Stage& on) : Waiting(on, 2), producer_(queue_, any_tenure()) {
    configure(queue_, {.single_active = true});
    active_.emplace(queue_, consumer).has_message();
    if (choose(2) == 0) {
      publish(producer_, next_++, Size::line);
      claim_next(*active_);
      shm::Slot& slot = queue_.slot(active_->slot());
      active_.reset();
      slot.owner.store(dead_seat, shm::relaxed);
      shm::admit(queue_, slot, shm::Role::consumer, shm::draw_seniority(queue_), false);
      shm::take_turn(queue_, slot);
    }
  }

  void run(int thread) override {
    if (thread < 2) {
      receive(1);
      expect(has_gone_, "a consumer that stands by gets a message");
      expect(ledger_.is_acked(0), "a message overtakes an older one");
    } else if (thread == 2) {
      preempt();
      has_gone_ = true;
      active_ ? active_->leave() : static_cast<void>(shm::reap(queue_, dead_seat));
    }
    while (thread == 3 && next_ < ledger_.size()) {
      publish(producer_, next_++, Size::line);
    }
  }

 private:
  Producer producer_;
  std::optional<shm::Reader> active_;
  unsigned next_ = 0;
  bool has_gone_ = false;
};

/// The queue is deleted while its consumer goes to sleep.
class DeleteAgainstSleep : public Waiting {
 public:
  explicit DeleteAgainstSleep(Stage& on) : Waiting(on, 0) {}

  void run(int thread) override {
    if (thread == 0) {
      shm::close_queue(queue_);
    } else if (thread == 1) {
      receive(1);
    }
  }
};

/// The journal and a consumer sleep on one queue, and one message must wake both.
class CommitAgainstObserver : public Waiting {
 public:
  explicit CommitAgainstObserver(Stage& on)
      : Waiting(on, 1),
        doorbell_(on.board(), session_->take_bell()),
        before_(shm::stats_of(queue_).published) {}

  void run(int thread) override {
    if (thread == 0) {
      Producer producer(queue_, any_tenure());
      publish(producer, 0, Size::line);
    } else if (thread == 1) {
      receive(1);
    } else if (thread == 2) {
      shm::announce_sleep(queue_, shm::journal_slot, shm::Sleep::observer, doorbell_.id(), 0);
      shm::full_fence();
      if (shm::stats_of(queue_).published == before_) {
        doorbell_.doze();
        doorbell_.sleep(shm::never);
      }
    }
  }

 private:
  shm::Doorbell doorbell_;
  std::uint64_t before_;
};

/// A bare doorbell: the owner wakes for a ring, and then sees what came before it.
class RingAgainstDoze : public Scenario {
 public:
  explicit RingAgainstDoze(Stage& stage)
      : stage_(stage), doorbell_(stage.board(), stage.board().open_bell(0)) {}

  void run(int thread) override {
    if (thread == 0) {
      stage_.signal().store(1, shm::relaxed);
      stage_.board().ring(doorbell_.id(), hint, false);
    }
    for (bool rung = thread != 1; !rung;) {
      doorbell_.doze();
      doorbell_.sleep(shm::never);
      doorbell_.rouse();
      doorbell_.take_rings([&](std::uint16_t taken) {
        expect(taken == hint && stage_.signal().load(shm::relaxed) == 1, "a ring comes too early");
        rung = true;
      });
    }
  }

 private:
  static constexpr std::uint16_t hint = 7;

  Stage& stage_;
  shm::Doorbell doorbell_;
};

}  // namespace

const Script commit_against_sleep = script<CommitAgainstSleep>("commit_against_sleep");
const Script unfenced_commit_against_sleep =
    script<UnfencedCommitAgainstSleep>("unfenced_commit_against_sleep");
const Script commit_against_standing_marks =
    script<CommitAgainstStandingMarks>("commit_against_standing_marks");
const Script commit_against_round_robin =
    script<CommitAgainstRoundRobin>("commit_against_round_robin");
const Script requeue_against_sleep = script<RequeueAgainstSleep>("requeue_against_sleep");
const Script reap_against_sleep = script<ReapAgainstSleep>("reap_against_sleep");
const Script take_over_against_sleep = script<TakeOverAgainstSleep>("take_over_against_sleep");
const Script delete_against_sleep = script<DeleteAgainstSleep>("delete_against_sleep");
const Script commit_against_observer = script<CommitAgainstObserver>("commit_against_observer");
const Script ring_against_doze = script<RingAgainstDoze>("ring_against_doze");

}  // namespace warren::model
