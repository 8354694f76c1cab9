#include "client/lender.hpp"

#include "client/fan_out.hpp"
#include "shm/fail.hpp"

namespace warren::detail {

namespace {
/// Each is a file, and a mapping in every consumer. A longer backlog is copied.
constexpr std::size_t max_buffers = 256;
}  // namespace

shm::Draft Lent::draft(std::size_t used, std::size_t queues) const noexcept {
  const bool shares =
      buffer != nullptr && used > shm::Shape::max_body_bytes && buffer->has_room_for(queues);
  return {.body = bytes.first(used),
          .lent = true,
          .lender = queue.get(),
          .extent = &extent,
          .buffer = shares ? buffer : nullptr};
}

shm::SharedBuffer* Lender::shared_buffer(std::size_t bytes, std::size_t queues) {
  for (const auto& buffer : buffers_) {
    if (buffer->try_reuse(bytes, queues)) {
      return buffer.get();
    }
  }
  std::erase_if(buffers_, [](const auto& buffer) { return buffer->is_gone(); });
  auto buffer = buffers_.size() < max_buffers
                    ? shm::SharedBuffer::create(session_.board(), session_.id(), bytes, queues)
                    : nullptr;
  return buffer ? buffers_.emplace_back(std::move(buffer)).get() : nullptr;
}

Lent* Lender::lend(std::span<Outlet* const> outlets, std::size_t bytes, Refusal& refusal) {
  if (spare_.empty()) {
    spare_.push_back(std::make_unique<Lent>());
  }
  Lent& lent = *spare_.back();
  Outlet* first = nullptr;
  for (Outlet* outlet : outlets) {
    if (!outlet->queue->deleted() && outlet->queue->overflow() != Overflow::skip) {
      first = first != nullptr ? first : outlet;
      if ((refusal = check_size(*outlet->queue, bytes))) {
        return nullptr;
      }
    }
  }
  // A small loan is copied into the lane anyway, so where that has room it needs no extent.
  if (first == nullptr || first->producer.can_copy_loan(bytes)) {
    if (bytes > session_.board().memory_limit()) {
      fail(Errc::too_large, "a loan of {} bytes is over the broker's --memory; ask for less",
           bytes);
    }
    lent.heap.resize(std::max(lent.heap.size(), bytes / shm::line_bytes + 1));
    lent.bytes = {lent.heap[0].bytes.data(), bytes};
  } else if (outlets.size() > 1 && bytes >= shm::SharedBuffer::min_bytes &&
             (lent.buffer = shared_buffer(bytes, outlets.size())) != nullptr) {
    lent.bytes = {lent.buffer->body(), bytes};
  } else if ((refusal = refusal_for(*first, first->producer.lend(bytes, lent.extent)))) {
    return nullptr;
  } else {
    lent.queue = first->queue;
    lent.bytes = {lent.extent.data, bytes};
  }
  Lent* taken = spare_.back().release();
  spare_.pop_back();
  return taken;
}

void Lender::take_back(Lent* lent) noexcept {
  if (lent->buffer != nullptr) {
    std::exchange(lent->buffer, nullptr)->give_back();
  }
  if (const auto queue = std::move(lent->queue)) {
    shm::BlockPool(*queue).give_back(lent->extent);
  }
  spare_.emplace_back(lent);
}

}  // namespace warren::detail
