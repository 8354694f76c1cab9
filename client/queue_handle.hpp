#pragma once

#include <array>
#include <memory>
#include <mutex>
#include <warren/queue.hpp>

#include "client/attachment.hpp"
#include "client/pool.hpp"
#include "client/sender.hpp"

namespace warren::detail {

class Dispatcher;
class Requester;

/// What every handle needs of its client. It does not keep the client's handlers alive.
struct Context {
  std::shared_ptr<Session> session;
  std::weak_ptr<Dispatcher> dispatcher;
};

/// What the copies of one `Queue` share.
class QueueHandle : public ForkBound {
 public:
  QueueHandle(Attachment attachment, std::weak_ptr<Dispatcher> dispatcher);
  QueueHandle(QueueHandle&&) = delete;
  ~QueueHandle();

  const Attachment& attachment() const noexcept { return attachment_; }
  Session& session() const noexcept { return *attachment_.session; }
  shm::Segment& segment() const noexcept { return *attachment_.queue; }
  std::shared_ptr<Dispatcher> dispatcher() const;

  template <class Use>
  decltype(auto) with_sender(const Use& use) {
    return senders_.with(
        [&] {
          return std::make_unique<Sender>(attachment_.session, attachment_.queue,
                                          Sender::Tenure::earn);
        },
        use);
  }
  std::string call(Bytes request, Timeout timeout);
  Delivery get(Ack ack);

 private:
  Attachment attachment_;
  std::weak_ptr<Dispatcher> dispatcher_;
  Pool<Sender> senders_;
  Pool<Requester> requesters_;
  std::mutex getting_;
  /// For each kind of ack.
  std::array<Source::Pointer, 2> getters_;
};

Queue private_queue(const Context& context, const QueueOptions& options);

}  // namespace warren::detail
