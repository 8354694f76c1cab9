#include "crash/soak/supervisor.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <csignal>
#include <cstdio>
#include <optional>
#include <random>
#include <stdexcept>
#include <string>

#include "crash/footprint.hpp"
#include "crash/soak/archive.hpp"
#include "crash/soak/roles.hpp"
#include "support/daemon.hpp"

namespace warren::test::soak {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t cast_size = std::tuple_size_v<decltype(roles)>;
// Producers run at most two steps ahead of the supervisor, which a round leaves room for.
constexpr std::uint64_t round_messages = round_capacity / 2;
constexpr std::uint64_t largest_step = round_capacity / 8;
constexpr std::uint64_t reports = 10;
// Flat memory: whatever the number of kills, the directory stays within what its queues may take,
// those of the caller and the subscriber included, and as much again for everything else.
constexpr std::size_t memory_ceiling = 2 * (queue_names.size() + 2) * queue_bytes;

class Supervisor {
 public:
  explicit Supervisor(const Plan& plan) : plan_(plan), dice_(plan.seed) {
    for (std::size_t part = 0; part < cast_size; ++part) {
      start(part);
    }
  }

  void run() {
    fmt::print("{:>8} {:>13} {:>8} {:>8} {:>13} {:>14} {:>11}\n", "seconds", "messages", "kills",
               "stops", "daemon kills", "directory MiB", "daemon MiB");
    const std::uint64_t steps = std::max({plan_.kills, plan_.messages / largest_step + 1, reports});
    const std::uint64_t stride = std::max<std::uint64_t>((plan_.messages + steps - 1) / steps, 1);
    for (std::uint64_t step = 1; step <= steps; ++step) {
      signals_->limit = (step + 1) * stride;
      pass(step * stride);
      if (kills_ < plan_.kills * step / steps) {
        archive_.turn_over();
        kill_someone();
      }
      const bool reporting = step * reports / steps != (step - 1) * reports / steps;
      if (reporting || ledger_.numbered() - round_start_ >= round_messages) {
        close_round();
      }
      if (reporting) {
        report();
      }
    }
    check_nothing_leaked();
    check_journal();
    fmt::print(
        "Nothing lost, torn or leaked; every repeat was marked redelivered; the journal is "
        "exact.\n");
  }

 private:
  struct Signals {
    std::atomic<std::uint64_t> limit;
    struct alignas(64) {
      std::atomic<bool> busy;
    } parts[cast_size];
  };

  void start(std::size_t part) {
    const Actor actor = actors_.at(part) = ledger_.enrol();
    const std::uint64_t seed = dice_();
    signals_->parts[part].busy = false;
    cast_.at(part).emplace([&] {
      const auto fail = [](const Error& error) {
        fmt::print(stderr, "{}\n", error.what());
        ::_exit(1);
      };
      const Role& role = roles.at(part);
      Worker worker{
          daemon_.connect(
              {.name = std::string(role.name), .timeout = 2 * patience, .on_error = fail}),
          ledger_,
          actor,
          seed,
          signals_->limit,
          signals_->parts[part].busy};
      role.play(worker);
    });
  }

  void kill(std::size_t part) {
    ledger_.condemn(actors_.at(part));
    Child& child = *cast_.at(part);
    child.kill();
    if (child.wait() != 128 + SIGKILL) {
      fail(fmt::format("a {} failed", roles.at(part).name));
    }
  }

  // Half of the time a worker is stopped too, perhaps the victim itself, for the whole next step.
  void kill_someone() {
    ++kills_;
    if (dice_() % 2 == 0) {
      ++stops_;
      stopped_ = dice_() % cast_size;
      cast_.at(*stopped_)->signal(SIGSTOP);
    }
    const std::size_t part = dice_() % (cast_size + 1);
    if (part < cast_size) {
      kill(part);
      start(part);
    } else {
      interrupt_daemon();
    }
  }

  // A worker that is still connecting needs the daemon, so an outage is bounded by time.
  void interrupt_daemon() {
    const auto outage = [&] {
      const auto length = std::chrono::microseconds(dice_() % 2000);
      static_cast<void>(eventually([&] { return ledger_.numbered() >= signals_->limit; }, length));
    };
    if (dice_() % 2 == 0) {
      ++stops_;
      daemon_.suspend();
      outage();
      daemon_.resume();
    }
    ++daemon_kills_;
    daemon_.kill();
    if (daemon_.process().wait() != 128 + SIGKILL) {
      fail("the daemon failed");
    }
    outage();
    daemon_.start();
  }

  void resume_stopped() {
    if (stopped_) {
      cast_.at(*stopped_)->resume();
    }
    stopped_.reset();
  }

  void pass(std::uint64_t messages) {
    await("traffic stalled", [&] { return ledger_.numbered() >= messages; });
    resume_stopped();
  }

  bool at_rest() const {
    return std::ranges::none_of(signals_->parts, [](const auto& part) { return part.busy.load(); });
  }

