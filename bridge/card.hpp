#pragma once

// Each direction of each bridge keeps its status in a file of the broker's directory, and holds a
// lock on that. So monitors see a bridge wherever it runs, and see that it has died.

#include <array>
#include <chrono>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>
#include <string_view>
#include <vector>
#include <warren/inspector.hpp>

namespace warren::bridge {

/// Best first.
enum class State : std::uint8_t { running, connecting, blocked, refused, down, dead };
inline constexpr std::array<std::string_view, 6> state_names{"running", "connecting", "blocked",
                                                             "refused", "down",       "dead"};

inline std::string_view name_of(State state) {
  return state_names.at(static_cast<std::size_t>(state));
}

struct Counts {
  /// Messages that wait at the source, or are on their way.
  std::uint64_t lag = 0;
  std::uint64_t carried = 0;
  /// Left out since they had been here before, or dropped since nobody wanted them.
  std::uint64_t skipped = 0;
  std::uint64_t refusals = 0;
  std::uint64_t link_failures = 0;
};

struct Status {
  /// Such as "events.out".
  std::string name{};
  std::string url{};
  /// The source, if that is a local queue.
  std::string queue{};
  State state = State::connecting;
  /// Why it is not running.
  std::string reason{};
  /// When it last began or ceased to run.
  std::chrono::steady_clock::time_point since{};
  Counts counts{};
};

class Card {
 public:
  /// If another has the name, that is `Errc::conflict`.
  Card(const std::filesystem::path& dir, Status first);
  Card(Card&&) = delete;
  /// Removes the file.
  ~Card();

  /// False once the broker's directory has been deleted or reset.
  bool is_current() const;
  /// Shows `status` to monitors.
  void write();

  Status status;

 private:
  struct Kept;
  std::unique_ptr<Kept> kept_;
};

/// Sorted by name. The lag of one with a local source is read from `snapshot`.
std::vector<Status> read_cards(const std::filesystem::path& dir, const Snapshot& snapshot);

}  // namespace warren::bridge
