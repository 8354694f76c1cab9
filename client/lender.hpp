#pragma once

#include <memory>
#include <span>
#include <vector>

#include "client/outlet.hpp"
#include "client/refusal.hpp"
#include "client/session.hpp"
#include "shm/shared_buffer.hpp"

namespace warren::detail {

/// What a `Loan` has: a buffer that several queues will share, an extent of the first queue on its
/// route, or heap memory if it is small or has no queue.
struct Lent {
  struct alignas(shm::line_bytes) Line {
    std::array<std::byte, shm::line_bytes> bytes;
  };

  std::span<std::byte> bytes;
  shm::SharedBuffer* buffer = nullptr;
  std::shared_ptr<shm::Segment> queue;
  shm::ChunkView extent{};
  std::vector<Line> heap;

  /// The first `used` bytes, on their way to this many queues.
  shm::Draft draft(std::size_t used, std::size_t queues) const noexcept;
};

/// Finds memory for one publisher's loans, and reuses it. It never waits.
class Lender {
 public:
  explicit Lender(Session& session) noexcept : session_(session) {}

  /// Null, with the reason in `refusal`, if there is no room now.
  Lent* lend(std::span<Outlet* const> outlets, std::size_t bytes, Refusal& refusal);
  void take_back(Lent* lent) noexcept;

 private:
  shm::SharedBuffer* shared_buffer(std::size_t bytes, std::size_t queues);

  Session& session_;
  std::vector<std::unique_ptr<Lent>> spare_;
  std::vector<std::unique_ptr<shm::SharedBuffer>> buffers_;
};

}  // namespace warren::detail
