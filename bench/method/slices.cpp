#include "method/slices.hpp"

#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <ctime>
#include <thread>

#include "method/floor.hpp"
#include "method/process.hpp"

namespace bench {
namespace {

constexpr double far_floor_ns = 250;
constexpr double steady_ratio = 1.15;
constexpr Nanos nap_time = 3ms;

Nanos cpu_time() {
  timespec time{};
  clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &time);
  return std::chrono::seconds(time.tv_sec) + Nanos(time.tv_nsec);
}

bool has_more_of(Regime regime, const Outcome& outcome) {
  const Regime other = regime == Regime::near ? Regime::far : Regime::near;
  return outcome.in(regime).slices() > outcome.in(other).slices();
}

enum class Order : std::uint8_t { run, nap, leave };

/// The leader writes the first fields before a meeting, and the follower the last ones.
struct Stage {
  Slice slice;
  Order order = Order::run;
  std::size_t contender = 0;
  Nanos follower_end{};
  Nanos follower_cpu{};
};

/// One of the two processes.
class Player {
 public:
  Player(bool leads, std::span<const Contender> contenders, const Schedule& schedule, Stage& stage,
         std::span<const Channel> channels)
      : contenders_(contenders), schedule_(schedule), stage_(stage), counts_(contenders.size()) {
    pin_thread(leads || schedule.one_core ? 0 : 1);
    for (std::size_t i = 0; i < contenders.size(); ++i) {
      const Channel& there = channels[2 * i];
      const Channel& back = channels[(2 * i) + 1];
      sides_.push_back(contenders[i].open(
          {leads, leads ? there : back, leads ? back : there, &stage.slice.meeting}));
      stage.slice.meeting.sleep();
    }
  }

  void follow() {
    for (;;) {
      stage_.slice.meeting.spin();
      if (stage_.order == Order::leave) {
        return;
      }
      if (stage_.order == Order::nap) {
        nap();
        continue;
      }
      const Nanos cpu_before = cpu_time();
      stage_.slice.meeting.spin();
      sides_[stage_.contender](stage_.slice);
      stage_.follower_end = now();
      stage_.follower_cpu = cpu_time() - cpu_before;
      end_slice();
    }
  }

  void lead(std::span<Outcome> outcomes) {
    const std::size_t floor = contenders_.size() - 1;
    for (std::size_t i = 0; i < floor + (schedule_.one_core ? 0 : 1); ++i) {
      warm_up(i);
    }
    const Nanos end = now() + schedule_.duration;
    do {
      if (schedule_.one_core) {
        round_on_one_core(outcomes);
      } else {
        round(outcomes);
      }
    } while (now() < end);
    announce(Order::leave);
  }

 private:
  void round(std::span<Outcome> outcomes) {
    double before = measure_floor(outcomes.back(), Regime::near);
    for (std::size_t i = 0; i + 1 < contenders_.size(); ++i) {
      if (has_more_of(regime_of(before), outcomes[i])) {
        announce(Order::nap);
        nap();
        before = measure_floor(outcomes.back(), regime_of(before));
      }
      const Regime regime = regime_of(before);
      const Reading reading = play(i, regime);
      const double after = measure_floor(outcomes.back(), regime);
      if (std::max(before, after) <= steady_ratio * std::min(before, after)) {
        outcomes[i].in(regime).add(reading);
      } else {
        ++outcomes[i].dropped;
      }
      before = after;
    }
  }

  void round_on_one_core(std::span<Outcome> outcomes) {
    for (std::size_t i = 0; i + 1 < contenders_.size(); ++i) {
      outcomes[i].in(Regime::one_core).add(play(i, Regime::one_core));
    }
  }

  double measure_floor(Outcome& outcome, Regime expected) {
    const Reading reading = play(contenders_.size() - 1, expected);
    const double floor = reading.latencies.percentile_ns(0.5);
    outcome.in(regime_of(floor)).add(reading);
    return floor;
  }

  /// Pays for first use, and finds how many messages fill a slice.
  void warm_up(std::size_t contender) {
    auto& counts = counts_[contender];
    counts.fill(1);
    for (int full_slices = 0; full_slices < 2;) {
      full_slices += play(contender, Regime::near).elapsed > length_of(contender) / 2 ? 1 : 0;
    }
    counts.fill(counts.front());
  }

