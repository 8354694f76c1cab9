#include <fmt/core.h>
#include <sched.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <future>
#include <memory>
#include <warren/broker.hpp>

#include "descriptor.hpp"
#include "note.hpp"
#include "report.hpp"
#include "shm/atomic.hpp"
#include "shm/processor.hpp"
#include "signals.hpp"
#include "table.hpp"
#include "text/quantity.hpp"
#include "verbs.hpp"

// Two pinned threads pass messages through a private broker, each by a client and mappings of its
// own, and then through bare cache lines: the floor. A host's speed can change from one second to
// the next, so the two take turns in short slices.
namespace warren::cli {
namespace {

using BenchClock = std::chrono::steady_clock;

constexpr std::chrono::milliseconds slice_time{10};
constexpr std::size_t stream_window = 1024;
constexpr std::size_t trips_between_clocks = 32;

/// What the follower does with a message.
enum class Cue : std::uint8_t { take, answer, answer_and_turn, quit };

using Payload = std::array<std::uint8_t, 32>;

/// One direction of the floor. It holds more than the two windows that can be under way.
struct Wire {
  struct alignas(shm::line_bytes) Slot {
    shm::Atomic<std::uint64_t> sequence;
    Payload payload;
  };
  std::array<Slot, 4 * stream_window> slots;

  Slot& at(std::uint64_t sequence) { return slots[sequence % slots.size()]; }
};

/// What the two threads share.
struct Rig {
  Broker broker = Broker::temporary();
  std::array<Client, 2> clients{broker.connect(), broker.connect()};
  std::array<Wire, 2> wires{};
  std::atomic<bool> over = false;

  void end() {
    over = true;
    std::ranges::for_each(clients, &Client::stop);
  }
};

class FloorEnd {
 public:
  FloorEnd(Rig& rig, int side) : over_(rig.over), out_(rig.wires[side]), in_(rig.wires[1 - side]) {}

  void send(Cue cue) {
    Wire::Slot& slot = out_.at(++sent_);
    slot.payload.fill(static_cast<std::uint8_t>(cue));
    slot.sequence.store(sent_, shm::release);
  }

  Cue receive() {
    const Wire::Slot& slot = in_.at(++received_);
    while (slot.sequence.load(shm::acquire) != received_) {
      if (over_) {
        return Cue::quit;
      }
      shm::relax();
    }
    return Cue{slot.payload.back()};
  }

 private:
  const std::atomic<bool>& over_;
  Wire& out_;
  Wire& in_;
  std::uint64_t sent_ = 0;
  std::uint64_t received_ = 0;
};

class QueueEnd {
 public:
  QueueEnd(const Rig& rig, int side)
      : out_(rig.clients[side].queue(std::to_string(side)).publisher()),
        in_(rig.clients[side].queue(std::to_string(1 - side)).consumer()) {}

  void send(Cue cue) {
    Payload payload;
    payload.fill(static_cast<std::uint8_t>(cue));
    out_.publish(bytes_of(payload));
  }

  /// A message is acked after its answer has gone, as a handler's is.
  Cue receive() {
    if (last_) {
      last_.ack();
    }
    last_ = in_.receive();
    return last_ ? Cue{last_.as<Payload>().back()} : Cue::quit;
  }

 private:
  Publisher out_;
  Consumer in_;
  Delivery last_;
};

/// Serves one slice. False if there will be no more.
bool follow(auto& end) {
  while (true) {
    const Cue cue = end.receive();
    if (cue == Cue::quit) {
      return false;
    }
    if (cue != Cue::take) {
      end.send(cue);
    }
    if (cue == Cue::answer_and_turn) {
      return true;
    }
  }
}

/// Runs `step`, which passes `messages`, for one slice. Returns the nanoseconds for each message.
double lead(auto& end, std::size_t messages, std::size_t answers_owed, const auto& step) {
  end.send(Cue::answer);
  end.receive();
  const auto start = BenchClock::now();
  for (std::size_t owed = 0; owed < answers_owed; ++owed) {
    end.send(Cue::answer);
  }
  std::size_t passed = 0;
  do {
    step();
    passed += messages;
  } while (BenchClock::now() < start + slice_time);
  end.send(Cue::answer_and_turn);
  while (end.receive() == Cue::answer) {
  }
  const std::chrono::duration<double, std::nano> elapsed = BenchClock::now() - start;
  return elapsed.count() / static_cast<double>(passed);
}

double time_trips(auto& end) {
  return lead(end, trips_between_clocks, 0, [&] {
    for (std::size_t trip = 0; trip < trips_between_clocks; ++trip) {
      end.send(Cue::answer);
      end.receive();
    }
  });
}

/// Each step waits for the answer to the window before its own.
double time_stream(auto& end) {
  return lead(end, stream_window, 1, [&] {
    for (std::size_t sent = 1; sent <= stream_window; ++sent) {
      end.send(sent < stream_window ? Cue::take : Cue::answer);
    }
    end.receive();
  });
}

/// Slices of the floor and of warren that were next to each other, in nanoseconds for a message.
struct Pairing {
  double floor;
  double warren;

