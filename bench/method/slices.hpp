#pragma once

#include <array>
#include <cstdint>
#include <filesystem>
#include <span>
#include <string_view>
#include <vector>

#include "method/contender.hpp"

namespace bench {

/// How far apart the two cores are. A hypervisor changes that within seconds, so figures from
/// different regimes are never mixed.
enum class Regime : std::uint8_t { near, far, one_core };
inline constexpr std::array regimes{Regime::near, Regime::far, Regime::one_core};

std::string_view to_string(Regime regime) noexcept;
Regime regime_of(double floor_ns) noexcept;

/// The result of one slice.
struct Reading {
  Nanos elapsed;
  Nanos cpu;       ///< Of the busier process.
  double cost_ns;  ///< For each message.
  Histogram latencies;
};

/// What one contender's steady slices in one regime add up to.
class Tally {
 public:
  void add(const Reading& reading) noexcept;

  std::size_t slices() const noexcept { return slices_; }
  const Histogram& latencies() const noexcept { return latencies_; }
  /// The nanoseconds for each message in the median slice.
  double cost_ns() const;
  /// The share of a core that the busier process used.
  double load() const noexcept { return seconds(cpu_) / seconds(elapsed_); }

 private:
  std::size_t slices_ = 0;
  Nanos elapsed_{};
  Nanos cpu_{};
  std::array<double, 4096> latest_costs_{};
  Histogram latencies_;
};

struct Outcome {
  std::array<Tally, regimes.size()> tallies;
  std::size_t dropped = 0;  ///< Slices during which the floor moved.

  const Tally& in(Regime regime) const { return tallies.at(static_cast<std::size_t>(regime)); }
  Tally& in(Regime regime) { return tallies.at(static_cast<std::size_t>(regime)); }
};

struct Schedule {
  /// How long to alternate; every contender has at least one slice.
  Nanos duration;
  Nanos slice = 10ms;
  /// Both processes share a core, where there is no floor to measure.
  bool one_core = false;
};

/// How the name of each channel that this process makes begins.
std::string channel_prefix();

/// Forks two pinned processes that take turns at the contenders, with a slice of the floor between
/// each two. Returns an outcome for each contender, and last the floor's.
std::vector<Outcome> alternate(std::span<const Contender> contenders, const Schedule& schedule,
                               const std::filesystem::path& dir);

}  // namespace bench