  void close_round() {
    signals_->limit = 0;
    resume_stopped();
    await("a producer did not finish", [&] { return at_rest(); });
    for (const Queue& queue : queues_) {
      // Counters are read one after another, so a reading counts only if it adds up.
      await("a queue did not drain, or its counters are wrong", [&] {
        const QueueStats stats = queue.stats();
        return stats.ready + stats.held == 0 && stats.acked == stats.published;
      });
    }
    await("a consumer did not finish", [&] { return at_rest(); });

    const auto delivered = ledger_.close_round();
    round_start_ = ledger_.numbered();
    for (std::size_t index = 0; index < queues_.size(); ++index) {
      const std::uint64_t total = delivered_.at(index) += delivered.at(index);
      const QueueStats stats = queues_[index].stats();
      if (stats.published != total || stats.dropped != 0) {
        fail(fmt::format("the ledger counts {} messages in {}", total, queues_[index].name()));
      }
    }
    peak_bytes_ = std::max(peak_bytes_, bytes_under(daemon_.dir()));
    if (peak_bytes_ > memory_ceiling) {
      fail(fmt::format("the broker's directory has grown to {} bytes", peak_bytes_));
    }
  }

  // The directory's figure is its peak since the line before.
  void report() {
    mq_.status();
    const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start_time_;
    fmt::print("{:8.1f} {:13} {:8} {:8} {:13} {:14.1f} {:11.1f}\n", elapsed.count(),
               ledger_.numbered(), kills_, stops_, daemon_kills_,
               static_cast<double>(std::exchange(peak_bytes_, 0)) / mebibyte,
               static_cast<double>(private_bytes(daemon_.process().pid())) / mebibyte);
    std::fflush(stdout);
  }

  void check_nothing_leaked() {
    for (std::size_t part = 0; part < cast_size; ++part) {
      kill(part);
      cast_.at(part).reset();
    }
    await("dead clients left files behind", [&] {
      return entries_in(daemon_.dir() / "clients") == 1 &&
             entries_in(daemon_.dir() / "queues") == queues_.size() + 1 &&
             entries_in(daemon_.dir() / "loans") + entries_in(daemon_.dir() / "bells") == 0;
    });
    for (const Queue& queue : queues_) {
      await("dead consumers are still counted", [&] { return queue.stats().consumers == 0; });
      queue.publish(std::string(queue_bytes, 'x'));
    }
  }

  // All that is left after a reboot is the journal.
  void check_journal() {
    mq_.confirm();
    daemon_.kill();
    std::filesystem::remove_all(daemon_.dir());
    daemon_.start();
    const Client rebooted = daemon_.connect();
    archive_.check_restored(rebooted);
    // It has the one message that showed that none of its room had leaked.
    const auto ready = rebooted.existing_queue(queue_names[durable_queue]).stats().ready;
    if (ready != 1) {
      fail(fmt::format("the journal restored {} messages of a queue that had one", ready));
    }
  }

  void await(const char* otherwise, const std::function<bool()>& condition) {
    const auto done = [&] {
      ledger_.check();
      return condition();
    };
    if (!eventually(done)) {
      fail(otherwise);
    }
  }

  [[noreturn]] void fail(const std::string& what) {
    std::string text = fmt::format("{}, after {} kills", what, kills_);
    for (std::size_t part = 0; part < cast_size; ++part) {
      if (auto& child = cast_.at(part)) {
        text += fmt::format("\n  {} {}:{}{}{}", roles.at(part).name, child->pid(),
                            child->running() ? "" : " ended", stopped_ == part ? " stopped" : "",
                            signals_->parts[part].busy ? " busy" : "");
      }
    }
    for (const Queue& queue : queues_) {
      const QueueStats stats = queue.stats();
      text +=
          fmt::format("\n  {}: {} ready, {} held, {} published, {} acked, {} dropped", queue.name(),
                      stats.ready, stats.held, stats.published, stats.acked, stats.dropped);
    }
    text += "\n  files:";
    for (const auto& file : std::filesystem::recursive_directory_iterator(daemon_.dir())) {
      text += fmt::format(" {}", file.path().lexically_relative(daemon_.dir()).native());
    }
    const std::string log = daemon_.log();
    constexpr std::size_t log_tail = 2000;
    throw std::runtime_error(
        fmt::format("{}\n{}", text, log.substr(std::max(log.size(), log_tail) - log_tail)));
  }

  Plan plan_;
  std::mt19937_64 dice_;
  Ledger ledger_;
  Shared<Signals> signals_;
  Daemon daemon_;
  Client mq_ = daemon_.connect();
  std::vector<Queue> queues_ = declare_topology(mq_);
  Archive archive_{mq_};
  std::array<std::optional<Child>, cast_size> cast_;
  std::array<Actor, cast_size> actors_{};
  std::optional<std::size_t> stopped_;

  std::chrono::steady_clock::time_point start_time_ = std::chrono::steady_clock::now();
  std::uint64_t round_start_ = 0;
  std::array<std::uint64_t, queue_names.size()> delivered_{};
  std::uint64_t kills_ = 0;
  std::uint64_t daemon_kills_ = 0;
  std::uint64_t stops_ = 0;
  std::size_t peak_bytes_ = 0;
};

}  // namespace

void supervise(const Plan& plan) { Supervisor(plan).run(); }

}  // namespace warren::test::soak
