#pragma once

#include <cstddef>
#include <initializer_list>
#include <memory>
#include <ranges>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>
#include <warren/queue.hpp>

namespace warren {

namespace detail {
struct ExchangeHandle;
}

/// One binding key, a braced list of them or a range.
class Keys {
 public:
  template <class Key>
    requires std::is_convertible_v<const Key&, std::string_view>
  Keys(const Key& key) : keys_{std::string(std::string_view(key))} {}
  Keys(std::initializer_list<std::string_view> keys) : keys_(keys.begin(), keys.end()) {}
  template <std::ranges::common_range Range>
    requires std::is_convertible_v<std::ranges::range_reference_t<const Range>, std::string_view>
  Keys(const Range& keys) : keys_(std::ranges::begin(keys), std::ranges::end(keys)) {}

  auto begin() const noexcept { return keys_.begin(); }
  auto end() const noexcept { return keys_.end(); }

 private:
  std::vector<std::string> keys_;
};

/// A handle to an exchange: cheap to copy, and safe to share among threads.
class Exchange {
 public:
  explicit Exchange(std::shared_ptr<detail::ExchangeHandle> handle) noexcept
      : handle_(std::move(handle)) {}

  /// Returns the number of queues reached. If it throws, it reached none.
  std::size_t publish(std::string_view key, Bytes body) const;
  std::size_t publish(std::string_view key, Bytes body, const PublishOptions& options) const;
  Publisher publisher(std::string_view key = {}) const;

  /// A private queue, already bound with each key.
  Queue subscribe(const Keys& keys, const QueueOptions& options = {}) const;
  /// The same for a headers exchange.
  Queue subscribe(Match match, const Headers& headers, const QueueOptions& options = {}) const;

  /// Has this exchange route what `source` matches to it, in the forms of `Queue::bind`. Cycles are
  /// allowed, and a queue gets one copy however many ways lead to it.
  Exchange bind(const Exchange& source, std::string_view key, const Headers& arguments = {}) const;
  Exchange bind(const Exchange& source, Match match, const Headers& headers) const;
  Exchange bind(const Fanout& source) const;
  Exchange unbind(const Exchange& source, std::string_view key,
                  const Headers& arguments = {}) const;
  Exchange unbind(const Exchange& source, Match match, const Headers& headers) const;
  Exchange unbind(const Fanout& source) const;

  const std::string& name() const;
  ExchangeType type() const;
  /// The names of the queues that such a message would reach, sorted. It sends nothing.
  std::vector<std::string> route(std::string_view key, const Headers& headers = {},
                                 std::span<const std::string_view> more_keys = {}) const;
  /// Deletes the exchange, with the bindings from it and to it.
  void remove() const;
  /// The same, unless it is the source of a binding. Returns whether the exchange is gone.
  bool remove_if_unused() const;

 private:
  detail::ExchangeHandle& handle() const;

  std::shared_ptr<detail::ExchangeHandle> handle_;
};

/// A fanout exchange, which is an `Exchange` without keys.
class Fanout {
 public:
  explicit Fanout(Exchange exchange) noexcept : exchange_(std::move(exchange)) {}

  std::size_t publish(Bytes body) const { return exchange_.publish({}, body); }
  std::size_t publish(Bytes body, const PublishOptions& options) const {
    return exchange_.publish({}, body, options);
  }
  Publisher publisher() const { return exchange_.publisher(); }
  Queue subscribe(const QueueOptions& options = {}) const {
    return exchange_.subscribe("", options);
  }

  const std::string& name() const { return exchange_.name(); }
  void remove() const { exchange_.remove(); }
  Exchange exchange() const { return exchange_; }

 private:
  Exchange exchange_;
};

}  // namespace warren
