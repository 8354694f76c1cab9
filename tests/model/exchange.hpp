#pragma once

#include <optional>

#include "model/traffic.hpp"
#include "shm/census.hpp"

namespace warren::model {

/// Threads that exchange numbered messages.
class Exchange : public Scenario {
 public:
  enum class Claims : std::uint8_t {
    plain,    ///< A reader that is alone becomes the sole reader.
    swapped,  ///< An idle reader keeps all others to the compare-and-swap.
  };

  Exchange(Stage& on, unsigned messages, Claims claims = Claims(choose(2)))
      : stage_(on), queue_(on.queue()), ledger_(messages) {
    warm_up(queue_);
    if (claims == Claims::swapped) {
      enlist(idler_.emplace(queue_, shm::Reader::Options{}));
      idler_->rest();
    }
  }

  void conclude() override {
    const QueueStats stats = shm::stats_of(queue_);
    expect(stats.ready == 0 && stats.held == 0 && stats.acked == stats.published,
           "the counters do not add up");
    expect(!shm::Reader(queue_, consumer).has_message(), "a message is left over");
  }

 protected:
  void drain_in_order() {
    shm::Reader reader(queue_, consumer);
    ledger_.drain_in_order(reader);
  }
  void await_signal(std::uint64_t value) {
    while (stage_.signal().load(shm::acquire) != value) {
      yield();
    }
  }

  Stage& stage_;
  shm::Segment& queue_;
  Ledger ledger_;

 private:
  std::optional<shm::Reader> idler_;
};

}  // namespace warren::model
