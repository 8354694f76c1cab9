#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <optional>
#include <random>
#include <warren/broker.hpp>

#include "crash/exhaustive.hpp"
#include "support/child.hpp"
#include "support/eventually.hpp"
#include "support/scratch_dir.hpp"

namespace warren::test {
namespace {

// Statics go in the reverse order of their first use, whenever they were filled.
template <class Handle>
std::optional<Handle>& in_a_static() {
  static std::optional<Handle> handle;
  return handle;
}

template <class Handle>
void enlist() {
  in_a_static<Handle>();
}

constexpr std::array enlisters{enlist<Broker>,   enlist<Client>, enlist<Queue>,   enlist<Publisher>,
                               enlist<Consumer>, enlist<Loan>,   enlist<Delivery>};
using Order = std::array<std::size_t, enlisters.size()>;

[[noreturn]] void exit_with_statics(const Order& order, const std::filesystem::path& dir) {
  // These two outlive the library's own statics, if it has any.
  enlist<Caller>();
  enlist<Subscription>();
  for (const std::size_t index : order) {
    enlisters.at(index)();
  }
  {
    const auto& broker = in_a_static<Broker>().emplace(
        BrokerOptions{.dir = dir / "broker", .data = dir / "data", .reset = true});
    const auto& mq = in_a_static<Client>().emplace(broker.connect({.timeout = patience}));
    const auto& queue = in_a_static<Queue>().emplace(mq.private_queue());
    auto& publisher = in_a_static<Publisher>().emplace(queue.publisher());
    auto& consumer = in_a_static<Consumer>().emplace(queue.consumer());
    publisher.publish("unsettled");
    in_a_static<Loan>() = publisher.loan(100);
    in_a_static<Delivery>() = consumer.receive();
    in_a_static<Caller>() = queue.caller();
    in_a_static<Subscription>() = queue.consume([queue](Delivery& /*delivery*/) {});
  }
  std::exit(0);
}

TEST(HandlesInStatics, AreDestroyedInAnyOrder) {
  const ScratchDir scratch;
  std::minstd_rand dice(1);
  Order order{0, 1, 2, 3, 4, 5, 6};
  do {
    if (exhaustive() || dice() % 50 == 0) {
      Child child([&] { exit_with_statics(order, scratch.path()); });
      ASSERT_EQ(child.wait(), 0) << ::testing::PrintToString(order);
    }
  } while (std::ranges::next_permutation(order).found);
}

}  // namespace
}  // namespace warren::test
