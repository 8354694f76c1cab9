#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <string>

#include "shm/atomic.hpp"
#include "shm/clock.hpp"
#include "shm/directory.hpp"
#include "shm/mapping.hpp"
#include "shm/processor.hpp"

namespace warren::shm {

/// How far the journal has got. See confirm.hpp.
struct Sweeps {
  Atomic<std::uint64_t> started;
  Atomic<std::uint64_t> synced;  ///< The last that reached the disk.
  Atomic<std::uint64_t> ended;   ///< The last that reached the disk or failed. A futex.
  Atomic<std::int32_t> error;    ///< The errno of the last failure.
  /// Set before the first durable queue is declared.
  Atomic<std::uint32_t> needed;
  /// Set after any queue's `unjournalled`.
  Atomic<std::uint32_t> some_unjournalled;
};

/// The file `broker`. Only the daemon writes it; clients map it read-only.
struct BrokerPage {
  Stamp stamp;
  /// Random, and the same for as long as the directory's contents last.
  std::uint64_t instance;
  /// Bumped after each change to the routes, and on retiring.
  Atomic<std::uint64_t> generation;
  /// Bumped after `routes` is replaced by a new file.
  Atomic<std::uint64_t> routes_edition;
  /// Set when the directory was deleted or reset: no daemon will serve these segments again.
  Atomic<std::uint64_t> retired;
  Atomic<std::uint64_t> memory_limit;
  alignas(line_bytes) Atomic<std::uint64_t> last_queue;
  Atomic<std::uint64_t> last_client;
  /// Set once the journal, if there was one, is replayed. Until then no client has been let in.
  Atomic<std::uint64_t> established;
  /// The instance that wrote the journal which was replayed, or 0.
  Atomic<std::uint64_t> replayed_from;
  alignas(line_bytes) Sweeps sweeps;
};

/// Where one waiting thread sleeps. Whatever a stray write leaves here costs at most a needless
/// wake-up or system call.
struct Bell {
  /// A count of rings in the low 16 bits, under the last three 16-bit hints, newest lowest.
  /// Written by whoever rings; the low half is the futex.
  Atomic<std::uint64_t> rings;
  /// `Board::awake_mark` while the owner will see a ring with no system call. Written by the owner.
  Atomic<std::uint64_t> awake;
};

enum class BellId : std::uint32_t {};

constexpr BellId bell_of(Seat seat, std::uint32_t index) noexcept {
  return BellId(raw(seat) * max_doorbells + index);
}

/// The start of the file `board`, which everyone writes. `max_doorbells` bells for each seat
/// follow.
struct BoardPage {
  Stamp stamp;
  /// The memory of all queues. An estimate, which the daemon recounts when it matters.
  Atomic<std::int64_t> memory_bytes;
  Atomic<std::int64_t> pressure_nudged_at;
  /// How many of its bells each seat has used.
  std::array<Atomic<std::uint16_t>, seat_count> bells_used;
  /// A bit for each seat whose first bell is to be rung when a sweep ends.
  std::array<Atomic<std::uint64_t>, seat_count / 64> confirming;
  /// For each exchange's counter number, the publishes that matched no queue.
  std::array<Atomic<std::uint64_t>, max_exchanges + 1> unroutable;
};

/// A request for the daemon's attention, sent without waiting. If no daemon is there to read it,
/// the next one looks at every queue anyway.
enum class Nudge : std::uint8_t {
  woke,      ///< A sleeper was woken and others were not; check that the message was taken.
  grew,      ///< The queue has memory to give back once it drains.
  deleted,   ///< An exclusive or auto-delete queue has ended.
  lent,      ///< There is a new shared buffer, to remove once nobody needs it.
  pressure,  ///< The broker's memory limit or the tmpfs refused growth.
  died,      ///< The queue has dead letters to move.
  expiring,  ///< The queue has messages that will expire.
};

/// One process's attachment to what all queues of a broker share.
class Board {
 public:
  static constexpr std::uint64_t awake_mark = 0x656b'6177'615f'7369;
  /// The hint of a ring that is about no queue in particular.
  static constexpr std::uint16_t no_hint = 0xffff;
  /// The hint of a ring that is about something in the owner's process.
  static constexpr std::uint16_t local_hint = 0xfffe;

