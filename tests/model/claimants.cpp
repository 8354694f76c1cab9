// Scenarios in which a reader claims with plain stores, and others take that right away. Two claims
// of one record deliver a message again, and a record that is left to nobody is a livelock.

#include "model/exchange.hpp"
#include "model/scenarios.hpp"
#include "shm/repair.hpp"

namespace warren::model {

using shm::Claim;
using shm::Producer;
using shm::Reader;

namespace {

/// Up to three readers and a backlog. Relacy's full fences order more than real ones, so those that
/// come with entering a block are mostly over before the race starts.
class Claimants : public Exchange {
 public:
  Claimants(Stage& on, unsigned messages)
      : Exchange(on, messages, Claims::plain), producer_(queue_, any_tenure()) {}

 protected:
  void publish_until(unsigned end) {
    for (; next_ < end; ++next_) {
      publish(producer_, next_, choose(8) == 0 ? Size::wide : Size::line);
    }
  }
  void look_around() {
    for (Reader& reader : readers_) {
      if (choose(4) != 0) {
        reader.has_message();
      }
    }
  }
  /// Acks at most `count` messages, and leaves the rest to the others.
  void visit(Reader& reader, unsigned count) {
    for (Claim claim{}; count > 0 && reader.try_claim(claim); --count) {
      ledger_.ack(reader, claim);
    }
    reader.leave();
  }

  Producer producer_;
  std::array<Reader, 3> readers_{Reader(queue_, consumer), Reader(queue_, consumer),
                                 Reader(queue_, consumer)};

 private:
  unsigned next_ = 0;
};

/// Others make their first claims while the sole reader is at work.
template <int Joiners>
class SoleAgainstJoin : public Claimants {
 public:
  explicit SoleAgainstJoin(Stage& on) : Claimants(on, 4) {
    enlist(readers_[0]);
    expect(queue_.header().sole_reader.load(shm::relaxed) != 0,
           "the only reader is not the sole reader");
    publish_until(choose(2) == 0 ? ledger_.size() : choose(ledger_.size()));
    look_around();
  }

  void run(int thread) override {
    if (thread == 3) {
      publish_until(ledger_.size());
    } else if (thread == 0 && choose(2) == 0) {
      visit(readers_[0], 1 + choose(3));
    } else if (thread <= Joiners) {
      ledger_.drain_in_order(readers_[thread]);
    }
  }
};

/// The sole reader may name its next record before the joiner has read the name of the first.
class AnnounceAgainstRevoke : public Claimants {
 public:
  explicit AnnounceAgainstRevoke(Stage& on) : Claimants(on, 2) {
    enlist(readers_[0]);
    publish_until(ledger_.size());
    readers_[0].has_message();
    readers_[1].has_message();
  }

  void run(int thread) override {
    while (thread < 2 && claims_.size() < ledger_.size()) {
      if (Claim claim{}; readers_[thread].try_claim(claim)) {
        claims_.emplace_back(&readers_[thread], claim);
      } else {
        yield();
      }
    }
  }
  void conclude() override {
    for (const auto& [reader, claim] : claims_) {
      ledger_.ack(*reader, claim);
    }
    Exchange::conclude();
  }

 private:
  std::vector<std::pair<Reader*, Claim>> claims_;
};

/// Two or three readers make their first claims at once, so each may bid while another joins.
class BidAgainstJoin : public Claimants {
 public:
  explicit BidAgainstJoin(Stage& on) : Claimants(on, 3), count_(2 + choose(2)) {
    publish_until(ledger_.size());
    look_around();
  }

  void run(int thread) override {
    if (static_cast<unsigned>(thread) < count_) {
      ledger_.drain_in_order(readers_[thread]);
    }
  }

 private:
  unsigned count_;
};

/// Readers leave while another starts, which must see their claims before it claims plainly.
class LeaveAgainstBid : public Claimants {
 public:
  explicit LeaveAgainstBid(Stage& on) : Claimants(on, 4) {
    for (unsigned left = choose(3); left > 0; --left) {
      enlist(readers_[left]);
    }
    publish_until(ledger_.size());
    look_around();
  }

  void run(int thread) override {
    if (thread == 0) {
      ledger_.drain_in_order(readers_[0]);
    } else if (thread < 3) {
      visit(readers_[thread], choose(3));
    }
  }
};

/// The queue gets priorities while the sole reader is at work, and another reader then ranks.
class SoleAgainstRanking : public Claimants {
 public:
  explicit SoleAgainstRanking(Stage& on) : Claimants(on, 3) {
    enlist(readers_[0]);
    publish_until(ledger_.size());
    look_around();
  }

  void run(int thread) override {
    if (thread == 1) {
      queue_.header().max_priority.store(1, shm::relaxed);
      queue_.announce_change();
      readers_[1].has_message();
    }
    if (thread < 2) {
      ledger_.drain_in_order(readers_[thread]);
    }
  }
};

/// The daemon completes the claim that a dead reader had announced, while others join and bid.
class ReapAgainstJoin : public Claimants {
 public:
  explicit ReapAgainstJoin(Stage& on) : Claimants(on, 3) {
    const shm::Position first{0, queue_.lane(0).published.load(shm::relaxed)};
    publish_until(ledger_.size());
    queue_.slot(announce_and_die(first)).owner.store(dead_seat, shm::relaxed);
    look_around();
  }

  void run(int thread) override {
    if (thread == 3) {
      shm::reap(queue_, dead_seat);
    } else if (thread == 0) {
      // The dead reader's message comes back behind newer ones.
      for (Claim claim{}; !ledger_.is_complete(); yield()) {
        if (readers_[0].try_claim(claim)) {
          ledger_.ack(readers_[0], claim);
        }
      }
    } else if (thread == 1) {
      visit(readers_[1], choose(3));
    }
  }

 private:
  /// Returns its slot.
  std::uint32_t announce_and_die(shm::Position record) {
    Reader reader(queue_, consumer);
    expect(reader.has_message(), "a message is missing");
    shm::Claimant claimant(queue_, reader.slot());
    claimant.enlist();
    if (choose(4) != 0) {
      claimant.bid();
    }
    claimant.announce(record.word());
    return reader.slot();
  }
};

}  // namespace

const Script sole_against_join = script<SoleAgainstJoin<1>>("sole_against_join");
const Script sole_against_two_joins = script<SoleAgainstJoin<2>>("sole_against_two_joins");
const Script announce_against_revoke = script<AnnounceAgainstRevoke>("announce_against_revoke");
const Script bid_against_join = script<BidAgainstJoin>("bid_against_join");
const Script leave_against_bid = script<LeaveAgainstBid>("leave_against_bid");
const Script sole_against_ranking = script<SoleAgainstRanking>("sole_against_ranking");
const Script reap_against_join = script<ReapAgainstJoin>("reap_against_join");

}  // namespace warren::model
