#include "shm/board.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <charconv>
#include <random>

#include "shm/fail.hpp"
#include "shm/futex.hpp"

namespace warren::shm {

namespace {

constexpr std::uint64_t seat_bytes = max_doorbells * sizeof(Bell);
constexpr std::uint64_t bells_offset = round_up(sizeof(BoardPage), seat_bytes);
constexpr std::uint64_t board_bytes = bells_offset + seat_count * seat_bytes;

/// A signal handler may not allocate.
std::array<char, 128> fifo_name(const std::string& directory, BellId id) {
  std::array<char, 128> name{};
  char* end = std::ranges::copy(directory, name.data()).out;
  end = std::ranges::copy(std::string_view("/bells/"), end).out;
  std::to_chars(end, &name.back(), raw(id));
  return name;
}

void commit_or_fail(const void* address, std::size_t bytes, const char* what) {
  if (!commit(address, bytes)) {
    errno = ENOSPC;
    fail_errno("the broker's tmpfs has no room for {}", what);
  }
}

}  // namespace

void Board::create(const Directory& directory) {
  NewFile board(directory, directory.board(), NewFile::Writers::everyone);
  std::string start(offsetof(BoardPage, unroutable), '\0');
  board.write(start.replace(0, sizeof(Stamp), object_bytes(Stamp::current())));
  board.file().resize(board_bytes);
  board.publish();

  ::unlink(directory.nudge().c_str());
  if (::mkfifo(directory.nudge().c_str(), 0600) != 0) {
    fail_errno("cannot create {:?}", directory.nudge());
  }
  directory.share(directory.nudge(), 0600);

  // Last, since this file is what says that the directory holds a broker.
  NewFile broker(directory, directory.broker(), NewFile::Writers::daemon);
  std::random_device random;
  start.assign(object_bytes(Stamp::current()));
  start.append(object_bytes(std::uniform_int_distribution<std::uint64_t>()(random)));
  start.resize(sizeof(BrokerPage));
  broker.write(start);
  broker.publish();
}

void Board::check_layout(const Directory& directory) {
  const Mapping page(directory.broker(), Mapping::Access::read);
  reinterpret_cast<const Stamp*>(page.data())->check(directory.broker());
}

Board::Board(Directory directory, Seat seat)
    : broker_(directory.broker(),
              seat == Seat::daemon ? Mapping::Access::write : Mapping::Access::read),
      directory_(std::move(directory)),
      seat_(seat),
      board_(directory_.board(), board_bytes),
      page_(reinterpret_cast<BoardPage*>(board_.at(0, sizeof(BoardPage)))),
      // Open for reading too, so that a write never raises SIGPIPE.
      nudge_(File::open(directory_.nudge(), O_RDWR | O_NONBLOCK)) {
  broker().stamp.check(directory_.broker());
  board_.at(bells_offset + raw(seat) * seat_bytes, seat_bytes);
}

void Board::fail_retired() const {
  fail(Errc::no_broker,
       "the broker in {:?} is gone: its directory was deleted or reset; start warrend and connect "
       "again",
       directory_.path());
}

void Board::check_current() const {
  const File file(::open(directory_.broker().c_str(), O_RDONLY | O_CLOEXEC | O_NOFOLLOW));
  if (!file && errno != ENOENT) {
    fail_errno("cannot open {:?}", directory_.broker());
  }
  std::uint64_t instance = 0;
  if (retired() ||
      ::pread(file.fd(), &instance, sizeof instance, offsetof(BrokerPage, instance)) < 0 ||
      instance != broker().instance) {
    fail_retired();
  }
}

void Board::retire() {
  broker().retired.store(1, release);
  broker().generation.fetch_add(1, acq_rel);
  for (auto seat = raw(Seat::first_client); seat < seat_count; ++seat) {
    ring_all(Seat{seat});
  }
}

bool Board::take_memory(std::uint64_t bytes, bool forced) const noexcept {
  const auto amount = static_cast<std::int64_t>(bytes);
  const std::uint64_t before =
      std::max<std::int64_t>(page_->memory_bytes.fetch_add(amount, relaxed), 0);
  if (forced || before + bytes <= memory_limit()) {
    return true;
  }
  return_memory(bytes);
  return false;
}

void Board::return_memory(std::uint64_t bytes) const noexcept {
  page_->memory_bytes.fetch_sub(static_cast<std::int64_t>(bytes), relaxed);
}

void Board::prepare_counter(std::uint32_t counter, bool keep) const {
  commit_or_fail(&page_->unroutable[counter], sizeof(std::uint64_t), "an exchange");
  if (!keep) {
    page_->unroutable[counter].store(0, relaxed);
  }
}

void Board::count_unroutable(std::uint32_t counter) const noexcept {
  page_->unroutable[counter].fetch_add(1, relaxed);
}

std::uint64_t Board::unroutable(std::uint32_t counter) const noexcept {
  return page_->unroutable[counter].load(relaxed);
}

BellId Board::open_bell(std::uint32_t index) {
  const BellId id = bell_of(seat_, index);
  commit_or_fail(&bell(id), sizeof(Bell), "a consumer");
  page_->bells_used[raw(seat_)].store(index + 1, release);
  return id;
}

Bell& Board::bell(BellId id) {
  std::byte* address = board_.at(bells_offset + raw(id) * sizeof(Bell), sizeof(Bell));
  // The daemon does not trust that the bell it was told of has memory.
  if (seat_ == Seat::daemon) {
    commit_or_fail(address, sizeof(Bell), "a doorbell");
  }
  return *reinterpret_cast<Bell*>(address);
}

std::string Board::fifo_path(BellId id) const { return fifo_name(directory_.path(), id).data(); }

bool Board::ring(BellId id, std::uint16_t hint, bool with_fifo) {
  Bell& rung = bell(id);
  std::uint64_t rings = rung.rings.load(relaxed);
  while (!rung.rings.compare_exchange_weak(
      rings, (rings >> 16 << 32) | (std::uint64_t{hint} << 16) | ((rings + 1) & 0xffff), acq_rel,
      relaxed)) {
  }
  full_fence();  // Pairs with Doorbell::doze: it sees this ring, or this sees it dozing.
  if (rung.awake.load(relaxed) == awake_mark) {
    return false;
  }
  if (with_fifo) {
    write_fifo(id);
  }
  return (!with_fifo || hint >= local_hint) && futex_wake(rung.rings);
}

void Board::write_fifo(BellId id) const noexcept {
  const File fifo(::open(fifo_name(directory_.path(), id).data(),
                         O_RDWR | O_NONBLOCK | O_CLOEXEC | O_NOFOLLOW));
  // A FIFO that is full is readable already, and one that is missing has no reader.
  [[maybe_unused]] const ssize_t written = ::write(fifo.fd(), "", 1);
}

std::uint32_t Board::bells_used(Seat seat) const noexcept {
  return std::min<std::uint32_t>(page_->bells_used[raw(seat)].load(acquire), max_doorbells);
}

void Board::ring_all(Seat seat) {
  for (std::uint32_t index = bells_used(seat); index-- > 0;) {
    ring(bell_of(seat, index), no_hint, true);
  }
}

void Board::clear_seat(Seat seat) {
  for (std::uint32_t index = bells_used(seat); index-- > 0;) {
    ::unlink(fifo_path(bell_of(seat, index)).c_str());
  }
  page_->bells_used[raw(seat)].store(0, relaxed);
  page_->confirming[raw(seat) / 64].fetch_and(~(std::uint64_t{1} << raw(seat) % 64), relaxed);
}

void Board::nudge(Nudge reason, QueueId queue) const noexcept {
  const std::uint64_t message = raw(queue) << 8 | raw(reason);
  // A daemon that finds the FIFO full looks at every queue.
  [[maybe_unused]] const ssize_t written = ::write(nudge_.fd(), &message, sizeof message);
}

void Board::nudge(Nudge reason, QueueId queue, Atomic<std::int64_t>& last,
                  Duration interval) const noexcept {
  const std::int64_t now = coarse_now().time_since_epoch().count();
  const std::uint64_t elapsed = static_cast<std::uint64_t>(now) - last.load(relaxed);
  if (seat_ != Seat::daemon && elapsed >= static_cast<std::uint64_t>(interval.count())) {
    nudge(reason, queue);
    last.store(now, relaxed);
  }
}

}  // namespace warren::shm
