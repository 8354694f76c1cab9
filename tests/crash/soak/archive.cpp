#include "crash/soak/archive.hpp"

#include <stdexcept>
#include <string>

namespace warren::test::soak {
namespace {

constexpr std::string_view archive_name = "archive";
constexpr std::uint64_t archive_backlog = 1000;

void take_numbered(Consumer& consumer, std::uint64_t number) {
  Delivery delivery = consumer.try_receive();
  if (!delivery || delivery.text() != std::to_string(number)) {
    throw std::runtime_error("the archive's next message is not number " + std::to_string(number));
  }
  delivery.ack();
}

}  // namespace

Archive::Archive(const Client& mq)
    : queue_(mq.queue(archive_name, {.durable = true})), consumer_(queue_.consumer()) {}

void Archive::turn_over() {
  queue_.publish(std::to_string(published_++));
  if (published_ - acked_ > archive_backlog) {
    take_numbered(consumer_, acked_++);
  }
}

void Archive::check_restored(const Client& rebooted) const {
  Consumer consumer = rebooted.existing_queue(archive_name).consumer();
  for (std::uint64_t number = acked_; number < published_; ++number) {
    take_numbered(consumer, number);
  }
  if (consumer.try_receive()) {
    throw std::runtime_error("the journal restored a message of the archive twice");
  }
}

}  // namespace warren::test::soak
