#pragma once

// The handles that a `Client` closes.

#include "client.hpp"
#include "lease.hpp"

namespace warren::python {

struct QueueHandle final : Holder<QueueHandle, Queue> {
  static constexpr char type_name[] = "Queue";
  using Holder::Holder;
  static void define(py::module_& module);
};

struct ExchangeHandle final : Holder<ExchangeHandle, Exchange> {
  static constexpr char type_name[] = "Exchange";
  using Holder::Holder;
  static void define(py::module_& module);
};

struct FanoutHandle final : Holder<FanoutHandle, Exchange> {
  static constexpr char type_name[] = "Fanout";
  using Holder::Holder;
  static void define(py::module_& module);
};

struct ConsumerHandle final : Holder<ConsumerHandle, Consumer> {
  static constexpr char type_name[] = "Consumer";
  ConsumerHandle(Consumer consumer, Ack mode) noexcept : Holder(std::move(consumer)), ack(mode) {}
  static void define(py::module_& module);

  const Ack ack;
};

struct CallerHandle final : Holder<CallerHandle, Caller> {
  static constexpr char type_name[] = "Caller";
  CallerHandle(Caller caller, std::string name) noexcept
      : Holder(std::move(caller)), queue(std::move(name)) {}
  static void define(py::module_& module);

  const std::string queue;
};

struct PublisherHandle final : Holder<PublisherHandle, Publisher> {
  static constexpr char type_name[] = "Publisher";
  using Holder::Holder;
  static void define(py::module_& module);

  /// Like `waiting`, for one thread at a time.
  template <class Function>
  auto in_turn(const Function& use) {
    const Turn turn(*this);
    if (!dropped.empty()) [[unlikely]] {
      dropped.clear();
    }
    return waiting(use);
  }

  /// Loans that ended while another thread had the turn.
  std::vector<Loan> dropped;
};

}  // namespace warren::python
