#include "shm/sleepers.hpp"

#include "shm/precedence.hpp"

namespace warren::shm {

namespace {

using namespace std::chrono_literals;

/// Rings first and clears the mark only then, so that a waker who is stopped or killed in between
/// leaves the sleeper for the next. True if a consumer's thread woke.
bool ring(Segment& queue, std::uint32_t slot, Mark mark) {
  Atomic<std::uint64_t>& word = queue.mark(slot);
  std::uint64_t flagged = mark.bits | Mark::being_rung;
  // The flag tells a consumer with many queues which ones rang.
  if (!word.compare_exchange_strong(mark.bits, flagged, acq_rel, relaxed) && mark.bits != flagged) {
    return false;
  }
  const bool woke = queue.board().ring(mark.bell(), mark.hint(), mark.kind() == Sleep::descriptor);
  word.compare_exchange_strong(flagged, 0, relaxed, relaxed);
  return woke && mark.kind() != Sleep::observer;
}

bool awaits(const Slot& slot, Position record) {
  return slot.joined.load(relaxed) != 0 &&
         static_cast<std::int32_t>(slot.awaited[record.lane].load(relaxed) -
                                   static_cast<std::uint32_t>(record.number)) <= 0;
}

/// Whether a sleeper is rung however many others are.
bool is_always_rung(Segment& queue, Mark mark) {
  return mark.kind() == Sleep::descriptor || mark.kind() == Sleep::observer ||
         (mark.kind() == Sleep::standing &&
          queue.board().bell(mark.bell()).awake.load(relaxed) == Board::awake_mark);
}

}  // namespace

Mark announce_sleep(Segment& queue, std::uint32_t slot, Sleep kind, BellId bell,
                    std::uint16_t hint) noexcept {
  Atomic<std::uint64_t>& sleepers = queue.header().sleepers;
  std::uint64_t before = sleepers.load(relaxed);
  const Mark mark{raw(kind) | std::uint64_t{hint} << 3 | std::uint64_t{raw(bell)} << 19 |
                  before >> 1 << 43};
  queue.mark(slot).store(mark.bits, release);
  // The count changes, so a waker that has missed the mark fails to clear the flag.
  while (!sleepers.compare_exchange_weak(before, (before + 2) | 1, acq_rel, relaxed)) {
  }
  return mark;
}

void wake(Segment& queue, std::size_t count, std::optional<Position> newest) {
  QueueHeader& header = queue.header();
  std::uint64_t announced = header.sleepers.load(acquire);
  const std::uint32_t slots = queue.slots_used();
  const bool dealing = newest && header.deal.load(relaxed) != 0;
  // Those that stand by do not count as sleepers, so they cost the active consumer nothing.
  const bool passing_over = count != SIZE_MAX && header.single_active.load(relaxed) != 0;
  bool remain = true;
  // A pass that leaves marks rings the oldest; the bound keeps a restless sleeper from holding
  // this.
  for (std::uint32_t pass = 0; remain && pass <= slots && (pass == 0 || count != 0); ++pass) {
    std::uint32_t oldest_slot = 0;
    Mark oldest{0};
    std::uint32_t marks = 0;
    for (std::uint32_t slot = 0; slot < slots; ++slot) {
      const Mark mark{queue.mark(slot).load(acquire)};
      if (mark.bits == 0 || (passing_over && stands_by(queue, queue.slot(slot)))) {
        continue;
      }
      if (count >= slots || is_always_rung(queue, mark) ||
          (dealing && awaits(queue.slot(slot), *newest))) {
        count -= ring(queue, slot, mark) && count != 0 ? 1 : 0;
      } else if (++marks == 1 || mark.is_older_than(oldest)) {
        oldest = mark;
        oldest_slot = slot;
      }
    }
    if (marks != 0 && count != 0) {
      count -= ring(queue, oldest_slot, oldest) ? 1 : 0;
      --marks;
    }
    remain = marks != 0;
  }
  if (remain) {
    // The one that woke may be stopped before it claims. The daemon then rings the rest.
    queue.board().nudge(Nudge::woke, queue.id(), header.woke_nudged_at, 20ms);
  } else {
    header.sleepers.compare_exchange_strong(announced, announced & ~std::uint64_t{1}, relaxed,
                                            relaxed);
  }
}

void wake_observer(Segment& queue) {
  if (const Mark mark{queue.mark(journal_slot).load(acquire)}; mark.bits != 0) {
    ring(queue, journal_slot, mark);
  }
}

void wake_all(Segment& queue) {
  queue.announce_change();
  full_fence();  // Pairs with the fence after announce_sleep.
  if (has_sleepers(queue.header()) || queue.header().single_active.load(relaxed) != 0) {
    wake(queue, SIZE_MAX);
  }
}

void close_queue(Segment& queue) {
  queue.header().deleted.store(QueueHeader::deleted_mark, release);
  wake_all(queue);
}

void end_queue(Segment& queue) noexcept {
  try {
    close_queue(queue);
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): a damaged queue is removed all the same
  }
  queue.board().nudge(Nudge::deleted, queue.id());
}

}  // namespace warren::shm
