#pragma once

#include <optional>

#include "client/receiver.hpp"
#include "client/reply_queue.hpp"

namespace warren::detail {

/// Makes one call at a time and waits for its reply. It is behind `Caller` and `Queue::call`.
class Requester : public ForkBound {
 public:
  Requester(const Attachment& queue, Sender::Tenure tenure);

  /// A code of `timeout` or `remote` comes with no queue.
  Refusal call(Bytes request, Delivery& reply, Timeout timeout);

 private:
  struct Line {
    explicit Line(const std::shared_ptr<Session>& session)
        : queue(session), receiver(session, {&queue.attachment(), 1}, {.ack = Ack::on_receive}) {}

    ReplyQueue queue;
    Receiver receiver;
  };

  [[gnu::noinline]] void reopen();

  std::shared_ptr<Session> session_;
  Sender sender_;
  std::optional<Line> line_;
  std::uint64_t calls_ = 0;
};

}  // namespace warren::detail
