#include "daemon/journal/recorder.hpp"

namespace warren::journal {

namespace {

/// Small enough to stay in the cache, and to be all that a damaged byte costs.
constexpr std::size_t frame_bytes = std::size_t{256} << 10;
constexpr std::uint64_t max_passes = 256;
constexpr std::uint64_t max_chase_bytes = std::uint64_t{32} << 20;

}  // namespace

Recorder::Recorder(const DataDirectory& directory, std::uint64_t instance, Roster& roster,
                   std::function<void()> refresh)
    : roster_(roster), refresh_(std::move(refresh)), file_(directory, instance) {
  roster.describe([&](const Change& change) {
    entries_.add(change);
    if (entries_.size() >= frame_bytes) {
      file_.append(entries_);
    }
  });
  // In frames of their own, so that damage to messages leaves their queues' names.
  file_.append(entries_);
  roster.heat_all();
}

std::uint64_t Recorder::live_bytes() const { return live_bytes_ + roster_.description_bytes(); }

void Recorder::note(const Change& change) {
  if (change.tag != Tag::remove) {
    entries_.add(change);
    return;
  }
  endings_.add(change);
  if (const auto follower = followers_.extract(change.queue)) {
    live_bytes_ -= follower.mapped().live_bytes();
  }
}

template <class Work>
void Recorder::for_each_follower(const Work& work) {
  roster_.for_each_hot([&](shm::Segment& queue, bool is_last_look) {
    Follower& follower = followers_[queue.id()];
    const std::uint64_t before = follower.live_bytes();
    const bool changed = work(follower, queue, is_last_look);
    live_bytes_ += follower.live_bytes() - before;
    return changed;
  });
}

std::set<shm::QueueId> Recorder::copy(const Follower::Pass& pass, bool& stopped) {
  std::set<shm::QueueId> missed;
  refresh_();
  for_each_follower([&](Follower& follower, shm::Segment& queue, bool) {
    const Follower::Progress progress =
        stopped ? Follower::Progress() : follower.copy(queue, pass, entries_);
    if (progress.missed) {
      missed.insert(queue.id());
    }
    stopped |= progress.stopped;
    return progress.moved;
  });
  return missed;
}

void Recorder::sweep(Follower::Effort effort) {
  // Acks are collected first: whatever a consumer forwarded before one of them is published by now.
  for_each_follower([&](Follower& follower, shm::Segment& queue, bool is_last_look) {
    return follower.collect_acks(queue, is_last_look ? Follower::Effort::thorough : effort,
                                 endings_);
  });
  // A forwarded message may itself be over before a pass gets to it. Then what came of it is
  // published before the next pass, so passes go on until one misses nothing. A chain of forwards
  // that visits no queue twice is missed at most once in each, which bounds the chase.
  const std::uint64_t start = file_.size();
  Follower::Pass pass{false, frame_bytes, [&] {
                        file_.append(entries_);
                        return true;
                      }};
  std::set<shm::QueueId> ever_missed;
  for (std::uint64_t passes = 1;; ++passes, pass.strict = !pass.strict) {
    bool stopped = false;
    std::set<shm::QueueId> missed = copy(pass, stopped);
    if (missed.empty()) {
      break;
    }
    ever_missed.merge(missed);
    if (passes > ever_missed.size() + 1 &&
        (passes >= max_passes || file_.size() - start >= max_chase_bytes)) {
      break;
    }
  }
  entries_.add(endings_);
  endings_.clear();
  if (!entries_.empty()) {
    file_.append(entries_);
  }
}

bool Recorder::catch_up(std::uint64_t bytes) {
  const std::uint64_t end = file_.size() + bytes;
  bool stopped = false;
  copy({false, frame_bytes,
        [&] {
          file_.append(entries_);
          return file_.size() < end;
        }},
       stopped);
  return !stopped;
}

}  // namespace warren::journal
