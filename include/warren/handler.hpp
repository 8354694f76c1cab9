#pragma once

#include <memory>
#include <optional>
#include <type_traits>
#include <utility>
#include <warren/delivery.hpp>

namespace warren::detail {

/// A callable that may be move-only.
template <class... Args>
class Function {
 public:
  Function() = default;

  template <class F>
    requires std::is_invocable_v<F&, Args...>
  explicit Function(F function) : callable_(std::make_unique<Holder<F>>(std::move(function))) {
    static_assert(std::is_void_v<std::invoke_result_t<F&, Args...>>,
                  "a handler returns void; use serve() to reply with a return value");
  }

  void operator()(Args... args) const { callable_->call(args...); }

 private:
  struct Callable {
    virtual ~Callable() = default;
    virtual void call(Args... args) = 0;
  };

  template <class F>
  struct Holder final : Callable {
    explicit Holder(F held) : function(std::move(held)) {}
    void call(Args... args) override { function(args...); }
    F function;
  };

  std::unique_ptr<Callable> callable_;
};

using Handler = Function<Delivery&>;
using ReplyHandler = Function<Errc, Delivery&>;
using ConfirmHandler = Function<const std::optional<Error>&>;

/// Replies, unless the request names no queue to reply to.
void answer(const Delivery& request, Bytes reply);

template <class Responder>
Handler responding(Responder responder) {
  return Handler([responder = std::move(responder)](Delivery& request) mutable {
    if constexpr (std::is_void_v<std::invoke_result_t<Responder&, Delivery&>>) {
      responder(request);
    } else {
      answer(request, responder(request));
    }
  });
}

}  // namespace warren::detail
