// Scenarios in which the daemon watches a queue: for the journal, for expiry and for dead letters.

#include <cerrno>

#include "model/scenarios.hpp"
#include "model/traffic.hpp"
#include "shm/confirm.hpp"
#include "shm/doorbell.hpp"
#include "shm/expiry.hpp"
#include "shm/survey.hpp"

namespace warren::model {

namespace {

/// The journal walks a lane whose blocks are being reused. It misses only what is acked.
class WalkAgainstReuse : public Scenario {
 public:
  explicit WalkAgainstReuse(Stage& stage) : queue_(stage.queue()) {}

  void run(int thread) override {
    if (thread == 0) {
      shm::Producer producer(queue_, shm::Producer::Tenure::keep);
      for (unsigned number = 0; number < ledger_.size(); ++number) {
        publish(producer, number, choose(4) == 0 ? Size::wide : Size::block);
      }
    } else if (thread == 1) {
      shm::Reader reader(queue_, consumer);
      ledger_.drain_in_order(reader);
    } else if (thread == 2) {
      follow();
    }
  }

 private:
  void follow() {
    shm::LaneWalk walk(0);
    unsigned next = 0;
    for (bool is_last = false; !is_last; yield()) {
      is_last = ledger_.is_complete();
      walk.advance(queue_, queue_.slot(shm::journal_slot), [&](const shm::LaneWalk::Step& step) {
        expect(step.number >= next && number_in(step.message.inline_body()) == step.number,
               "the walk has lost its place");
        for (; next < step.number; ++next) {
          expect(ledger_.is_acked(next), "the walk passes over a message");
        }
        ++next;
        return true;
      });
    }
  }

  shm::Segment& queue_;
  Ledger ledger_{6};
};

/// A confirm succeeds only after a sweep has seen what came before it and has reached the disk.
class ConfirmAgainstSweep : public Scenario {
 public:
  explicit ConfirmAgainstSweep(Stage& stage)
      : board_(stage.daemons_board()),
        published_(stage.signal()),
        doorbell_(board_, board_.open_bell(0)) {
    shm::expect_sweeps(board_);
  }

  void run(int thread) override {
    if (thread == 0) {
      published_.store(1, shm::relaxed);
      const shm::Ticket ticket = shm::request_sweep(board_);
      for (; !shm::has_ended(board_, ticket); yield()) {
        shm::await_sweep(board_, ticket, shm::never);
      }
      expect(shm::failure_of(board_, ticket) != 0 || is_on_disk_, "a confirm comes too early");
    } else if (thread == 1) {
      keep_journal();
    }
  }

 private:
  void keep_journal() {
    for (bool requested = false; !requested;) {
      doorbell_.take_rings([&](std::uint16_t) { requested = true; });
      const shm::Ticket ticket = shm::start_sweep(board_);
      const bool seen = published_.load(shm::relaxed) != 0;
      const int error = choose(4) == 0 ? EIO : 0;
      preempt();
      is_on_disk_ |= seen && error == 0;
      shm::end_sweep(board_, ticket, error);
      // A busy journal polls.
      if (!requested && choose(2) == 0) {
        doorbell_.doze();
        doorbell_.sleep(shm::never);
        doorbell_.rouse();
      }
    }
  }

  shm::Board& board_;
  shm::Atomic<std::uint64_t>& published_;
  shm::Doorbell doorbell_;
  bool is_on_disk_ = false;
};

/// The daemon stops polling a queue: its last look finds the message, or the producer nudges it.
class ExpiryAgainstUnwatch : public Scenario {
 public:
  explicit ExpiryAgainstUnwatch(Stage& stage) : queue_(stage.queue()) {
    warm_up(queue_);
    configure(queue_, {.ttl = std::chrono::milliseconds(1)});
    shm::watch_expiry(queue_);
  }

