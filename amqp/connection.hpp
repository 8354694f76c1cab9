#pragma once

#include <map>
#include <memory>

#include "amqp/channel.hpp"

namespace warren::amqp {

/// One socket from its first byte to its last: the handshake, channel 0, and the other channels.
class Connection final : Link::Owner, Channel::Owner {
 public:
  struct Events {
    /// It has logged in and taken one of the places for open connections.
    Task on_admitted;
    /// It may be destroyed once the current event has been handled.
    Task on_gone;
  };

  Connection(Host& host, std::unique_ptr<Socket> socket, Events events);
  Connection(Connection&&) = delete;
  ~Connection();

  void fail(const ProtocolError& error, MethodId cause) override;

 private:
  /// What is awaited.
  enum class Stage : std::uint8_t {
    header,
    start_ok,
    verdict,  ///< On the login. No frame is taken meanwhile, nor while waiting for a client.
    tune_ok,
    open,
    client,
    frames,
    channels,  ///< The client has said goodbye or gone, and they finish what it sent.
    close_ok,  ///< Or, if the client said goodbye first, that it closes the socket.
    end,
  };

  bool wants_input() const override;
  void on_input(std::string_view& input) override;
  void on_room() override;
  void on_closed(std::string_view reason) override;
  void on_progress() override;
  const std::string& name() const override { return name_; }

  void take_header(std::string_view& input);
  void handle(const Frame& frame);
  void handle_own(const Frame& frame, MethodId method);
  Channel& channel(std::uint16_t number);
  void log_in(const ConnectionStartOk& method);
  void conclude_login(const std::optional<std::string>& objection, std::string_view mechanism);
  void tune(const ConnectionTuneOk& method);
  void open(const ConnectionOpen& method);
  void attach(const Client& client);
  void offload(Workers& workers, MethodId cause, std::function<Task()> work);
  void resume_channels();
  void release();
  void finish();
  void set_deadline(std::chrono::milliseconds patience);

  Host& host_;
  Events events_;
  std::string name_;
  std::shared_ptr<Link> link_;
  /// Callbacks hold a weak pointer to this.
  std::shared_ptr<void> life_;
  Timer deadline_;
  Stage stage_ = Stage::header;
  bool is_closed_ = false;
  /// It has sent more while its login is being judged. Until then it is read, to see it leave.
  bool is_ahead_ = false;
  /// Some clients send `connection.close` once for each thread, and each awaits an answer.
  std::size_t closes_ = 0;
  Greeting greeting_;
  std::size_t frame_max_ = least_frame_max;
  std::uint16_t channel_max_ = 0;
  Charge place_;
  Charge descriptors_;
  std::optional<Peer> peer_;
  std::map<std::uint16_t, Channel> channels_;
};

}  // namespace warren::amqp
