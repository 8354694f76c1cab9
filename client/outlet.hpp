#pragma once

#include <memory>
#include <span>

#include "shm/producer.hpp"

namespace warren::detail {

/// A producer, with the mapping that it needs.
struct Outlet {
  Outlet(std::shared_ptr<shm::Segment> mapping, shm::Producer::Tenure tenure)
      : queue(std::move(mapping)), producer(*queue, tenure) {}

  std::shared_ptr<shm::Segment> queue;
  shm::Producer producer;
  /// Whether it holds a reservation for the message being sent.
  bool reserved = false;
  bool turned_away = false;
};

/// Where a key leads, and the envelope that says which key it was.
struct Route {
  std::span<Outlet* const> outlets;
  Bytes envelope;
};

}  // namespace warren::detail
