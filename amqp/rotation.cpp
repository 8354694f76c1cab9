#include "amqp/rotation.hpp"

#include <algorithm>

namespace warren::amqp {

/// Deals one queue's messages as RabbitMQ does. Consumers stand in a line, those of higher priority
/// ahead. The first takes a message and goes to the back of its priority. One that is full when a
/// message is there for it is parked, and rejoins at the back when it has room.
///
/// Only the oldest member's descriptor is watched, and only while somebody is in line.
class Rotation : public std::enable_shared_from_this<Rotation> {
 public:
  Rotation(Rotations& all, std::string queue, const QueueTraits& traits)
      : all_(all), queue_(std::move(queue)), traits_(traits), descriptors_(all.descriptors_, 3) {
    if (all.descriptors_.is_exceeded()) {
      refuse(Reply::resource_error,
             "AMQP clients have their share of {} descriptors; raise warrend's limit on open files",
             all.descriptors_.limit());
    }
    all_.by_queue_[queue_] = this;
  }
  Rotation(Rotation&&) = delete;
  ~Rotation() { all_.by_queue_.erase(queue_); }

  void join(Member& member) {
    members_.push_back(&member);
    member.rotation_ = shared_from_this();
    if (traits_.single_active) {
      choose_active();
    } else {
      line_up(member);
    }
    wake();
  }

  void leave(Member& member) {
    if (&member == members_.front()) {
      watch_.reset();
    }
    std::erase(members_, &member);
    std::erase(line_, &member);
    active_ = active_ == &member ? nullptr : active_;
    if (traits_.single_active) {
      choose_active();
    }
    wake();
  }

  void unpark(Member& member) {
    if (std::exchange(member.is_parked_, false)) {
      line_up(member);
    }
  }

  void note_settled(Member& member, bool was_full) {
    if (successor_ != nullptr) {
      choose_active();
      wake();
    } else if (was_full) {
      unpark(member);
      deal();
    }
  }

  void note_message(bool at_once) {
    if (line_.empty()) {
      return;
    }
    if (at_once || traits_.eager) {
      deal();
    } else {
      wake();
    }
  }

  void wake() {
    if (!std::exchange(is_woken_, true)) {
      if (all_.woken_.empty()) {
        all_.loop_.defer([&all = all_] { all.catch_up(); });
      }
      all_.woken_.push_back(weak_from_this());
    }
  }

  void catch_up() {
    is_woken_ = false;
    deal();
    if (!line_.empty() && first_with_room() == line_.end()) {
      unless_lost([&] { park_if_behind(); });
    }
  }

  void check() {
    if (!members_.empty() && is_deleted(*members_.front()->queue_)) {
      dissolve();
    }
  }

 private:
  using Line = std::deque<Member*>;
  /// Other sockets and queues get their turn after so many.
  static constexpr int longest_deal = 8192;

  void line_up(Member& member) {
    auto place = line_.end();
    while (place != line_.begin() && (*std::prev(place))->priority_ < member.priority_) {
      --place;
    }
    line_.insert(place, &member);
  }

  void park_until(Line::iterator end) {
    std::for_each(line_.begin(), end, [](Member* member) { member->is_parked_ = true; });
    line_.erase(line_.begin(), end);
  }

  void park_if_behind() {
    if (message_count(members_.front()->queue_->stats()) != 0) {
      park_until(line_.end());
    }
  }

  Line::iterator first_with_room() {
    return std::ranges::find_if(line_, [](Member* member) { return member->has_room(); });
  }

  /// Only the active member is ever in line. In a quorum queue one of higher priority takes over,
  /// once the active one has settled all that it holds.
  void choose_active() {
    Member* best = members_.empty() ? nullptr : members_.front();
    if (best != nullptr && traits_.quorum) {
      best = *std::ranges::max_element(members_, {}, &Member::priority_);
    }
    const bool stays =
        active_ != nullptr && (!traits_.quorum || active_->priority_ >= best->priority_);
    if (stays && successor_ == nullptr) {
      return;
    }
    line_.clear();
    successor_ = nullptr;
    if (active_ != nullptr) {
      active_->is_parked_ = false;
      if (!stays && active_->holds_any()) {
        successor_ = best;
        return;
      }
    }
    active_ = stays ? active_ : best;
    if (active_ != nullptr) {
      line_up(*active_);
    }
  }