  /// Runs a slice of a count agreed beforehand, so that no loop has to watch the time.
  Reading play(std::size_t contender, Regime regime) {
    // A stream of very large messages still needs a few, for the two sides to overlap.
    const double fewest = contenders_[contender].work.shape == Shape::stream ? 4 : 1;
    double& count = counts_[contender].at(static_cast<std::size_t>(regime));
    count = std::max(count, fewest);
    Slice& slice = stage_.slice;
    slice.count = static_cast<std::uint64_t>(std::ceil(count));
    slice.timed.reset();
    slice.latencies = {};
    stage_.contender = contender;
    announce(Order::run);
    const Nanos cpu_before = cpu_time();
    slice.meeting.spin();
    slice.start = now();
    sides_[contender](slice);
    const Nanos end = now();
    const Nanos cpu = cpu_time() - cpu_before;
    end_slice();
    const Nanos elapsed = std::max(end, stage_.follower_end) - slice.start;
    count *= std::clamp(seconds(length_of(contender)) / seconds(elapsed), 0.5, 8.0);
    const Nanos timed = slice.timed.value_or(elapsed);
    return {elapsed, std::max(cpu, stage_.follower_cpu),
            nanoseconds(timed) / static_cast<double>(slice.count), slice.latencies};
  }

  Nanos length_of(std::size_t contender) const {
    return contender + 1 == contenders_.size() ? schedule_.slice / 2 : schedule_.slice;
  }

  void announce(Order order) {
    stage_.order = order;
    stage_.slice.meeting.spin();
  }

  /// Idle cores let the hypervisor move them, which is the chance of the regime that a row lacks.
  void nap() {
    std::this_thread::sleep_for(nap_time);
    stage_.slice.meeting.spin();
  }

  void end_slice() {
    if (contenders_[stage_.contender].threaded || schedule_.one_core) {
      stage_.slice.meeting.sleep();
    }
    stage_.slice.meeting.spin();
  }

  std::span<const Contender> contenders_;  ///< The last is the floor.
  Schedule schedule_;
  Stage& stage_;
  std::vector<Side> sides_;
  std::vector<std::array<double, regimes.size()>> counts_;
};

}  // namespace

std::string_view to_string(Regime regime) noexcept {
  constexpr std::array names{"near", "far", "one core"};
  return names[static_cast<std::size_t>(regime)];
}

Regime regime_of(double floor_ns) noexcept {
  return floor_ns < far_floor_ns ? Regime::near : Regime::far;
}

void Tally::add(const Reading& reading) noexcept {
  latest_costs_[slices_++ % latest_costs_.size()] = reading.cost_ns;
  elapsed_ += reading.elapsed;
  cpu_ += reading.cpu;
  latencies_.add(reading.latencies);
}

double Tally::cost_ns() const {
  const auto costs = std::span(latest_costs_).first(std::min(slices_, latest_costs_.size()));
  return median({costs.begin(), costs.end()});
}

std::string channel_prefix() { return "bench-" + std::to_string(getpid()) + "-"; }

std::vector<Outcome> alternate(std::span<const Contender> contenders, const Schedule& schedule,
                               const std::filesystem::path& dir) {
  std::vector<Contender> all(contenders.begin(), contenders.end());
  all.push_back(cache_line_floor());
  const Shared<Stage> stage;
  const Shared<Outcome> outcomes(all.size());
  const Shared<Scratch> scratch(2 * all.size());
  std::vector<Channel> channels;
  channels.reserve(2 * all.size());
  for (std::size_t i = 0; i < 2 * all.size(); ++i) {
    channels.push_back({static_cast<int>(i + 1), channel_prefix() + std::to_string(i), dir,
                        i % 2 == 0, all[i / 2].work, &scratch[i]});
  }
  const std::span results(&outcomes[0], all.size());
  clock_grain();  // Measured once, so that the forks and the report take off the same cost.
  std::array players{
      Process([&] { Player(true, all, schedule, stage[0], channels).lead(results); }),
      Process([&] { Player(false, all, schedule, stage[0], channels).follow(); })};
  join(players, schedule.duration + 60s);
  return {results.begin(), results.end()};
}

}  // namespace bench