  double ratio() const { return warren / floor; }
};

Pairing median(std::vector<Pairing> pairings) {
  std::ranges::sort(pairings, {}, &Pairing::ratio);
  return pairings.at(pairings.size() / 2);
}

std::array<int, 2> two_processors() {
  cpu_set_t allowed;
  if (::sched_getaffinity(0, sizeof allowed, &allowed) != 0) {
    fail("learn which processors this process may use");
  }
  std::vector<int> processors;
  for (int processor = 0; processor < CPU_SETSIZE; ++processor) {
    if (CPU_ISSET(processor, &allowed)) {
      processors.push_back(processor);
    }
  }
  if (processors.size() < 2) {
    throw std::runtime_error("the bench needs two processors, and this process may use only one");
  }
  return {processors[0], processors[1]};
}

/// Runs `work(floor, queues)` on a thread of its own. When that ends, so does the other side.
auto start_side(Rig& rig, int side, int processor, auto work) {
  return std::async(std::launch::async, [&rig, side, processor, work] {
    const std::unique_ptr<Rig, decltype([](Rig* ended) { ended->end(); })> ending(&rig);
    cpu_set_t only;
    CPU_ZERO(&only);
    CPU_SET(processor, &only);
    if (::sched_setaffinity(0, sizeof only, &only) != 0) {
      fail("pin a thread to a processor");
    }
    FloorEnd floor(rig, side);
    QueueEnd queues(rig, side);
    work(floor, queues);
  });
}

void print_figures(const Invocation& args, std::array<int, 2> processors, Pairing trip,
                   Pairing stream) {
  if (args.format == Format::json || !output_is_terminal()) {
    print_one(args, {{"round_trip_ns", std::llround(trip.warren)},
                     {"round_trip_floor_ns", std::llround(trip.floor)},
                     {"messages_per_second", std::llround(1e9 / stream.warren)},
                     {"messages_per_second_floor", std::llround(1e9 / stream.floor)}});
    return;
  }
  const auto row = [](const char* name, const std::string& warren, const std::string& floor,
                      double ratio) {
    return painted({{fmt::format("{:12}", name)},
                    {fmt::format("{:>14}", warren), Style::accent},
                    {fmt::format("{:>14}{:>8.2f}x the floor's time", floor, ratio)}});
  };
  const auto time = [](double ns) { return fmt::format("{:.0f} ns", ns); };
  const auto rate = [](double ns) { return format_count(1e9 / ns) + " msg/s"; };
  write_output(
      painted({{fmt::format("{:>26}{:>14}", "WARREN", "FLOOR"), Style::heading}}) +
      row("round trip", time(trip.warren), time(trip.floor), trip.ratio()) +
      row("throughput", rate(stream.warren), rate(stream.floor), stream.ratio()) +
      painted({{fmt::format("Acked 32-byte messages between processors {} and {}. The floor is "
                            "bare cache lines.",
                            processors[0], processors[1]),
                Style::faint}}));
}

void bench(const Invocation& args, std::chrono::nanoseconds duration) {
  const std::array<int, 2> processors = two_processors();
  finish_on_signal();
  std::vector<Pairing> trips;
  std::vector<Pairing> streams;
  {
    const auto rig = std::make_unique<Rig>();
    auto follower = start_side(*rig, 1, processors[1], [](FloorEnd& floor, QueueEnd& queues) {
      while (follow(floor) && follow(queues)) {
      }
    });
    auto leader = start_side(*rig, 0, processors[0], [&](FloorEnd& floor, QueueEnd& queues) {
      const auto start = BenchClock::now();
      for (auto spent = duration.zero(); spent < duration && stop_signal() == 0 && !rig->over;
           spent = BenchClock::now() - start) {
        show_status(fmt::format("measuring: {}%", 100 * spent / duration));
        trips.push_back({time_trips(floor), time_trips(queues)});
        streams.push_back({time_stream(floor), time_stream(queues)});
      }
      show_status("");
    });
    leader.get();
    follower.get();
  }
  if (stop_signal() != 0) {
    die_of_stop_signal();
  }
  print_figures(args, processors, median(trips), median(streams));
}

}  // namespace

void add_bench(const Verb& program) {
  const auto duration = std::make_shared<std::chrono::nanoseconds>(std::chrono::seconds(2));
  const Verb verb = program.add("bench", "Measure this host's round trip and throughput",
                                [duration](const Invocation& args) { bench(args, *duration); });
  verb.value("--duration", "DURATION", "How long to measure; 2s by default", *duration,
             [](const std::string& word) { return parse_span(word, "10ms", "1h"); });
  verb.json();
  verb.without_dir()
      .explain(
          "It uses a broker of its own, and keeps the first two processors that it may use busy.")
      .examples({"warren bench", "taskset -c 2,4 warren bench --duration 10s"});
}

}  // namespace warren::cli
