#include "client/attachment.hpp"

#include "shm/fail.hpp"

namespace warren::detail {

Attachment Attachment::make(const std::shared_ptr<Session>& session, const Request& request,
                            bool* created) {
  for (int tries = 0;; ++tries) {
    const Response response = session->request(request);
    auto queue = session->segment(shm::QueueId(response.id));
    // Somebody may delete the queue just after the answer.
    if (queue && !queue->deleted()) {
      if (created != nullptr) {
        *created = response.created;
      }
      auto ownership = queue->exclusive_to() == session->id() ? session->ownership(queue) : nullptr;
      return {session, std::move(queue), std::move(ownership)};
    }
    if (tries == 8) {
      fail(Errc::not_found, "queue {:?} is deleted as fast as it is declared, or its file is gone",
           request.name.value_or(""));
    }
  }
}

Attachment Attachment::make_private(const std::shared_ptr<Session>& session, QueueOptions options) {
  if (options.exclusive == false) {
    fail(Errc::invalid_argument,
         "a private queue is always exclusive; leave that option unset, or declare a named queue");
  }
  options.exclusive = true;
  return make(session, {.verb = Verb::declare_private_queue,
                        .name = session->next_private_name(),
                        .options = options});
}

Source::Pointer Attachment::open(const ConsumeOptions& options, shm::Role role,
                                 std::shared_ptr<Credit> credit, shm::Seniority seniority) const {
  if (queue->deleted()) {
    shm::fail_deleted(queue->name());
  }
  if (const auto owner = queue->exclusive_to(); owner && owner != session->id()) {
    fail(Errc::denied,
         "queue {:?} is exclusive to another client; only that one consumes, and others publish",
         queue->name());
  }
  std::uint32_t window = 0;
  if (options.dispatch == Dispatch::round_robin) {
    window =
        credit ? std::min<std::size_t>(credit->cap, UINT32_MAX) : shm::Rotation::default_window;
  }
  return Source::Pointer(
      new Source(session, queue, ownership,
                 {role, options.ack == Ack::on_receive, window, options.exclusive, seniority},
                 std::move(credit)));
}

}  // namespace warren::detail
