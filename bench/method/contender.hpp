#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <span>
#include <string>

#include "method/histogram.hpp"
#include "method/meeting.hpp"

namespace bench {

class Process;

inline constexpr std::size_t kib = 1024;
inline constexpr std::size_t mib = 1024 * kib;

enum class Shape : std::uint8_t {
  round_trip,  ///< One message each way at a time, each round trip timed.
  stream,      ///< One way, as fast as the receiver takes them.
  paced,       ///< One way on a schedule, each timed from when it was due.
  burst,       ///< The sender is timed while the receiver waits, and then the receiver drains.
};

/// What is sent and how, in terms that mean the same for warren and for every peer.
struct Work {
  Shape shape = Shape::round_trip;
  std::size_t size = 32;
  /// Receivers poll; otherwise they wait in their library's default way.
  bool spin = false;
  /// The silence before each round trip, or the time between paced messages.
  Nanos gap = 0ns;
  /// How many queues each message reaches.
  std::size_t queues = 1;
  /// Sizes vary from message to message, up to `size`.
  bool mixed = false;
  /// Only the sequence number is written and read.
  bool untouched = false;

  bool timed_singly() const noexcept { return shape == Shape::round_trip || shape == Shape::paced; }
};

/// One turn of one contender, in memory that both processes share.
struct Slice {
  Meeting meeting;
  std::uint64_t count = 0;  ///< The messages, or round trips, to make.
  Nanos start{};
  /// Set by a loop if only part of its time counts.
  std::optional<Nanos> timed;
  alignas(128) Histogram latencies;
};

/// Zeroed shared memory, for contenders that are no more than that.
struct alignas(4096) Scratch {
  std::array<std::byte, 64 * kib> bytes;
};

/// One direction between the two processes.
struct Channel {
  int number;                 ///< Unique in this pair of processes.
  std::string name;           ///< Unique on this host.
  std::filesystem::path dir;  ///< For sockets and the like; empty if the broker is the user's own.
  bool outward;               ///< From the leader to the follower.
  Work work;
  Scratch* scratch;
};

/// A contender's place in one of the two processes. The leader sends first.
struct Seat {
  bool leads;
  Channel out;
  Channel in;
  Meeting* meeting;
};

/// Does one process's part of a slice: the only indirect call that is timed.
using Side = std::function<void(Slice&)>;

/// Starts a daemon that will carry `works`, with its files in `dir`.
using Service = Process (*)(const std::filesystem::path& dir, std::span<const Work> works);

struct Contender {
  Work work;
  /// Called once in each process, after the fork.
  std::function<Side(const Seat&)> open;
  Service service = nullptr;
  /// It has threads or a server of its own, so a process that has done its part gives up its core.
  bool threaded = false;
};

inline Contender threaded(Contender contender) {
  contender.threaded = true;
  return contender;
}

}  // namespace bench
