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
    queue_.header().ttl.store(1'000'000, shm::relaxed);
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

/// Two consumers reject every message, and the daemon moves each once.
class BurialAgainstMove : public Scenario {
 public:
  explicit BurialAgainstMove(Stage& stage) : queue_(stage.queue()) {
    shm::Producer producer(queue_, shm::Producer::Tenure::borrow);
    for (unsigned number = 0; number < moved_.size(); ++number) {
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
      for (; std::ranges::count(moved_, false) != 0; yield()) {
        move();
      }
    }
  }

 private:
  void move() {
    for (const shm::ChunkView& block : shm::blocks_with_dead(queue_)) {
      shm::DeadRecords dead(queue_, queue_.slot(shm::daemon_slot), block);
      for (const shm::Claim& letter : dead.records()) {
        const shm::Sighting message(queue_, block, *letter.record, letter.state);
        expect(!std::exchange(moved_.at(number_in(message.inline_body())), true),
               "a dead letter is moved again");
      }
      dead.finish_first(dead.records().size());
    }
  }

  shm::Segment& queue_;
  std::array<bool, 3> moved_{};
};

}  // namespace

const Script walk_against_reuse = script<WalkAgainstReuse>("walk_against_reuse");
const Script confirm_against_sweep = script<ConfirmAgainstSweep>("confirm_against_sweep");
const Script expiry_against_unwatch = script<ExpiryAgainstUnwatch>("expiry_against_unwatch");
const Script burial_against_move = script<BurialAgainstMove>("burial_against_move");

}  // namespace warren::model
