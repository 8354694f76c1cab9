#include "client/session.hpp"

#include <cstdio>

#include "client/deadline.hpp"
#include "shm/fail.hpp"
#include "shm/sleepers.hpp"

namespace warren::detail {

namespace {

using namespace std::chrono_literals;

/// A daemon that is there gets this long to answer, however short the timeout.
shm::Time answer_time(Deadline& deadline) {
  return std::max(deadline.time(), shm::Clock::now() + 250ms);
}

Response accepted(Response response) {
  if (response.error != Errc::ok) {
    throw Error(response.error, response.message);
  }
  return response;
}

}  // namespace

Session::Session(ConnectOptions options)
    : options_(std::move(options)),
      timeout_(options_.timeout.value_or(ConnectOptions().timeout.value_or({}))),
      directory_(options_.dir) {
  if (options_.name.empty()) {
    options_.name = std::string_view(program_invocation_short_name).substr(0, shm::max_name_bytes);
  }
  check_length("client name", options_.name);
  Deadline deadline(timeout_);
  for (Backoff backoff;;) {
    bool listening = false;
    try {
      if (directory_.verify()) {
        listening = control_.connect(directory_.socket());
        if (listening && enrol(answer_time(deadline))) {
          return;
        }
      }
    } catch (const Error& error) {
      // Files vanish under a client that a restarting daemon found without its lock.
      if (error.code() != Errc::not_found) {
        throw;
      }
    }
    control_.close();
    if (!backoff.wait(deadline)) {
      fail_no_broker(listening);
    }
  }
}

Session::~Session() { card().left = shm::ClientCard::left_mark; }

bool Session::enrol(shm::Time deadline) {
  shm::Board::check_layout(directory_);
  const auto card = control_.exchange(
      {.verb = Verb::enrol, .name = options_.name, .version = shm::layout_version}, deadline);
  if (!card) {
    return false;
  }
  id_ = shm::ClientId(accepted(*card).id);
  life_ = shm::LifeLock::take(directory_.client(id_));
  board_ = std::make_unique<shm::Board>(directory_, shm::seat_of(id_));
  return life_ && reattach(deadline);
}

bool Session::reattach(shm::Time deadline) {
  const auto attached = control_.exchange(
      {.verb = Verb::attach, .client = id_, .version = shm::layout_version}, deadline);
  if (attached && attached->error != Errc::ok) {
    control_.close();
    accepted(*attached);
  }
  return attached.has_value();
}

Response Session::request(const Request& request) {
  validate(request);
  Deadline deadline(timeout_);
  deadline.time();  // Waiting for another thread's request counts too.
  const std::lock_guard lock(control_mutex_);
  for (Backoff backoff;;) {
    bool listening = control_.connected();
    if (!listening) {
      listening = control_.connect(directory_.socket());
      board_->check_current();
      if (listening) {
        reattach(answer_time(deadline));
      }
    } else if (board_->retired()) {
      board_->fail_retired();
    }
    if (control_.connected()) {
      if (auto response = control_.exchange(request, answer_time(deadline))) {
        return accepted(std::move(*response));
      }
    }
    if (!backoff.wait(deadline)) {
      fail_no_broker(listening);
    }
  }
}

void Session::fail_no_broker(bool listening) const {
  if (listening) {
    fail(Errc::no_broker,
         "the broker in {:?} did not answer within {}; check that warrend is running and not "
         "stopped",
         directory_.path(), duration_text(timeout_));
  }
  fail(Errc::no_broker,
       "no broker is running in {:?} (waited {}); start one with `warrend`, or set WARREN_DIR to "
       "the directory of one that is",
       directory_.path(), duration_text(timeout_));
}

std::shared_ptr<shm::Segment> Session::segment(shm::QueueId id) {
  std::unique_lock lock(mutex_);
  if (const auto found = mapped_.find(id); found != mapped_.end()) {
    if (auto segment = found->second.segment.lock()) {
      return segment;
    }
  }
  std::unique_ptr<shm::Segment> opened;
  try {
    opened = std::make_unique<shm::Segment>(*board_, id);
  } catch (const Error& error) {
    if (error.code() != Errc::not_found) {
      throw;
    }
  }
  board_->check_current();
  if (!opened) {
    return nullptr;
  }
  card().touch(id);
  std::shared_ptr<shm::Segment> segment(
      opened.release(), [session = shared_from_this(), id](const shm::Segment* unused) mutable {
        delete unused;
        const auto self = std::move(session);
        const std::lock_guard erasing(self->mutex_);
        if (const auto entry = self->mapped_.find(id);
            entry != self->mapped_.end() && entry->second.segment.expired()) {
          self->mapped_.erase(entry);
        }
      });
  mapped_[id] = {segment, {}};
  return segment;
}

std::shared_ptr<void> Session::ownership(const std::shared_ptr<shm::Segment>& segment) {
  const std::lock_guard lock(mutex_);
  std::weak_ptr<void>& known = mapped_[segment->id()].ownership;
  std::shared_ptr<void> ownership = known.lock();
  if (!ownership) {
    // Done without the daemon, so that a destructor never waits for one.
    ownership.reset(segment.get(), [segment = segment](shm::Segment*) mutable {
      const auto queue = std::move(segment);
      shm::end_queue(*queue);
    });
    known = ownership;
  }
  return ownership;
}

std::vector<std::shared_ptr<shm::Segment>> Session::segments() {
  // Declared first, since the last copy of a segment takes the mutex as it goes.
  std::vector<std::shared_ptr<shm::Segment>> segments;
  const std::lock_guard lock(mutex_);
  segments.reserve(mapped_.size());
  for (const auto& [id, mapped] : mapped_) {
    if (auto segment = mapped.segment.lock()) {
      segments.push_back(std::move(segment));
    }
  }
  return segments;
}

std::string Session::next_private_name() {
  // A `reply_to` that comes back from the journal must name no queue of this broker.
  const std::lock_guard lock(mutex_);
  return text("{}{:06x}-{}-{}", shm::private_prefix, board_->broker().instance >> 40,
              raw(id_) / shm::seat_count, ++private_queues_);
}

shm::BellId Session::take_bell() {
  const std::lock_guard lock(mutex_);
  if (!free_bells_.empty()) {
    const shm::BellId id = free_bells_.back();
    free_bells_.pop_back();
    return id;
  }
  if (bells_opened_ == shm::max_doorbells) {
    fail(Errc::limit,
         "this client has {} consumers and callers, which is the limit; close some, or wait on "
         "many queues with one consumer",
         shm::max_doorbells - 1);
  }
  const shm::BellId id = board_->open_bell(bells_opened_);
  ++bells_opened_;
  return id;
}

void Session::return_bell(shm::BellId id) {
  const std::lock_guard lock(mutex_);
  free_bells_.push_back(id);
}

void Session::stop() noexcept {
  const int interrupted = errno;
  stopped_ = true;
  shm::full_fence();  // A thread whose new bell this misses sees the flag before it sleeps.
  board_->ring_all(board_->seat());
  errno = interrupted;
}

void Session::report(const Error& error) const noexcept {
  try {
    if (options_.on_error) {
      options_.on_error(error);
      return;
    }
  } catch (...) {  // NOLINT(bugprone-empty-catch): the error still goes to stderr
  }
  static_cast<void>(std::fprintf(stderr, "warren: %s\n", error.what()));
}

}  // namespace warren::detail
