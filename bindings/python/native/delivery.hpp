#pragma once

#include <functional>
#include <warren/delivery.hpp>

#include "lease.hpp"

namespace warren::python {

/// A `Delivery` whose memory outlasts its settling while Python has views of it.
class Held final : public Viewed {
 public:
  static constexpr char type_name[] = "Delivery";

  Held(Delivery delivery, Ack ack) noexcept : native_(std::move(delivery)), ack_(ack) {}

  static void define(py::module_& module);

  bool is_unsettled() const noexcept { return native_ && !settled_; }
  bool can_come_back() const noexcept { return is_unsettled() && ack_ == Ack::manual; }
  Delivery& native() {
    if (!is_unsettled()) [[unlikely]] {
      refuse();
    }
    return native_;
  }
  std::span<const std::byte> viewable() { return native().bytes(); }

  void ack();
  /// Calls `outcome`, which gives the message to others, once it has no views.
  void give_back(std::function<void(Delivery&)> outcome);
  void retry(Timeout delay, std::string reason);
  void release();

 private:
  [[noreturn]] static void refuse();
  void unviewed() noexcept override;
  py::object detach();

  Delivery native_;
  Ack ack_;
  bool settled_ = false;
  std::function<void(Delivery&)> outcome_;
};

/// A new `Delivery`, or `None` for an empty one.
inline py::object held_or_none(Delivery delivery, Ack ack) {
  return delivery ? box<Held>(std::move(delivery), ack) : py::none();
}

}  // namespace warren::python
