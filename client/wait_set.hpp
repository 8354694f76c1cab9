#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "client/source.hpp"
#include "client/spinner.hpp"
#include "shm/doorbell.hpp"

namespace warren::detail {

/// The sources that one thread receives from, and the doorbell that it waits on.
///
/// A source is *hot*, and looked at on each pass, or *armed*, with a mark in its queue so that a
/// producer rings. A small set is armed only to sleep. A large one keeps its quiet sources armed,
/// so that a pass costs the same for a thousand queues as for two.
class WaitSet {
 public:
  /// A source's place in the set.
  using Index = std::uint16_t;

  explicit WaitSet(std::shared_ptr<Session> session);
  WaitSet(WaitSet&&) = delete;
  ~WaitSet();

  Session& session() const noexcept { return *session_; }
  shm::BellId bell() const noexcept { return lease_.id; }
  bool empty() const noexcept { return size_ == 0; }
  /// Ends a sleep, from any thread.
  void interrupt() const;

  Index add(Source::Pointer source);
  void remove(Index index);
  Source& source(Index index) const noexcept { return *members_[index].source; }

  /// Claims from the next source in turn that has a message. It also returns true, with `delivery`
  /// left empty, for a source whose queue is deleted. `last` says which source it was.
  bool take(Delivery& delivery) {
    if (only_ != nullptr) [[likely]] {
      return only_->try_claim(delivery) || only_->reader().deleted();
    }
    return take_in_turn(delivery);
  }
  /// The usual case of that, with no call.
  bool take_plain(Delivery& delivery) {
    return plain_ != nullptr && plain_->try_claim_plain(delivery);
  }
  Index last() const noexcept { return last_; }

  /// Waits until `take` succeeds, and returns false at the deadline or once `is_interrupted`.
  template <class IsInterrupted>
  bool wait(Delivery& delivery, Wait how, Deadline& deadline, const IsInterrupted& is_interrupted) {
    bool taken = false;
    const auto attempt = [&] {
      if (only_ != nullptr) {
        only_->reader().expect();
      }
      return is_interrupted() || (taken = take(delivery)) || session_->board().retired();
    };
    if (deadline.is_immediate()) {
      // There is nothing more to try.
    } else if (how == Wait::spin) {
      Spinner::spin(deadline, attempt);
    } else if (how == Wait::sleep || !((let_stream_gain(deadline) && attempt()) ||
                                       spinner_.spin_while_it_pays(deadline, attempt))) {
      for (bool done = false; !done && !deadline.passed();) {
        const shm::Time end = check_wait(deadline.time());
        const bool idle = get_ready_to_sleep() && !is_interrupted();
        sleep(idle ? end : shm::Time());
        done = attempt();
        pass_rings_on();
      }
    }
    if (!taken) {
      check_broker();
    }
    return taken;
  }
  /// Fails if no message will ever come again.
  void check_broker() const {
    if (session_->board().retired()) [[unlikely]] {
      session_->board().fail_retired();
    }
  }

  int open_descriptor();
  bool has_descriptor() const noexcept { return doorbell_.has_descriptor(); }
  /// Makes the descriptor readable if there is work, and else when there is some or at `alarm`.
  template <class HasOtherWork>
  void update_descriptor(shm::Time alarm, const HasOtherWork& has_other_work) {
    if (!has_work() && !has_other_work() && get_ready_to_sleep() && !has_other_work()) {
      doorbell_.light_at(std::min(alarm, due_));
    } else {
      doorbell_.light();
    }
  }

 private:
  /// The most sources that are all looked at on each pass.
  static constexpr std::size_t small_set = 8;

  struct Member {
    Source::Pointer source;
    shm::Mark mark{0};  ///< 0 while it is hot.
  };
  struct BellLease {
    explicit BellLease(Session& owner) : session(owner), id(owner.take_bell()) {}
    BellLease(BellLease&&) = delete;
    ~BellLease() { session.return_bell(id); }
    Session& session;
    shm::BellId id;
  };

  /// Pauses if this thread has just caught up with a stream, and says whether it did.
  bool let_stream_gain(Deadline& deadline) {
    shm::Reader* reader = only_ != nullptr ? &only_->reader() : nullptr;
    const std::uint64_t lines = reader != nullptr ? reader->take_streak() : 0;
    if (lines == 0 || !spinner_.pause_after(lines, deadline)) {
      return false;
    }
    reader->look_ahead();
    return true;
  }
  [[gnu::noinline]] bool take_in_turn(Delivery& delivery);
  bool has_work();
  bool has_work(Index index) const;
  void collect_rings();
  void heat(Index index);
  void heat_all();
  void arm(std::size_t spared);
  /// Arms every source and looks again. False if there is work after all.
  [[gnu::noinline]] bool get_ready_to_sleep();
  [[gnu::noinline]] void sleep(shm::Time deadline);
  [[gnu::noinline]] void pass_rings_on();
  void note_shape() noexcept;

  /// The one source, while it is hot and the bell has no descriptor.
  Source* only_ = nullptr;
  /// The same, if it has no prefetch.
  Source* plain_ = nullptr;
  Index last_ = 0;
  std::shared_ptr<Session> session_;
  Spinner spinner_;
  BellLease lease_;
  shm::Doorbell doorbell_;
  std::vector<Member> members_;
  std::vector<Index> vacancies_;
  std::vector<Index> hot_;
  std::size_t next_hot_ = 0;
  std::size_t size_ = 0;
  /// When the armed sources need a look although nothing has rung.
  shm::Time due_ = shm::never;
  bool look_at_all_when_due_ = false;
};

}  // namespace warren::detail
