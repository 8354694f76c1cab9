// What the public header must allow and forbid. This file only has to compile.

#include <chrono>
#include <concepts>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>
#include <warren/warren.hpp>

namespace warren {
namespace {

template <class T>
concept MoveOnly = std::is_nothrow_move_constructible_v<T> &&
                   std::is_nothrow_move_assignable_v<T> && !std::is_copy_constructible_v<T>;
static_assert(MoveOnly<Delivery> && MoveOnly<Consumer> && MoveOnly<Publisher> && MoveOnly<Loan> &&
              MoveOnly<Caller>);
static_assert(std::copyable<Client> && std::copyable<Queue> && std::copyable<Exchange> &&
              std::copyable<Fanout>);

// A view of a temporary delivery would dangle.
template <class D>
concept Viewable = requires { std::declval<D>().text(); } || requires {
  std::declval<D>().bytes();
} || requires { std::declval<D>().template as<int>(); };
static_assert(Viewable<const Delivery&> && !Viewable<Delivery>);

template <class L>
concept Publishable = requires { std::declval<L>().publish(); };
static_assert(Publishable<Loan> && !Publishable<Loan&>);

static_assert(std::convertible_to<std::chrono::duration<double>, Timeout>);
static_assert(!std::constructible_from<Timeout, int>);
static_assert(!std::convertible_to<Delivery, bool>);
static_assert(!std::convertible_to<std::vector<int>, Bytes>);
static_assert(!std::convertible_to<std::nullptr_t, Bytes>);
static_assert(std::convertible_to<std::vector<std::string>, Keys>);

static_assert(noexcept(std::declval<const Client&>().stop()));
static_assert(noexcept(std::declval<Publisher&>().try_publish(Bytes())));
static_assert(noexcept(std::declval<Caller&>().try_call(Bytes(), std::declval<Delivery&>())));

static_assert(ConsumeOptions().dispatch == Dispatch::fair && ConsumeOptions().prefetch == 0 &&
              ConsumeOptions().ack == Ack::manual && ConsumeOptions().concurrency == 1);

// Designated initializers must follow the members' order, so that order is part of the API.
[[maybe_unused]] void name_every_option() {
  const ConnectOptions connect{.dir = {}, .name = {}, .timeout = {}, .wait = {}, .on_error = {}};
  [[maybe_unused]] const QueueOptions queue{.durable = {},
                                            .exclusive = {},
                                            .auto_delete = {},
                                            .overflow = {},
                                            .max_bytes = {},
                                            .max_messages = {},
                                            .ttl = {},
                                            .max_attempts = {},
                                            .retry_delay = {},
                                            .dead_letter = {},
                                            .preallocate = {}};
  [[maybe_unused]] const ConsumeOptions consume{
      .dispatch = {}, .prefetch = {}, .ack = {}, .concurrency = {}, .wait = {}};
  const PublishOptions publish{.correlation_id = {},
                               .reply_to = {},
                               .content_type = {},
                               .headers = {},
                               .ttl = {},
                               .mandatory = {},
                               .timeout = {},
                               .skip_full = {}};
}

}  // namespace
}  // namespace warren
