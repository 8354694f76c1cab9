#include "client/mover.hpp"

#include <map>

#include "client/death_history.hpp"
#include "client/sender.hpp"
#include "shm/census.hpp"
#include "shm/fail.hpp"

namespace warren::detail {

namespace {

class Mover {
 public:
  Mover(const Attachment& from, const Attachment* to) : from_(from), to_(to) {}

  void move(const Delivery& message) {
    const Bytes envelope = revive(envelope_, Source::envelope_bytes(message), message.queue());
    // A repeat stays marked as one.
    const shm::Draft draft{.body = message.bytes(),
                           .envelope = envelope,
                           .redelivered = message.redelivered(),
                           .lent = Source::claim_of(message).state.is_line_aligned()};
    const std::string_view target = target_of(message);
    if (sender_for(target).publish({}, draft, nullptr).reached == 0) {
      fail(Errc::full,
           "queue {:?} skips what does not fit, so the message stays in {:?}; make room, and move "
           "it again",
           target, message.queue());
    }
  }

 private:
  std::string_view target_of(const Delivery& message) const {
    const auto name = to_ != nullptr ? std::optional<std::string_view>(to_->queue->name())
                                     : message.header(last_death_queue_header);
    if (!name) {
      fail(Errc::invalid_argument,
           "a message in queue {:?} is not a dead letter, so it has no queue to go back to; name "
           "the queue to move it to",
           message.queue());
    }
    return *name;
  }

  Sender& sender_for(std::string_view name) {
    auto known = senders_.find(name);
    if (known == senders_.end()) {
      const Attachment to =
          to_ != nullptr ? *to_
                         : Attachment::make(from_.session,
                                            {.verb = Verb::find_queue, .name = std::string(name)});
      known =
          senders_.try_emplace(std::string(name), to.session, to.queue, Sender::Tenure::keep).first;
    }
    return known->second;
  }

  const Attachment& from_;
  const Attachment* to_;
  EnvelopeWriter envelope_;
  std::map<std::string, Sender, std::less<>> senders_;
};

}  // namespace

std::size_t move_messages(const Attachment& from, const Attachment* to, std::size_t max) {
  const Source::Pointer source = from.open({}, shm::Role::worker, nullptr);
  // Bounded, so that messages which die again at once cannot keep this going.
  max = std::min<std::size_t>(max, shm::count_ready(*from.queue));
  Mover mover(from, to);
  std::size_t moved = 0;
  for (Delivery message; moved < max && !from.session->stopped() && source->try_claim(message);
       ++moved) {
    try {
      mover.move(message);
    } catch (const Error& error) {
      message.release();
      throw Error(error.code(), text("{} ({} messages were moved)", error.what(), moved), moved);
    }
    message.ack();
  }
  return moved;
}

}  // namespace warren::detail
