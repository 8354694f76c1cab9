#include "daemon/journal/follower.hpp"

#include "client/envelope.hpp"
#include "shm/census.hpp"
#include "shm/producer.hpp"

namespace warren::journal {

namespace {

/// Turns records into entries.
class Copier {
 public:
  Copier(shm::Segment& queue, EntryWriter& entries)
      : queue_(queue), entries_(entries), extents_(queue) {}

  /// False if its body was freed first.
  bool copy(std::uint32_t lane, const shm::LaneWalk::Step& step) {
    const shm::Sighting& seen = step.message;
    const Position position{queue_.id(), lane, step.number, shm::full_turn(queue_, seen.shape())};
    StoredMessage message{.line_aligned = seen.state().is_line_aligned()};
    if (seen.state().has(shm::State::has_envelope)) {
      message.envelope = detail::EnvelopeReader(seen.envelope()).trimmed();
      if (message.envelope.size() > shm::max_envelope_bytes) {
        queue_.fail_corrupt();
      }
    }
    if (seen.state().has(shm::State::expires | shm::State::has_call)) {
      message.expiry = wall_time(seen.expiry());
    }
    if (!seen.in_extent()) [[likely]] {
      return entries_.add(position, message, seen.inline_body().size(), [&](std::byte* to) {
        shm::copy_bytes(to, seen.inline_body());
        return true;
      });
    }
    const auto where = extents_.find(seen);
    return where && entries_.add(position, message, where->bytes,
                                 [&](std::byte* to) { return extents_.copy(*where, to); });
  }

 private:
  std::optional<std::uint64_t> wall_time(shm::Time time) {
    using namespace std::chrono;
    if (time == shm::never) {
      return std::nullopt;
    }
    if (!wall_at_boot_) {
      wall_at_boot_ = floor<microseconds>(system_clock::now().time_since_epoch() -
                                          shm::Clock::now().time_since_epoch());
    }
    return (*wall_at_boot_ + floor<microseconds>(time.time_since_epoch())).count();
  }

  shm::Segment& queue_;
  EntryWriter& entries_;
  shm::ExtentCopier extents_;
  std::optional<std::chrono::microseconds> wall_at_boot_;
};

}  // namespace

bool Follower::collect_acks(shm::Segment& queue, Effort effort, EntryWriter& acks) {
  const std::uint64_t finished = shm::count_endings(queue);
  if (finished == finished_ && effort != Effort::thorough) {
    return false;
  }
  const shm::Time start = shm::Clock::now();
  if (start < rested_at_ && effort == Effort::thrifty) {
    return true;
  }
  bool any = std::exchange(finished_, finished) != finished;
  // A message that waits for its retry can end early only as a drop or a dead letter.
  const QueueStats stats = shm::stats_of(queue);
  const std::uint64_t unacked = stats.dropped + stats.dead_lettered;
  const bool all =
      std::exchange(finished_unacked_, unacked) != unacked || effort == Effort::thorough;
  for (auto& [index, lane] : lanes_) {
    any |= collect_acks(queue, index, lane, all ? shm::never : start, acks);
  }
  // Only a great many messages that are held or delayed make a look long.
  rested_at_ = start + 8 * (shm::Clock::now() - start);
  return any;
}

bool Follower::collect_acks(shm::Segment& queue, std::uint32_t index, Lane& lane, shm::Time due_by,
                            EntryWriter& acks) {
  Position range{queue.id(), index};
  std::uint64_t count = 0;
  const auto end_range = [&] {
    if (count != 0) {
      acks.add_acks(range, count);
    }
  };
  auto block = lane.blocks.begin();
  for (; block != lane.blocks.end(); ++block) {
    if (block->first_due > due_by) {
      continue;
    }
    const shm::StrayPin pin(queue.slot(shm::journal_slot), block->view, block->word);
    if (pin) {
      // Readers enter a lane's blocks in order, so nothing from here on was ever claimed.
      if (block->view->entered.load(shm::acquire) == 0) {
        break;
      }
      queue.vouch_for(block->view);
    }
    shm::Due first_due = shm::Due::none;
    std::erase_if(block->live, [&](const Live& live) {
      if (pin) {
        const shm::State state = block->view.record_at(live.line * shm::line_bytes)->load_state();
        if (!state.is_over()) {
          const bool waits = state.phase() == shm::Phase::returned;
          first_due = std::min(first_due, waits ? state.due() : shm::Due::now);
          return false;
        }
      }
      if (const std::uint64_t number = block->first + live.index; number != range.number + count) {
        end_range();
        range.number = number;
        count = 0;
      }
      ++count;
      live_units_ -= live.units;
      return true;
    });
    block->first_due = shm::time_of(first_due);
  }
  end_range();
  lane.blocks.erase(std::remove_if(lane.blocks.begin(), block,
                                   [](const Block& looked_at) { return looked_at.live.empty(); }),
                    block);
  return count != 0;
}

void Follower::remember(Lane& lane, const shm::LaneWalk::Step& step, std::size_t bytes) {
  if (lane.blocks.empty() || lane.blocks.back().word != step.word) [[unlikely]] {
    lane.blocks.push_back({step.block, step.word, step.number, {}});
  }
  Block& block = lane.blocks.back();
  const Live live{static_cast<std::uint16_t>((step.message.record().bytes() - step.block.data) /
                                             shm::line_bytes),
                  static_cast<std::uint16_t>(step.number - block.first),
                  static_cast<std::uint32_t>(bytes / unit_bytes + 1)};
  block.live.push_back(live);
  block.first_due = {};
  live_units_ += live.units;
}

Follower::Progress Follower::copy(shm::Segment& queue, const Pass& pass, EntryWriter& entries) {
  Progress progress;
  Copier copier(queue, entries);
  shm::for_each_bit(queue.header().used_lanes.load(shm::acquire), [&](std::uint32_t index) {
    Lane& lane = lanes_.try_emplace(index, index).first->second;
    if (progress.stopped || !lane.walk.is_behind(queue)) {
      return;
    }
    progress.moved = true;
    progress.stopped = !lane.walk.advance(
        queue, queue.slot(shm::journal_slot), [&](const shm::LaneWalk::Step& step) {
          if (entries.size() >= pass.flush_bytes && !pass.flush()) [[unlikely]] {
            return false;
          }
          const std::size_t before = entries.size();
          if ((pass.strict || !step.message.state().is_over()) && copier.copy(index, step)) {
            remember(lane, step, entries.size() - before);
          } else {
            progress.missed = true;
          }
          return true;
        });
    progress.missed |= lane.walk.take_gap();
  });
  return progress;
}

}  // namespace warren::journal
