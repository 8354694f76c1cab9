// Scenarios for priorities, exclusive consumers and `max_ready_bytes`.

#include "model/exchange.hpp"
#include "model/scenarios.hpp"

namespace warren::model {

using shm::Claim;
using shm::Producer;
using shm::Reader;

namespace {

/// Two producers take turns, and one or two consumers rank their messages and requeue some.
class PublishAgainstRanking : public Exchange {
 public:
  explicit PublishAgainstRanking(Stage& on) : Exchange(on, messages, Claims::plain) {
    configure(queue_, {.max_priority = 2});
    std::ranges::generate(priorities_, [] { return choose(3); });
    for (unsigned number = 0; number < backlog_; ++number) {
      publish(producers_[number % 2], number, Size::line, priorities_[number]);
    }
    stage_.signal().store(backlog_, shm::relaxed);
  }

  void run(int thread) override {
    if (thread < 2) {
      produce(thread);
    } else if (thread - 2U < consumers_) {
      consume();
    }
  }

 private:
  static constexpr unsigned messages = 5;

  void produce(unsigned side) {
    for (unsigned number = backlog_; number < messages; ++number) {
      if (number % 2 == side) {
        await_signal(number);
        publish(producers_[side], number, choose(2) == 0 ? Size::line : any_size(),
                priorities_[number]);
        stage_.signal().store(number + 1, shm::release);
      }
    }
  }

  /// Whether `one` is in sight of whoever sees `other`, and goes first.
  bool is_due_before(unsigned one, unsigned other) const {
    return one < other ? priorities_[one] >= priorities_[other]
                       : one < backlog_ && priorities_[one] > priorities_[other];
  }

  void consume() {
    Reader reader(queue_, consumer);
    std::vector<unsigned> seen;
    for (Claim claim{}; !ledger_.is_complete(); yield()) {
      if (!reader.try_claim(claim)) {
        continue;
      }
      const unsigned number = read(reader, claim);
      const bool repeats = claim.state.has(shm::State::redelivered);
      // A lone consumer has requeued it itself, so then it keeps its place too.
      expect((repeats && consumers_ != 1) ||
                 std::ranges::none_of(seen,
                                      [&](unsigned other) { return is_due_before(number, other); }),
             "a message is claimed out of its turn");
      if (!repeats && choose(4) == 0) {
        reader.release_claim(claim);
      } else {
        seen.push_back(ledger_.ack(reader, claim));
      }
    }
  }

  std::array<Producer, 2> producers_{Producer(queue_, Producer::Tenure::keep),
                                     Producer(queue_, Producer::Tenure::keep)};
  std::array<std::uint8_t, messages> priorities_{};
  unsigned backlog_ = choose(4);
  unsigned consumers_ = 1 + choose(2);
};

/// Three consumers join at once, of which at least one wants to be the only one.
class ExclusiveAgainstJoin : public Scenario {
 public:
  explicit ExclusiveAgainstJoin(Stage& stage) : queue_(stage.queue()) {}

  void run(int thread) override {
    if (thread == 3) {
      return;
    }
    const bool exclusive = thread == 0 || choose(4) == 0;
    // A Reader would leave inside its handler, and fibres share the exception that is under way.
    shm::Slot& slot = *slots_[thread];
    try {
      shm::admit(queue_, slot, shm::Role::consumer, shm::draw_seniority(queue_), exclusive);
      admitted_.push_back(exclusive);
      return;
    } catch (const Error& error) {
      expect(error.code() == Errc::denied, error.what());
    }
    shm::dismiss(queue_, slot);
  }
  void conclude() override {
    expect(admitted_.size() <= 1 || std::ranges::count(admitted_, true) == 0,
           "an exclusive consumer has company");
    for (const shm::SlotLease& slot : slots_) {
      shm::dismiss(queue_, *slot);
    }
    const Reader next(queue_, {.role = shm::Role::consumer, .exclusive = true});
  }

 private:
  shm::Segment& queue_;
  std::array<shm::SlotLease, 3> slots_{shm::SlotLease(queue_), shm::SlotLease(queue_),
                                       shm::SlotLease(queue_)};
  std::vector<bool> admitted_;
};

/// Producers want the last bytes under `max_ready_bytes` while a consumer empties the queue, which
/// has them reset the sum.
class LastBytes : public Scenario {
 public:
  explicit LastBytes(Stage& stage) : queue_(stage.queue()) {
    configure(queue_, {.max_ready_bytes = places_ * sizeof(std::uint64_t)});
    for (Producer& producer : producers_) {
      producer.prepare();
    }
    publish(producers_[0], 0, Size::line);
    reader_.has_message();
  }

  void run(int thread) override {
    if (thread < 2) {
      for (unsigned tries = 1 + choose(2); tries > 0; --tries) {
        try_publish(producers_[thread], 0, Size::line);
      }
    } else if (thread == 2) {
      if (choose(4) == 0) {
        reader_.release_claim(claim_next(reader_));
      }
      reader_.ack_here(claim_next(reader_));
    }
  }
  void conclude() override {
    while (try_publish(producers_[0], 0, Size::line)) {
    }
    expect(shm::count_ready(queue_) == places_, "the sum of bytes is off");
  }

 private:
  shm::Segment& queue_;
  std::array<Producer, 2> producers_{Producer(queue_, Producer::Tenure::keep),
                                     Producer(queue_, Producer::Tenure::keep)};
  Reader reader_{queue_, consumer};
  unsigned places_ = 1 + choose(2);
};

}  // namespace

const Script publish_against_ranking = script<PublishAgainstRanking>("publish_against_ranking");
const Script exclusive_against_join = script<ExclusiveAgainstJoin>("exclusive_against_join");
const Script last_bytes = script<LastBytes>("last_bytes");

}  // namespace warren::model