  void run(int thread) override {
    if (thread == 0) {
      shm::Producer producer(queue_, any_tenure());
      publish(producer, 0, Size::line);
    } else if (thread == 1) {
      shm::unwatch_expiry(queue_);
      // `expire` starts with a fence of its own, on which this protocol does not rely.
      shm::Reader reader(queue_, {});
      found_ =
          choose(2) == 0 ? reader.has_message() : reader.expire(shm::Clock::now(), 1) != shm::never;
    }
  }
  void conclude() override {
    expect(found_ || queue_.header().expiry_watch.load(shm::relaxed) % 2 != 0,
           "nobody will end an expired message");
  }

 private:
  shm::Segment& queue_;
  bool found_ = false;
};

/// Three messages, each of which ends once.
class DeadLetters : public Scenario {
 public:
  explicit DeadLetters(Stage& stage) : queue_(stage.queue()) {}

  void conclude() override {
    const QueueStats stats = shm::stats_of(queue_);
    expect(stats.dead == 0 && stats.requeued == 0 && stats.held == 0 &&
               stats.ready + stats.dead_lettered + stats.acked == messages,
           "the counters do not add up");
  }

 protected:
  static constexpr unsigned messages = 3;

  void end(unsigned number) {
    expect(!std::exchange(ended_.at(number), true), "a message ends twice");
  }
  void move_until_all_have_ended() {
    for (; std::ranges::count(ended_, false) != 0; yield()) {
      for (const shm::ChunkView& block : shm::blocks_with_dead(queue_)) {
        shm::DeadRecords dead(queue_, queue_.slot(shm::daemon_slot), block);
        for (const shm::Claim& letter : dead.records()) {
          end(number_in(shm::Sighting(queue_, block, *letter.record, letter.state).inline_body()));
        }
        dead.finish_first(dead.records().size());
      }
    }
  }

  shm::Segment& queue_;

 private:
  std::array<bool, messages> ended_{};
};

/// Two consumers reject every message, and the daemon moves them.
class BurialAgainstMove : public DeadLetters {
 public:
  explicit BurialAgainstMove(Stage& stage) : DeadLetters(stage) {
    shm::Producer producer(queue_, shm::Producer::Tenure::borrow);
    for (unsigned number = 0; number < messages; ++number) {
      publish(producer, number, choose(2) == 0 ? Size::line : Size::wide);
    }
  }

  void run(int thread) override {
    if (thread < 2) {
      shm::Reader reader(queue_, consumer);
      for (shm::Claim claim{}; reader.try_claim(claim);) {
        reader.reject(claim, shm::Cause::rejected, {});
      }
    } else if (thread == 2) {
      move_until_all_have_ended();
    }
  }
};

/// Two producers are turned away from a full queue, whose dead letters take none of its places.
class OverflowAgainstMove : public DeadLetters {
 public:
  explicit OverflowAgainstMove(Stage& stage) : DeadLetters(stage) {
    configure(queue_, {.overflow = Overflow::dead_letter, .max_messages = 1});
    expect(offer(producers_[0], 2), "an empty queue is full");
    end(2);
  }

  void run(int thread) override {
    if (thread < 2) {
      expect(!offer(producers_[thread], thread), "the queue exceeds max_messages");
    } else if (thread == 2) {
      move_until_all_have_ended();
    }
  }

 private:
  std::array<shm::Producer, 2> producers_{shm::Producer(queue_, any_tenure()),
                                          shm::Producer(queue_, any_tenure())};
};

}  // namespace

const Script walk_against_reuse = script<WalkAgainstReuse>("walk_against_reuse");
const Script confirm_against_sweep = script<ConfirmAgainstSweep>("confirm_against_sweep");
const Script expiry_against_unwatch = script<ExpiryAgainstUnwatch>("expiry_against_unwatch");
const Script burial_against_move = script<BurialAgainstMove>("burial_against_move");
const Script overflow_against_move = script<OverflowAgainstMove>("overflow_against_move");

}  // namespace warren::model
