#pragma once

#include <deque>
#include <functional>
#include <optional>

#include "amqp/codec/properties.hpp"
#include "amqp/link.hpp"
#include "bridge/options.hpp"

namespace warren::bridge {

/// The password, from wherever the options have it now. A failure is `Errc::invalid_argument`.
std::string password_of(const Options& options, const Url& url);
/// The same for the host, the port and what TLS needs.
amqp::Endpoint endpoint_of(const Options& options, const Url& url);

/// A message that was delivered or returned. It owns nothing.
struct Arrival {
  std::uint64_t tag;
  std::string_view key;
  /// Still encoded.
  std::string_view properties;
  std::string_view body;
};

/// One connection to the far broker, with one channel. Any failure ends it for good.
class Remote final : amqp::Link::Owner {
 public:
  class Owner {
   public:
    virtual void on_open() = 0;
    /// A method of the channel that answers no question, and has no content.
    virtual void on_method(const amqp::Frame& frame) = 0;
    virtual void on_message(const Arrival& message) = 0;
    virtual void on_blocked(std::optional<std::string_view> reason) = 0;
    /// A read has been handled, or output that had piled up has gone.
    virtual void proceed() = 0;
    virtual bool wants_input() const { return true; }
    /// Nothing else will be called. The code is the far broker's, or `success` if it gave none.
    virtual void on_lost(const std::string& reason, amqp::Reply code) = 0;

   protected:
    ~Owner() = default;
  };

  Remote(amqp::Loop& loop, const Options& options, const Url& url, std::string name, Owner& owner);
  Remote(Remote&&) = delete;
  ~Remote();

  const std::string& user() const noexcept { return user_; }
  bool has_room() const noexcept { return link_->has_room(); }

  template <class Method>
  void send(const Method& method) {
    link_->send(channel, method);
  }
  void publish(const amqp::BasicPublish& method, const amqp::Properties& properties,
               std::string_view body) {
    send(method);
    amqp::Buffer& out = link_->output();
    amqp::put_content(out, channel, frame_max_, [&] { properties.encode(out); }, body);
  }

  /// Calls `then` with the answer.
  template <class Method>
  void ask(const Method& method, std::function<void(const amqp::Frame&)> then) {
    send(method);
    questions_.push_back({std::move(then)});
  }
  template <class Method>
  void ask(const Method& method, amqp::Task then) {
    ask(method, [then = std::move(then)](const amqp::Frame&) { then(); });
  }
  /// Tells whether a queue or an exchange exists. If not, the channel is a new one, so this comes
  /// before any other use of it.
  template <class Declare>
  void probe(Declare method, const std::function<void(bool)>& then) {
    method.passive = true;
    ask(method, [then] { then(true); });
    questions_.back().if_refused = [then] { then(false); };
  }
  /// Probes, and declares only what is missing. What the method views must last until then.
  template <class Declare>
  void provide(const Declare& method, const amqp::Task& then) {
    probe(method, [this, method, then](bool exists) { exists ? then() : ask(method, then); });
  }

  /// Goes on reading, once the owner wants input again.
  void resume() { link_->resume(); }
  /// Takes leave after what has been sent. It ends in `on_lost`.
  void close();
  void fail(const std::string& reason, amqp::Reply code = amqp::Reply::success);

 private:
  static constexpr std::uint16_t channel = 1;

  struct Question {
    std::function<void(const amqp::Frame&)> then;
    amqp::Task if_refused{};
  };

  bool wants_input() const override { return owner_ != nullptr && owner_->wants_input(); }
  void on_input(std::string_view& input) override;
  void on_room() override { owner_->proceed(); }
  void on_closed(std::string_view reason) override;

  void greet(std::unique_ptr<amqp::Socket> socket);
  void log_in(const amqp::ConnectionStart& start);
  void tune(const amqp::ConnectionTune& proposal);
  void take_connection_method(const amqp::Frame& frame);
  void take_channel_method(const amqp::Frame& frame);
  void take_closure(const amqp::ChannelClose& closure);
  void begin_message(std::uint64_t tag, std::string_view key);
  void take_content(const amqp::Frame& frame);

  amqp::Loop& loop_;
  const Url& url_;
  std::string name_;
  std::string user_;
  std::string password_;
  std::chrono::seconds heartbeat_;
  Owner* owner_;
  amqp::Timer deadline_;
  std::optional<amqp::Dialer> dialer_;
  std::shared_ptr<amqp::Link> link_;
  std::size_t frame_max_;
  bool is_greeted_ = false;
  bool is_closing_ = false;
  std::deque<Question> questions_;

  // The message that is arriving.
  amqp::FrameType expected_ = amqp::FrameType::method;
  std::uint64_t tag_ = 0;
  std::string key_;
  std::string properties_;
  std::size_t body_bytes_ = 0;
  amqp::Buffer body_;
};

}  // namespace warren::bridge
