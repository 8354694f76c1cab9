#include "daemon/journal/journal.hpp"

#include "daemon/thread.hpp"
#include "shm/confirm.hpp"

namespace warren::journal {

namespace {

using namespace std::chrono_literals;

constexpr shm::Duration poll_interval = 10ms;
/// How far the file may be over twice its live size, while the queues are busy and at rest.
constexpr std::uint64_t busy_slack_bytes = std::uint64_t{16} << 20;
constexpr std::uint64_t idle_slack_bytes = std::uint64_t{1} << 20;
/// How much of a compaction comes between two sweeps.
constexpr std::uint64_t compaction_step_bytes = std::uint64_t{2} << 20;

}  // namespace

Journal::Journal(const BrokerOptions& options, shm::Board& board, const daemon::Log& log)
    : board_(board),
      log_(log),
      damage_(options.salvage ? Contents::Damage::skip : Contents::Damage::refuse),
      data_(options.data, board.directory().path()),
      roster_(board, log) {
  if (data_.is_named() || ::access(data_.path().c_str(), F_OK) == 0) {
    data_.open();
  }
}

void Journal::finish() {
  if (thread_.joinable()) {
    stopping_ = true;
    roster_.ring();
    thread_.join();
  }
}

void Journal::recover(const Requester& request) {
  if (data_.is_open() && board_.is_established()) {
    check_ownership(data_, damage_, board_);
  } else if (data_.is_open()) {
    replay(data_, damage_, board_, request, log_);
  }
  board_.establish();
  recovered_ = true;
  start_if_needed();
}

void Journal::post(Change change) {
  shm::expect_sweeps(board_);
  start_if_needed();
  roster_.post(std::move(change));
  roster_.ring();
}

void Journal::start_if_needed() {
  if (recovered_ && !thread_.joinable() && shm::are_sweeps_expected(board_)) {
    thread_ = daemon::start_thread([this] { run(); });
  }
}

void Journal::run() {
  for (bool is_last = false; !is_last;) {
    is_last = stopping_;
    const shm::Time due = take_turn(is_last);
    // The turn may have taken the destructor's ring.
    if (!stopping_) {
      roster_.sleep(due);
    }
  }
}

void Journal::refresh() {
  roster_.refresh([&](const Change& change) {
    for (Recorder* recorder : {current_.get(), next_.get()}) {
      if (recorder != nullptr) {
        recorder->note(change);
      }
    }
  });
}

shm::Time Journal::take_turn(bool is_last) {
  roster_.take_rings();
  if (const shm::Time due = roster_.is_requested() ? retry_soonest_ : retry_latest_;
      !is_last && shm::Clock::now() < due) {
    // The request stands, so the bell would not sleep.
    std::this_thread::sleep_until(std::min(due, shm::Clock::now() + poll_interval));
    return due;
  }
  const shm::Time now = shm::Clock::now();
  // A thrifty sweep may leave acks for later, so it answers no confirm. One that took its ticket
  // too late to be heard of here has rung for the next sweep.
  const bool answers = roster_.take_request() || is_last || !current_;
  const shm::Ticket ticket = shm::start_sweep(board_);
  try {
    const std::uint64_t written = sweep(answers);
    if (answers) {
      shm::end_sweep(board_, ticket, 0);
    }
    if (std::exchange(error_, 0) != 0) {
      log_(LogLevel::info, "the journal is being written again");
    }
    if (!next_) {
      roster_.cool(now);
    }
    if (!is_last) {
      compact(written, now);
    }
    if (is_last || !roster_.has_hot()) {
      current_->file().seal();
    }
  } catch (const std::exception& error) {
    fail_with(error, now);
    shm::end_sweep(board_, ticket, error_);
    return retry_latest_;
  }
  return next_ ? now : roster_.has_hot() ? now + poll_interval : shm::never;
}

std::uint64_t Journal::sweep(bool requested) {
  refresh();
  if (!current_) {
    start_next();
    install_next();
    return 0;
  }
  const std::uint64_t before = current_->file().size();
  current_->sweep(requested ? Follower::Effort::prompt : Follower::Effort::thrifty);
  current_->file().sync();
  return current_->file().size() - before;
}

void Journal::start_next() {
  if (!data_.is_open()) {
    data_.open();
    try {
      check_ownership(data_, Contents::Damage::refuse, board_);
    } catch (const Error&) {
      data_.close();
      throw;
    }
  }
  if (!current_ && error_ == 0 && data_.is_in_memory() &&
      !data_.path().starts_with(board_.directory().path() + '/')) {
    log_(LogLevel::warning, "{:?} is on a tmpfs, so durable queues will not outlast a reboot",
         data_.path());
  }
  next_ =
      std::make_unique<Recorder>(data_, board_.broker().instance, roster_, [this] { refresh(); });
}

void Journal::install_next() {
  next_->sweep(Follower::Effort::thorough);
  next_->file().install();
  current_ = std::move(next_);
  // If the file that was replayed turns up again, somebody has put it there.
  board_.broker().replayed_from.store(0, shm::relaxed);
  data_.reset_spare();
}

void Journal::compact(std::uint64_t written, shm::Time now) {
  const std::uint64_t slack = roster_.has_hot() ? busy_slack_bytes : idle_slack_bytes;
  if (!next_ &&
      (now < compact_soonest_ || current_->file().size() <= 2 * current_->live_bytes() + slack)) {
    return;
  }
  try {
    if (!next_) {
      start_next();
    }
    if (next_->catch_up(compaction_step_bytes + 2 * written)) {
      install_next();
    } else {
      next_->file().sync();
    }
  } catch (const DiskError& error) {
    if (next_ && next_->file().is_installed()) {
      throw;
    }
    // The journal itself is sound, so confirms go on.
    next_.reset();
    compact_soonest_ = shm::Clock::now() + 5s;
    log_(LogLevel::warning, "cannot compact the journal: {}", error.what());
  }
}

void Journal::fail_with(const std::exception& error, shm::Time started) {
  current_.reset();
  next_.reset();
  const auto* disk = dynamic_cast<const DiskError*>(&error);
  if (const int number = disk != nullptr ? disk->number() : EIO;
      std::exchange(error_, number) != number) {
    log_(LogLevel::error, "confirms fail until the journal can be written: {}", error.what());
  }
  if (error_ == ENOENT) {
    data_.close();  // The directory may be gone too, and its lock with it.
  }
  const shm::Time now = shm::Clock::now();
  retry_soonest_ = now + (now - started);
  retry_latest_ = now + 4 * (now - started) + 1s;
}

}  // namespace warren::journal
