#include "fuzz/traffic.hpp"

namespace warren::fuzz {

namespace {

/// Zeros, so that the words which `Image` finds in use are the queue's own.
constexpr std::array<std::byte, 5000> blank{};

}  // namespace

Traffic::Traffic(shm::Board& board, shm::ClientId client, shm::QueueId queue, Input& input)
    : client_(client),
      queue_(std::make_shared<shm::Segment>(board, queue)),
      producers_{shm::Producer(*queue_, shm::Producer::Tenure::keep),
                 shm::Producer(*queue_, shm::Producer::Tenure::borrow)},
      readers_{shm::Reader(*queue_, {.role = shm::Role::consumer}),
               shm::Reader(*queue_, {.role = shm::Role::consumer,
                                     .spends = input.ConsumeBool(),
                                     .window = input.ConsumeBool() ? 2U : 0U})} {
  for (std::size_t left = pick(input, 32); left > 0; --left) {
    act(input);
  }
}

void Traffic::act(Input& input) {
  const std::size_t choice = pick(input, 28);
  shm::Producer& producer = producers_[choice % 2];
  shm::Reader& reader = readers_[choice % 2];
  shm::Claim claim{};
  switch (choice / 2) {
    case 0:
      if (reader.try_claim(claim)) {
        reader.ack_here(claim);
      }
      break;
    case 1:
      reader.try_claim(claim);
      break;
    case 2:
      if (readers_[0].try_claim(claim)) {
        readers_[0].retry(claim, std::chrono::milliseconds(choice % 2), "failed");
      }
      break;
    case 3:
      shm::announce_sleep(*queue_, reader.slot(), shm::Sleep(pick(input, 4)),
                          queue_->board().open_bell(choice % 2), 0);
      break;
    case 4:
      if (shm::ChunkView extent{}; !buffer_ && producer.lend(2000, extent) == shm::Room::enough) {
        share_buffer(producer);
      }
      break;
    case 5:
      publish(producer, {Bytes(blank.data(), blank.size())});
      break;
    case 6:
      publish(producer, {Bytes(blank.data(), 8), Bytes(blank.data(), 400)});
      break;
    case 7:
      if (reader.try_claim(claim)) {
        reader.reject(claim, shm::Cause::rejected, choice % 2 == 0 ? "wrong" : "");
      }
      break;
    case 8:
      publish(producer, {.body = Bytes(blank.data(), 8), .expiry = shm::Clock::now()});
      break;
    default:
      publish(producer, {Bytes(blank.data(), choice % 3 * 60)});
  }
}

void Traffic::publish(shm::Producer& producer, const shm::Draft& draft) {
  if (producer.reserve(draft) == shm::Room::enough) {
    producer.fill(draft);
    if (draft.buffer != nullptr) {
      draft.buffer->refer(queue_, producer.reference());
    }
    producer.commit();
    producer.notify();
  }
}

void Traffic::share_buffer(shm::Producer& producer) {
  buffer_ = shm::SharedBuffer::create(queue_->board(), client_, shm::SharedBuffer::min_bytes, 2);
  if (buffer_) {
    publish(producer, {.body = Bytes(buffer_->body(), shm::SharedBuffer::min_bytes),
                       .lent = true,
                       .buffer = buffer_.get()});
    buffer_->give_back();
  }
}

}  // namespace warren::fuzz
