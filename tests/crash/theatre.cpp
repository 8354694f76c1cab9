#include "crash/theatre.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <cstddef>
#include <fstream>
#include <list>

#include "crash/footprint.hpp"
#include "shm/board.hpp"
#include "shm/queue_layout.hpp"

namespace warren::test {
namespace {

// A queue's file, which stays readable after the queue is deleted. Deleting gives back the memory
// of every block that nobody has taken, pinned or left open, so what remains has leaked.
class Remains {
 public:
  explicit Remains(const std::filesystem::path& path) : file_(path) {}

  void expect_nothing_leaked() {
    using shm::QueueHeader, shm::QueueTables, shm::Seat;
    EXPECT_EQ(read<std::int64_t>(offsetof(QueueHeader, committed)), 0) << "a block has leaked";
    EXPECT_EQ(read<std::uint64_t>(offsetof(QueueHeader, kept_lanes)), 0U);
    EXPECT_EQ(read<std::uint64_t>(offsetof(QueueHeader, sole_reader)), 0U);
    EXPECT_EQ(read<std::uint64_t>(offsetof(QueueHeader, lead)), 0U);
    for (std::size_t lane = 0; lane < shm::max_lanes; ++lane) {
      const std::size_t at = offsetof(QueueTables, lanes) + lane * sizeof(shm::Lane);
      EXPECT_EQ(read<Seat>(at + offsetof(shm::Lane, owner)), Seat::none) << "lane " << lane;
    }
    for (auto slot = read<std::uint32_t>(offsetof(QueueHeader, slots_used)); slot-- > 0;) {
      const std::size_t at = offsetof(QueueTables, slots) + slot * sizeof(shm::Slot);
      EXPECT_EQ(read<Seat>(at + offsetof(shm::Slot, owner)), Seat::none) << "slot " << slot;
      EXPECT_EQ(read<std::uint32_t>(at + offsetof(shm::Slot, claiming)), 0U) << "slot " << slot;
    }
  }

 private:
  template <class Field>
  Field read(std::size_t offset) {
    Field value{};
    file_.seekg(static_cast<std::streamoff>(offset));
    EXPECT_TRUE(file_.read(reinterpret_cast<char*>(&value), sizeof value));
    return value;
  }

  std::ifstream file_;
};

}  // namespace

void Theatre::churn(Stage& stage) {
  constexpr std::size_t laps = 3;
  stage.churn(laps, dice);
}

void Theatre::report_pressure() const {
  shm::Board(shm::Directory(daemon.dir()), shm::Seat::first_client).nudge(shm::Nudge::pressure, {});
}

void Theatre::collect_buffers() {
  // It takes the seat of the last client to die, and must not be taken for that client.
  const Client successor = daemon.connect();
  // A daemon acts on its first report at once, and answers a request after that.
  daemon.restart();
  report_pressure();
  mq.status();
}

void Theatre::await_clients(std::size_t count) const {
  EXPECT_TRUE(eventually([&] {
    return mq.status().clients == count && entries_in(daemon.dir() / "clients") == count;
  })) << "a client that has gone is not reaped";
}

void Theatre::await_drained(const Stage& stage, const std::function<void()>& drain) {
  for (const Queue& queue : stage.queues()) {
    QueueStats stats;
    EXPECT_TRUE(eventually([&] {
      drain();
      stats = queue.stats();
      return stats.ready + stats.held == 0 && stats.acked == stats.published;
    })) << queue.name()
        << " has " << stats.ready << " ready, " << stats.held << " held, " << stats.published
        << " published, " << stats.acked << " acked";
  }
}

void Theatre::audit(Stage& stage, const std::vector<Queue>& others) {
  await_clients(1);
  await_drained(stage, [&] { stage.take_ready(); });
  EXPECT_EQ(stage.take_ready(), 0U) << "the counters miss a message";
  const auto delivered = ledger.close_round();
  stage.let_go();
  if (const auto loans = daemon.dir() / "loans"; entries_in(loans) != 0) {
    collect_buffers();
    EXPECT_EQ(entries_in(loans), 0U) << "a shared buffer has leaked";
    await_clients(1);
  }

  std::list<Remains> files;
  for (const auto& file : std::filesystem::directory_iterator(daemon.dir() / "queues")) {
    files.emplace_back(file);
  }
  EXPECT_EQ(files.size(), stage.queues().size() + others.size());
  std::ranges::for_each(others, [](const Queue& queue) { queue.remove(); });
  for (std::size_t index = 0; index < stage.queues().size(); ++index) {
    const Queue& queue = stage.queues()[index];
    const QueueStats stats = queue.stats();
    EXPECT_EQ(stats.published, delivered.at(index));
    EXPECT_EQ(stats.dropped, 0U);
    EXPECT_EQ(stats.consumers, 0U);
    EXPECT_TRUE(queue.publisher().try_loan(Stage::queue_bytes)) << "some room has leaked";
    queue.remove();
  }
  std::ranges::for_each(files, &Remains::expect_nothing_leaked);
  EXPECT_EQ(entries_in(daemon.dir() / "queues") + entries_in(daemon.dir() / "bells"), 0U);
}

}  // namespace warren::test
