#pragma once

#include <warren/broker.hpp>

#include "bridge/card.hpp"
#include "bridge/remote.hpp"
#include "bridge/site.hpp"

namespace warren::bridge {

/// Waits that double.
class BackOff {
 public:
  std::chrono::milliseconds next() noexcept {
    return std::exchange(wait_, std::min(2 * wait_, longest));
  }
  void reset() noexcept { wait_ = shortest; }

 private:
  static constexpr std::chrono::milliseconds shortest{20};
  static constexpr std::chrono::milliseconds longest{5000};

  std::chrono::milliseconds wait_ = shortest;
};

/// What the flows of one bridge share.
struct Ground {
  amqp::Loop& loop;
  const Options& options;
  Client mq;
  Site site;
  decltype(BrokerOptions::log) log;
};

/// Writes a change of state on the card, and in the log.
void report(const decltype(BrokerOptions::log)& log, Card& card, State state, std::string reason);

/// Messages going one way over a connection of their own, so that a broker which blocks publishers
/// holds up no acks. This part connects, and connects again. What fails on the local side throws
/// out of the loop.
class Flow : protected Remote::Owner {
 public:
  Flow(Ground& ground, Card& card, const Url& url);
  Flow(Flow&&) = delete;
  virtual ~Flow() = default;

  /// Takes no more messages, settles those in flight, closes the connection and calls `then`.
  void finish(amqp::Task then);

 protected:
  /// Moves what messages it can, and returns whether none is in flight.
  virtual bool carry() = 0;
  /// The connection has gone, and all that was in flight goes back to its source.
  virtual void start_over(const std::string& reason, amqp::Reply code) = 0;

  void proceed() final;
  void on_blocked(std::optional<std::string_view> reason) final;

  Remote& remote() noexcept { return *remote_; }
  Counts& counts() noexcept { return card_.status.counts; }
  /// The channel is set up.
  void begin();
  /// Whether further messages may be taken from the source.
  bool may_take() const noexcept { return !is_blocked_ && !is_finishing_ && !pause_.is_set(); }
  /// Reports a refusal, and takes nothing until the back-off has passed.
  void hold_up(std::string reason);
  /// A message has arrived for good.
  void note_carried(std::uint64_t messages);
  /// Ends a refusal.
  void note_accepted();
  void warn(std::string_view text) const;

  Ground& ground() const noexcept { return ground_; }

 private:
  void connect();
  void on_lost(const std::string& reason, amqp::Reply code) final;
  void enter(State state, std::string reason = {});

  Ground& ground_;
  Card& card_;
  const Url& url_;
  std::optional<Remote> remote_;
  amqp::Timer redial_;
  amqp::Timer pause_;
  BackOff redial_wait_;
  BackOff refusal_wait_;
  std::chrono::steady_clock::time_point begun_;
  bool is_connected_ = false;
  bool is_begun_ = false;
  bool is_blocked_ = false;
  bool is_finishing_ = false;
  amqp::Task on_finished_;
};

/// The declaration of a durable queue on the far broker. It views the name.
inline amqp::QueueDeclare far_queue(std::string_view name) {
  amqp::QueueDeclare declare{};
  declare.queue = name;
  declare.durable = true;
  return declare;
}

inline amqp::ExchangeDeclare far_exchange(std::string_view name, ExchangeType type) {
  amqp::ExchangeDeclare declare{};
  declare.exchange = name;
  declare.type = to_string(type);
  declare.durable = true;
  return declare;
}

/// What a flow does about requests.
struct ReplyPath {
  /// The queue, on the side that requests go to, where their replies are to be sent.
  std::string queue;
  /// Starts the flow that brings those back, unless it runs.
  amqp::Task open;
};

/// Makes `properties` those of a request that is to be answered by way of `queue`. They then view
/// `wrapped`. False if the address is too long for that.
bool redirect(amqp::Properties& properties, const Site& site, std::string_view queue,
              std::string& wrapped);
/// The reverse, for the reply. It returns the queue that the reply is for, if it answers a request.
std::optional<std::string_view> direct_back(amqp::Properties& properties, const Site& site);

inline constexpr std::string_view too_long_for_replies =
    "a request's reply_to and correlation id have over 237 bytes between them, so its reply cannot "
    "come back; shorten them";
inline constexpr std::string_view stray_reply =
    "a reply lacks the correlation id of a request; have the responder copy that";

}  // namespace warren::bridge
