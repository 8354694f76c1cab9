#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "method/contender.hpp"
#include "peers/peer.hpp"

namespace bench {

inline constexpr Work small_stream{.shape = Shape::stream};

/// What a figure should be. A limit that is unset is no target.
struct Target {
  bool upper = true;
  std::optional<double> near{};
  std::optional<double> far{};
};

inline Target at_most(double limit) { return {true, limit, limit}; }
inline Target at_least(double limit) { return {false, limit, limit}; }

enum class Metric : std::uint8_t {
  p50,
  p99,
  rate,  ///< Messages a second.
  cost,  ///< Time for each message.
  load,  ///< The share of a core that the busier process uses.
};

struct Comparison {
  Metric metric;
  /// Another row of the trial, or "floor"; empty holds the figure itself to the target.
  std::string against{};
  Target target{};
  /// The target is for the difference and not the ratio.
  bool excess = false;
};

struct Row {
  std::string name;
  Contender contender;
  std::vector<Comparison> comparisons{};
};

/// Rows whose slices alternate in one pair of processes, and which can therefore be compared.
struct Trial {
  std::string name;
  std::string about;
  Nanos duration;
  std::vector<Row> rows;
  /// The work that every peer is invited to do, as a row of its own name.
  std::optional<Work> for_peers{};
  bool one_core = false;
};

struct Figure {
  std::string name;
  std::string unit;
  Target target{};
  /// An earlier figure, if the target is for the ratio to that.
  std::optional<std::size_t> against{};
};

/// Where a survey runs, and how large it is.
struct Site {
  std::filesystem::path dir;
  bool quick;

  Channel channel(const std::string& name) const {
    return {0, name, dir, true, small_stream, nullptr};
  }
  std::size_t scaled(std::size_t count) const { return quick ? count / 100 : count; }
  Nanos scaled(Nanos time) const { return quick ? time / 100 : time; }
};

/// A measurement too long for a slice. It runs once, in a process of its own.
struct Survey {
  std::string name;
  std::string about;
  std::vector<Figure> figures;
  /// Returns a value for each figure.
  std::function<std::vector<double>(const Site&)> measure;
};

/// A size as a row's name has it, such as "64KiB" or "64KiB+8".
std::string size_name(std::size_t bytes);

/// Adds a row `<peer><suffix>`, if this build has the peer.
void add_peer(Trial& trial, const std::string& peer, const Work& work, const std::string& suffix);

/// Adds warren's figure. With a target for their ratio, RabbitMQ's comes before it.
void add_beside_rabbitmq(std::vector<Figure>& figures, const std::string& name,
                         const std::string& unit, const std::optional<Target>& ratio);

std::vector<Trial> latency_trials();
std::vector<Trial> stream_trials();
std::vector<Trial> routing_trials();
std::vector<Trial> cliff_trials();
std::vector<Trial> language_trials(const PeerSettings& settings);
std::vector<Survey> capacity_surveys();
std::vector<Survey> crowd_surveys();
std::vector<Survey> durable_surveys(const PeerSettings& settings);
std::vector<Survey> amqp_surveys(const PeerSettings& settings);
std::vector<Survey> bridge_surveys(const PeerSettings& settings);

}  // namespace bench
