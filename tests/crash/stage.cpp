#include "crash/stage.hpp"

#include <stdexcept>
#include <string>
#include <utility>

#include "support/eventually.hpp"

namespace warren::test {

Stage::Stage(std::filesystem::path dir, Client client, Ledger& ledger, Actor actor, Shape shape)
    : dir_(std::move(dir)),
      mq_(std::move(client)),
      fanout_(mq_.fanout("all")),
      shape_(shape),
      consumers_(shape.queues),
      sender_(ledger) {
  const QueueOptions options{
      .durable = shape.durable,
      .max_bytes = queue_bytes,
      .max_priority = shape.ranks ? std::optional<std::size_t>(top_priority) : std::nullopt,
      .single_active = shape.single_active,
      .max_ready_bytes = shape.max_ready_bytes};
  for (std::size_t index = 0; index < shape.queues; ++index) {
    const Queue queue = mq_.queue("queue-" + std::to_string(index), options);
    queues_.push_back(queue.created() ? queue.bind(fanout_) : queue);
    accounts_.emplace_back(ledger, actor, index, shape.dispatch == Dispatch::fair);
  }
}

Consumer& Stage::consumer(std::size_t queue) {
  auto& consumer = consumers_.at(queue);
  if (!consumer) {
    // A stopped member of a rotation keeps its share, which must not be the whole queue.
    const std::size_t prefetch = shape_.dispatch == Dispatch::round_robin ? 4 : 0;
    consumer = queues_[queue].consumer(
        {.dispatch = shape_.dispatch, .prefetch = prefetch, .wait = Wait::sleep});
  }
  return *consumer;
}

Publisher& Stage::publisher() {
  return publisher_ ? *publisher_ : publisher_.emplace(queue().publisher());
}

Publisher& Stage::sharer() { return sharer_ ? *sharer_ : sharer_.emplace(fanout_.publisher()); }

void Stage::let_go() {
  sharer_.reset();
  publisher_.reset();
  for (auto& consumer : consumers_) {
    consumer.reset();
  }
}

void Stage::publish(std::size_t size, std::size_t count) {
  for (; count > 0; --count) {
    sender_.send(1, size, [&](Bytes body) {
      shape_.ranks ? queue().publish(body, ranked(body)) : queue().publish(body);
    });
  }
}

void Stage::stream(std::size_t size, std::size_t count) {
  for (; count > 0; --count) {
    sender_.send(1, size, [&](Bytes body) {
      shape_.ranks ? publisher().publish(body, ranked(body)) : publisher().publish(body);
    });
  }
}

void Stage::share(std::size_t count) {
  for (; count > 0; --count) {
    sender_.send_loan(all(), shared_body, sharer());
  }
}

Delivery Stage::receive(std::size_t queue) {
  Delivery delivery = consumer(queue).receive(patience);
  if (!delivery) {
    throw std::runtime_error("no message came from " + queues_[queue].name());
  }
  account(queue).received(delivery);
  return delivery;
}

void Stage::settle(Delivery delivery) {
  if (delivery) {
    account().received(delivery);
    account().ack(delivery);
  }
}

void Stage::take(std::size_t count) {
  for (; count > 0; --count) {
    Delivery delivery = receive();
    account().ack(delivery);
  }
}

void Stage::take_if_ready(std::size_t count) {
  for (; count > 0; --count) {
    settle(consumer().try_receive());
  }
}

std::size_t Stage::take_ready() {
  std::size_t count = 0;
  for (std::size_t queue = 0; queue < queues_.size(); ++queue) {
    for (; Delivery delivery = consumer(queue).try_receive(); ++count) {
      account(queue).received(delivery);
      account(queue).ack(delivery);
    }
  }
  return count;
}

void Stage::churn(std::size_t laps, std::minstd_rand& dice) {
  Publisher kept = fanout_.publisher();
  for (std::size_t sent = 0; sent < laps * queue_bytes;) {
    take_ready();
    // With the queues just drained, this publish has room unless somebody else holds it all.
    sender_.send(all(), small_body, [&](Bytes body) { fanout_.publish(body); });
    share(shape_.shares ? 1 : 0);
    for (std::size_t burst = dice() % 300; burst > 0; --burst) {
      const std::size_t size =
          dice() % 200 == 0 ? large_body : smallest_body + dice() % medium_body;
      if (!sender_.try_send(all(), size, kept)) {
        break;
      }
      sent += size;
    }
    sent += small_body;
  }
}

}  // namespace warren::test
