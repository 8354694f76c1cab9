#include "amqp/confirms.hpp"

namespace warren::amqp {

void Confirms::add(Outcome outcome) {
  const bool is_first = published_++ == flushed_;
  if (is_first) {
    channel_.host().loop.defer(channel_.guarded([this] { flush(); }));
  }
  // A run that waits for one sync takes in nothing that needs the next.
  if (!runs_.empty() && runs_.back().outcome == outcome &&
      (!is_first || outcome != Outcome::unsynced)) {
    runs_.back().last = published_;
  } else {
    runs_.push_back({published_, outcome});
  }
  needs_sync_ |= outcome == Outcome::unsynced;
}

void Confirms::flush() {
  flushed_ = published_;
  if (std::exchange(needs_sync_, false)) {
    const auto failure = std::make_shared<std::optional<Error>>();
    channel_.peer().sync([failure, note = channel_.guarded([this, failure, through = published_] {
      note_synced(through, *failure);
    })](const std::optional<Error>& outcome) {
      *failure = outcome;
      note();
    });
  }
  send_known();
}

void Confirms::note_synced(std::uint64_t through, const std::optional<Error>& failure) {
  for (auto run = runs_.begin(); run != runs_.end() && run->last <= through; ++run) {
    if (run->outcome == Outcome::unsynced) {
      run->outcome = failure ? Outcome::refused : Outcome::taken;
    }
  }
  send_known();
}

void Confirms::send_known() {
  while (!runs_.empty() && runs_.front().outcome != Outcome::unsynced) {
    const Run run = runs_.front();
    runs_.pop_front();
    if (!runs_.empty() && runs_.front().outcome == run.outcome) {
      continue;
    }
    const bool multiple = run.last - std::exchange(answered_, run.last) > 1;
    if (run.outcome == Outcome::taken) {
      channel_.send(BasicAck{run.last, multiple});
    } else {
      channel_.send(BasicNack{run.last, multiple, false});
    }
  }
}

}  // namespace warren::amqp
