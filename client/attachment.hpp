#pragma once

#include <memory>

#include "client/source.hpp"

namespace warren::detail {

/// A mapped queue, with this client's claim to it if it is exclusive.
struct Attachment {
  std::shared_ptr<Session> session;
  std::shared_ptr<shm::Segment> queue;
  std::shared_ptr<void> ownership;

  /// Asks the daemon, with a verb that declares or finds.
  static Attachment make(const std::shared_ptr<Session>& session, const Request& request,
                         bool* created = nullptr);
  static Attachment make_private(const std::shared_ptr<Session>& session, QueueOptions options);

  /// Starts to consume.
  Source::Pointer open(const ConsumeOptions& options, shm::Role role,
                       std::shared_ptr<Credit> credit, shm::Seniority seniority = {}) const;
};

}  // namespace warren::detail
