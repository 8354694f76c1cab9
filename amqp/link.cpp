#include "amqp/link.hpp"

namespace warren::amqp {

namespace {
/// Reads grow from the first size to the second while they fill their buffer.
constexpr std::size_t least_read = std::size_t{2} << 10;
constexpr std::size_t most_read = std::size_t{128} << 10;
constexpr std::size_t kept_output = std::size_t{2} << 20;
/// A peer that streams small messages pays more to wake the listener for each than to send it. So
/// once it is seen to stream, without waiting for any answer, its input gathers between reads. Now
/// and then it has to show again that it is fast enough.
constexpr std::chrono::microseconds stream_gap{50};
constexpr std::chrono::microseconds stream_pause{150};
constexpr unsigned shortest_stream = 8;
constexpr unsigned longest_streak = 256;
/// There are two ticks to an interval.
constexpr unsigned most_silent_ticks = 5;
}  // namespace

Link::Link(Loop& loop, std::unique_ptr<Socket> socket, Owner& owner)
    : loop_(loop),
      socket_(std::move(socket)),
      owner_(&owner),
      heart_(loop),
      pause_(loop),
      read_bytes_(least_read) {}

void Link::start() {
  is_reading_ = true;
  socket_->begin([self = shared_from_this()](std::error_code error, std::size_t) {
    if (error) {
      self->lose(error.message());
    } else if (self->owner_ != nullptr) {
      self->read();
    }
  });
}

void Link::read() {
  is_reading_ = true;
  read_since_ = loop_.now();
  socket_->read(input_.room(read_bytes_).first(read_bytes_),
                [self = shared_from_this()](std::error_code error, std::size_t bytes) {
                  self->is_reading_ = false;
                  if (error) {
                    self->lose(error.message());
                    return;
                  }
                  self->note_read(bytes);
                  self->offer_input();
                });
}

void Link::note_read(std::size_t bytes) {
  silent_ticks_ = 0;
  input_.extend(bytes);
  is_behind_ = bytes == read_bytes_;
  if (is_behind_) {
    read_bytes_ = std::min(4 * bytes, most_read);
  }
  streak_ = loop_.now() - read_since_ < stream_gap ? (streak_ + 1) % longest_streak : 0;
}

void Link::read_next() {
  if (streak_ < shortest_stream || is_behind_) {
    read();
    return;
  }
  loop_.note_stream();
  socket_->mute(true);
  pause_.after(stream_pause, [this] {
    socket_->mute(false);
    read();
  });
}

void Link::offer_input() {
  const auto is_wanted = [this] {
    return owner_ != nullptr && (is_finishing_ || owner_->wants_input());
  };
  std::string_view rest = input_.view();
  if (is_wanted() && !is_finishing_) {
    owner_->on_input(rest);
  }
  input_.remove_prefix(input_.size() - (is_finishing_ ? 0 : rest.size()));
  if (is_wanted()) {
    // The next read seldom finds anything, so the answers go first.
    is_reading_ = true;
    loop_.defer_last(
        [self = shared_from_this()] { self->loop_.defer_last([self] { self->read_next(); }); });
  }
}

void Link::resume() {
  if (!is_reading_ && !std::exchange(will_resume_, true)) {
    loop_.post([self = shared_from_this()] {
      self->will_resume_ = false;
      if (!self->is_reading_) {
        self->offer_input();
      }
    });
  }
}

void Link::schedule_flush() {
  will_flush_ = true;
  loop_.defer_last([self = shared_from_this()] {
    self->will_flush_ = false;
    self->flush();
  });
}

void Link::flush() {
  if (owner_ == nullptr) {
    pending_.clear(0);
    return;
  }
  if (!writing_.empty()) {
    return;
  }
  if (pending_.empty()) {
    if (is_finishing_) {
      socket_->end_output();
    }
    return;
  }
  const bool had_room = has_room();
  writing_.swap(pending_);
  has_written_ = true;
  streak_ = 0;
  socket_->write(writing_.view(), [self = shared_from_this()](std::error_code error, std::size_t) {
    const bool was_much = self->is_writing_much();
    self->writing_.clear(kept_output);
    // What the peer sent before it went is still read, and that read ends the connection.
    if (error && !self->is_reading_) {
      self->lose(error.message());
    }
    self->has_failed_ |= static_cast<bool>(error);
    self->flush();
    if (was_much && self->owner_ != nullptr) {
      self->owner_->on_room();
    }
  });
  if (!had_room) {
    owner_->on_room();
  }
}

void Link::beat(std::chrono::seconds interval) {
  heart_.after(std::chrono::milliseconds(interval) / 2, [this, interval] { tick(interval); });
}

void Link::tick(std::chrono::seconds interval) {
  // A peer that is not being read cannot be heard, unless that is because it does not read.
  if ((is_reading_ || is_stuffed()) && ++silent_ticks_ > most_silent_ticks) {
    lose(fmt::format("missed heartbeats, timeout: {}s", interval.count()));
    return;
  }
  if (!std::exchange(has_written_, false) && writing_.empty() && !is_finishing_) {
    put_frame(output(), {FrameType::heartbeat, 0, {}});
    flush();
    has_written_ = false;
  }
  beat(interval);
}

void Link::finish() {
  is_finishing_ = true;
  output();
  resume();
}

void Link::close() {
  owner_ = nullptr;
  heart_.cancel();
  pending_.clear(0);
  socket_->close();
}

void Link::lose(std::string_view reason) {
  if (Owner* const owner = owner_) {
    close();
    owner->on_closed(reason);
  }
}

}  // namespace warren::amqp
