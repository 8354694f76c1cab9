#include "model/stage.hpp"

#include "model/scenarios.hpp"

namespace warren::model {

Stage::Stage() {
  const shm::Directory directory(scratch_.path());
  std::filesystem::create_directory(directory.queues());
  shm::Board::create(directory);
  daemons_board_.emplace(directory, shm::Seat::daemon).set_memory_limit(std::uint64_t{1} << 30);
  board_.emplace(directory, shm::Seat::first_client);
  for (std::uint64_t id = 1; id <= 9; ++id) {
    shm::Segment::create(*board_, shm::QueueId(id), "model", {.max_bytes = shm::min_queue_bytes},
                         {});
    queues_.emplace_back(*board_, shm::QueueId(id));
  }
  constexpr std::size_t bytes = std::size_t{1} << 20;
  watch_payloads({queue().at(shm::groups_offset, bytes), bytes});
}

Verdict explore(const Script& script, std::uint64_t executions,
                const std::optional<Ordering>& weakened) {
  Stage stage;
  return explore([&] { return script.make(stage); }, executions, weakened);
}

}  // namespace warren::model
