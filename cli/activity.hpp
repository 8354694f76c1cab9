#pragma once

#include <array>
#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>
#include <warren/inspector.hpp>

#include "bridge/card.hpp"
#include "web/stuck.hpp"

// What a series of looks at a broker shows that one look cannot: rates, and what stands still.
namespace warren::cli {

/// Follows one counter.
class Meter {
 public:
  static constexpr std::size_t max_samples = 24;

  /// `seconds` have passed since the last reading.
  void read(std::uint64_t total, double seconds);
  /// Forgets how long it has stood still.
  void excuse() noexcept { still_ = 0; }

  double per_second() const noexcept { return rates_.back(); }
  double seconds_still() const noexcept { return still_; }
  bool moved_within(double seconds) const noexcept { return moved_ && still_ < seconds; }
  /// The last `width` rates, scaled to the highest of them.
  std::string sparkline(std::size_t width) const;

 private:
  std::optional<std::uint64_t> total_;
  std::array<float, max_samples> rates_{};
  double still_ = 0;
  bool moved_ = false;
};

/// The worst thing that can be said of a queue, least first.
enum class Trouble : std::uint8_t {
  none,
  no_consumer,
  dropping,
  retrying,
  failing,  ///< Its messages are becoming dead letters.
  idle,     ///< Messages are ready, and its consumers neither hold nor take any.
  stuck,    ///< Some client holds messages and settles none.
  stopped,
  dead_holder,
  damaged,
};

/// One client's work on one queue.
struct Work {
  const ClientInfo* client = nullptr;
  const Holding* holding = nullptr;
  std::string_view state;
  Meter settled;
};

struct QueueActivity {
  Meter published;
  Meter acked;
  Meter dropped;
  Meter requeued;
  Meter dead_lettered;
  Meter taken;
  std::vector<const Work*> work;
  Trouble trouble = Trouble::none;
  double trouble_seconds = 0;
};

class Activity {
 public:
  /// How long something stands still before that is trouble.
  static constexpr double patience_seconds = web::stuck_seconds;

  Activity() = default;
  Activity(Activity&&) = delete;

  void add(Snapshot snapshot, std::vector<bridge::Status> bridges = {});

  const Snapshot& now() const noexcept { return now_; }
  const QueueActivity& of(const QueueInfo& queue) const { return queues_.at(queue.name); }
  const Meter& unroutable(const ExchangeInfo& exchange) const {
    return unroutable_.at(exchange.name);
  }
  const Work& of(const ClientInfo& client, const Holding& holding) const;
  const std::vector<bridge::Status>& bridges() const noexcept { return bridges_; }
  const Meter& carried(const bridge::Status& status) const { return carried_.at(status.name); }

 private:
  Snapshot now_;
  std::vector<bridge::Status> bridges_;
  std::unordered_map<std::string, Meter> carried_;
  std::unordered_map<std::string, QueueActivity> queues_;
  std::unordered_map<std::string, Meter> unroutable_;
  std::unordered_map<std::string, Work> work_;
};

}  // namespace warren::cli