  template <class Work>
  void unless_lost(const Work& work) {
    try {
      work();
    } catch (const Error&) {
      dissolve();
    }
  }

  void deal() {
    unless_lost([&] {
      for (int dealt = 0; dealt < longest_deal && deal_one(); ++dealt) {
      }
      if (!line_.empty() && !std::exchange(will_watch_, true)) {
        all_.loop_.defer_last([weak = weak_from_this()] {
          if (const auto self = weak.lock()) {
            self->unless_lost([&] { self->watch(); });
          }
        });
      }
    });
  }

  bool deal_one() {
    const auto place = first_with_room();
    if (place == line_.end()) {
      is_armed_ = false;
      return false;
    }
    Member& member = **place;
    // To the broker the oldest is the active one.
    Member& claimant = traits_.single_active ? *members_.front() : member;
    Delivery delivery = claimant.consumer_.try_receive();
    is_armed_ = !delivery && &claimant == members_.front();
    if (!delivery) {
      return false;
    }
    if (line_.size() > 1) {
      park_until(place);
      line_.pop_front();
      line_up(member);
    }
    member.served_at_ = ++all_.deliveries_;
    member.take(std::move(delivery));
    return true;
  }

  void watch() {
    will_watch_ = false;
    if (!line_.empty() && first_with_room() == line_.end()) {
      park_if_behind();
    }
    if (line_.empty()) {
      return;
    }
    if (!watch_ || !is_armed_) {
      // This also brings the descriptor up to date with what the others have claimed.
      const int fd = members_.front()->consumer_.fd();
      if (!watch_) {
        watch_.emplace(all_.loop_, fd, [this] { wake(); });
      }
    }
    watch_->arm();
  }

  void dissolve() {
    const auto self = shared_from_this();
    while (!members_.empty()) {
      Member& member = *members_.back();
      member.leave();
      member.lose();
    }
  }

  Rotations& all_;
  std::string queue_;
  QueueTraits traits_;
  Charge descriptors_;
  /// Oldest first.
  std::vector<Member*> members_;
  Line line_;
  Member* active_ = nullptr;
  /// Waits for `active_` to settle.
  Member* successor_ = nullptr;
  std::optional<Watch> watch_;
  bool is_woken_ = false;
  bool will_watch_ = false;
  /// The watched consumer was the last to look, and found nothing.
  bool is_armed_ = false;
};

Member::Member(Queue queue, Consumer consumer, std::int64_t priority)
    : queue_(std::move(queue)), consumer_(std::move(consumer)), priority_(priority) {}

void Member::leave() {
  if (const auto rotation = std::move(rotation_)) {
    rotation->leave(*this);
  }
  consumer_ = {};
  queue_.reset();
}

void Member::note_settled(bool was_full) {
  if (rotation_) {
    rotation_->note_settled(*this, was_full);
  }
}

void Member::resume_in_turn(std::vector<Member*> members) {
  std::ranges::sort(members, {}, &Member::served_at_);
  for (Member* member : members) {
    member->rotation_->unpark(*member);
    member->rotation_->wake();
  }
}

void Rotations::join(Member& member, const QueueTraits& traits) {
  const std::string& queue = member.queue_->name();
  check(queue);  // The name may have had another queue.
  const auto known = by_queue_.find(queue);
  const auto rotation = known != by_queue_.end() ? known->second->shared_from_this()
                                                 : std::make_shared<Rotation>(*this, queue, traits);
  rotation->join(member);
}

void Rotations::wake(std::string_view queue, bool at_once) {
  if (const auto known = by_queue_.find(queue); known != by_queue_.end()) {
    known->second->note_message(at_once);
  }
}

void Rotations::wake_later(std::string_view queue) {
  if (const auto known = by_queue_.find(queue); known != by_queue_.end()) {
    known->second->wake();
  }
}

void Rotations::catch_up() {
  while (!woken_.empty()) {
    const auto rotation = woken_.front().lock();
    woken_.pop_front();
    if (rotation) {
      rotation->catch_up();
    }
  }
}

void Rotations::check(std::string_view queue) {
  if (const auto known = by_queue_.find(queue); known != by_queue_.end()) {
    known->second->check();
  }
}

}  // namespace warren::amqp
