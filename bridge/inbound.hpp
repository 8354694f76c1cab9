#pragma once

#include <deque>

#include "amqp/codec/mapping.hpp"
#include "bridge/flow.hpp"

namespace warren::bridge {

/// From a queue of the far broker to a local queue or exchange. A message is acked there once it is
/// published here and, if it reached a durable queue, confirmed. One that is refused here stays
/// unacked, and those behind it wait.
class Inbound final : public Flow {
 public:
  struct Route {
    /// It is declared where it is missing.
    std::string queue;
    /// If set, it is provided likewise, and the queue is bound to it with each of the keys.
    std::optional<std::string> exchange{};
    ExchangeType type = ExchangeType::topic;
    std::vector<std::string> keys{};
    /// For a local exchange. Unset keeps each message's keys.
    std::optional<std::string> key{};
    Publisher destination{};
    /// Its name, if it is an exchange. Then what has crossed before is left out.
    std::optional<std::string> destination_exchange{};
    std::optional<ReplyPath> replies{};
    /// Each message goes where its request said, through the default exchange.
    bool carries_replies = false;
  };

  Inbound(Ground& ground, Card& card, const Url& url, Route route);

 private:
  /// A copy of a message that has to wait.
  struct Waiting {
    std::uint64_t tag;
    std::string key, properties, body;

    std::size_t bytes() const noexcept { return properties.size() + body.size(); }
  };

  void on_open() override;
  void on_method(const amqp::Frame& frame) override;
  void on_message(const Arrival& message) override;
  bool wants_input() const override;
  bool carry() override;
  void start_over(const std::string& reason, amqp::Reply code) override;

  void bind_from(std::size_t index);
  void consume();
  void ask_for_lag();
  bool place(const Arrival& message);
  std::optional<std::string> publish(const Arrival& message);
  std::optional<std::string> publish_reply(amqp::Properties& properties, std::string_view body);
  void settle();
  void ack_through(std::uint64_t tag, std::uint64_t carried);

  Route route_;
  amqp::Timer poll_;
  amqp::Timer next_sync_;
  amqp::Timer gathered_;
  std::chrono::steady_clock::time_point last_settled_;
  amqp::ToNative to_native_;
  std::string wrapped_;

  std::deque<Waiting> waiting_;
  std::size_t waiting_bytes_ = 0;
  /// The latest tags that have come, been published here, and been acked.
  std::uint64_t received_ = 0;
  std::uint64_t placed_ = 0;
  std::uint64_t acked_ = 0;
  /// Of the messages placed since the last ack or confirm began.
  std::uint64_t fresh_ = 0;
  bool needs_sync_ = false;
  /// Set while a confirm is under way. Its outcome counts only while this lives.
  std::shared_ptr<bool> sync_;
  /// Ready messages in the far queue, when it was last asked.
  std::uint64_t backlog_ = 0;
};

}  // namespace warren::bridge
