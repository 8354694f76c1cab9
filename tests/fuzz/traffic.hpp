#pragma once

#include <array>
#include <memory>
#include <vector>

#include "fuzz/rig.hpp"
#include "shm/producer.hpp"
#include "shm/reader.hpp"

namespace warren::fuzz {

/// A client's sound use of one queue, which leaves lanes, pins, claims, loans and marks in it.
class Traffic {
 public:
  Traffic(shm::Board& board, shm::ClientId client, shm::QueueId queue, Input& input);

 private:
  void act(Input& input);
  void publish(shm::Producer& producer, const shm::Draft& draft);
  void share_buffer(shm::Producer& producer);

  shm::ClientId client_;
  std::shared_ptr<shm::Segment> queue_;
  std::array<shm::Producer, 2> producers_;
  std::array<shm::Reader, 2> readers_;
  std::unique_ptr<shm::SharedBuffer> buffer_;
};

}  // namespace warren::fuzz
