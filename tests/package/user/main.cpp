#include <iostream>
#include <warren/broker.hpp>

int main() {
  const auto broker = warren::Broker::temporary();
  const auto queue = broker.connect().queue("hello");
  queue.publish("embedded");
  auto consumer = queue.consumer();
  const auto message = consumer.receive(std::chrono::seconds(30));
  std::cout << message.text() << '\n';
}
