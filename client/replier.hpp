#pragma once

#include <boost/unordered/unordered_flat_map.hpp>
#include <memory>
#include <string_view>

#include "client/prune.hpp"
#include "client/sender.hpp"

namespace warren::detail {

/// Where a reply goes: to a caller's queue by id, or to a queue by name.
struct ReplyAddress {
  const shm::Call* call = nullptr;
  std::string_view reply_to{};
  std::string_view correlation_id{};
};

/// Sends replies, and keeps a bounded cache of its callers' queues. For one thread at a time.
class Replier {
 public:
  explicit Replier(std::shared_ptr<Session> session) noexcept : session_(std::move(session)) {}

  /// The usual case of `reply`, with no call: a small reply to the last caller.
  bool try_answer(const shm::Call& call, Bytes body) {
    const shm::Call answer = call.answer();
    return call.queue() != 0 && shm::QueueId(call.queue()) == last_queue_ &&
           last_sender_->try_append({.body = body, .call = &answer});
  }
  /// Never waits. A reply that finds no room is counted, and fails its call if a note of that fits.
  [[gnu::noinline]] std::size_t reply(const ReplyAddress& to, Bytes body,
                                      const PublishOptions* options);
  void fail_call(const ReplyAddress& to, std::string_view reason);

 private:
  struct CallerQueue {
    std::shared_ptr<shm::Segment> queue;
    std::unique_ptr<Sender> sender;
  };

  Sent send(const ReplyAddress& to, Bytes body, const PublishOptions* options);
  Sender* sender_to(shm::QueueId queue);

  shm::QueueId last_queue_{};
  Sender* last_sender_ = nullptr;
  std::shared_ptr<Session> session_;
  boost::unordered_flat_map<shm::QueueId, CallerQueue> callers_;
  Pruner prune_{1024};
  std::unique_ptr<Sender> by_name_;
};

}  // namespace warren::detail
