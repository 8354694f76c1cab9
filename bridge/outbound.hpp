#pragma once

#include <deque>

#include "amqp/codec/mapping.hpp"
#include "bridge/flow.hpp"

namespace warren::bridge {

/// From a local queue to an exchange of the far broker. A message is acked once it and all before
/// it are confirmed. After a refusal or a lost connection the rest are released, which puts them
/// back in their places and spends no attempt, and it starts again from the first.
class Outbound final : public Flow {
 public:
  struct Route {
    Queue source;
    std::string exchange{};
    /// If set, the exchange is declared where it is missing.
    std::optional<ExchangeType> type{};
    /// Unset keeps each message's keys.
    std::optional<std::string> key{};
    /// The local exchange that feeds the source. If set, what has crossed before stays here.
    std::optional<std::string> origin{};
    std::optional<ReplyPath> replies{};
    /// Each message goes where its request said.
    bool carries_replies = false;
  };

  Outbound(Ground& ground, Card& card, const Url& url, Route route);
  ~Outbound() override;

 private:
  struct Sent {
    Delivery message;
    bool is_answered = false;
    bool is_returned = false;
  };
  /// While it has one, nobody else consumes, and so a successor starts only once all that a dead
  /// bridge held is back.
  struct Intake {
    Consumer consumer;
    std::optional<amqp::Watch> watch{};
  };

  void on_open() override;
  void on_method(const amqp::Frame& frame) override;
  void on_message(const Arrival& returned) override;
  bool carry() override;
  void start_over(const std::string& reason, amqp::Reply code) override;

  bool open_intake();
  void send(Delivery message);
  std::string_view key_of(const Delivery& message) const;
  void rewrite_headers(amqp::Properties& properties, const Delivery& message, std::string_view key);
  void prepare_request(amqp::Properties& properties);
  void answer(std::uint64_t tag, bool multiple, bool is_taken);
  void note_refusal(std::uint64_t tag, std::string reason);
  void ack_confirmed();
  void release_all();
  void step_back();

  Route route_;
  Exchange by_name_;
  std::optional<Intake> intake_;
  amqp::Timer next_turn_;
  amqp::FromNative from_native_;
  amqp::Buffer table_;
  std::string wrapped_;
  bool has_reply_queue_ = false;

  std::deque<Sent> sent_;
  /// That of the first of `sent_`.
  std::uint64_t first_tag_ = 1;
  std::size_t unanswered_ = 0;
  /// The first that was refused, and why.
  std::uint64_t refused_tag_ = UINT64_MAX;
  std::string refusal_;
  /// How many may be in flight. It starts at one and grows with each confirm, so that what will be
  /// refused seldom has others behind it.
  std::size_t allowed_ = 1;
  /// The confirms that must come before it grows.
  std::size_t probation_ = 0;
};

}  // namespace warren::bridge