  /// Makes the files of a new broker.
  static void create(const Directory& directory);
  /// Refuses a broker of another layout, touching nothing of it.
  static void check_layout(const Directory& directory);

  Board(Directory directory, Seat seat);

  const Directory& directory() const noexcept { return directory_; }
  Seat seat() const noexcept { return seat_; }
  BrokerPage& broker() const noexcept { return *reinterpret_cast<BrokerPage*>(broker_.data()); }
  BoardPage& page() const noexcept { return *page_; }

  std::uint64_t generation() const noexcept { return broker().generation.load(acquire); }
  bool retired() const noexcept { return broker().retired.load(acquire) != 0; }
  bool is_established() const noexcept { return broker().established.load(acquire) != 0; }
  void establish() const noexcept { broker().established.store(1, release); }
  [[noreturn]] void fail_retired() const;
  /// Fails if the directory no longer holds this broker. It follows the opening of a file by name.
  void check_current() const;
  /// Tells every client that the broker is gone for good.
  void retire();

  std::uint64_t memory_limit() const noexcept { return broker().memory_limit.load(relaxed); }
  /// The estimate of what all queues take.
  std::uint64_t memory_bytes() const noexcept {
    return std::max<std::int64_t>(page_->memory_bytes.load(relaxed), 0);
  }
  void set_memory_limit(std::uint64_t bytes) const noexcept {
    broker().memory_limit.store(bytes, relaxed);
  }
  /// Replaces the estimate with what `count` returns, keeping what others take meanwhile.
  template <class Count>
  std::uint64_t recount_memory(const Count& count) const {
    const std::uint64_t before = page_->memory_bytes.load(relaxed);
    const std::uint64_t counted = count();
    page_->memory_bytes.fetch_add(static_cast<std::int64_t>(counted - before), relaxed);
    return counted;
  }
  /// Counts `bytes` against the memory limit, unless that would pass it and they are not `forced`.
  bool take_memory(std::uint64_t bytes, bool forced) const noexcept;
  void return_memory(std::uint64_t bytes) const noexcept;

  /// For the daemon. Neither is ever given out twice.
  QueueId next_queue_id() const noexcept {
    return QueueId(broker().last_queue.fetch_add(1, relaxed) + 1);
  }
  ClientId next_client_id(Seat seat) const noexcept {
    return ClientId((broker().last_client.fetch_add(1, relaxed) + 1) * seat_count + raw(seat));
  }

  /// Gives memory to an exchange's counter, and zeroes it unless it is to be kept.
  void prepare_counter(std::uint32_t counter, bool keep) const;
  void count_unroutable(std::uint32_t counter) const noexcept;
  std::uint64_t unroutable(std::uint32_t counter) const noexcept;

  /// Gives memory to this seat's bell number `index`.
  BellId open_bell(std::uint32_t index);
  Bell& bell(BellId id);
  std::string fifo_path(BellId id) const;
  /// Whether this woke a thread from its futex. The owner of a bell `with_fifo` waits on a FIFO.
  bool ring(BellId id, std::uint16_t hint, bool with_fifo);
  /// Rings every bell of a seat. For this process's own seat it is safe in a signal handler.
  void ring_all(Seat seat);
  /// Removes what a departed client left.
  void clear_seat(Seat seat);

  void nudge(Nudge reason, QueueId queue) const noexcept;
  /// Nudges unless `last` says that somebody did within `interval`. The daemon goes on looking
  /// for longer than that.
  void nudge(Nudge reason, QueueId queue, Atomic<std::int64_t>& last,
             Duration interval) const noexcept;
  const File& nudge_fifo() const noexcept { return nudge_; }

 private:
  std::uint32_t bells_used(Seat seat) const noexcept;
  void write_fifo(BellId id) const noexcept;

  Mapping broker_;
  Directory directory_;
  Seat seat_;
  SparseMapping board_;
  BoardPage* page_;
  File nudge_;
};

}  // namespace warren::shm
