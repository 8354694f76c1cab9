#include "amqp/listener.hpp"

#include <sys/resource.h>

#include <list>
#include <thread>

#include "amqp/connection.hpp"
#include "amqp/exchange_methods.hpp"

namespace warren::amqp {

namespace {

/// How long clients get to hear that the listener stops.
constexpr std::chrono::milliseconds farewell_time{500};

std::size_t open_file_limit() {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  return limit.rlim_cur;
}

}  // namespace

class Listener::Running {
 public:
  explicit Running(ListenerOptions options)
      : host_(loop_, std::move(options), open_file_limit()),
        most_strangers_(std::min(host_.options.limits.connections, open_file_limit() / 8)) {
    for (const Endpoint& endpoint : host_.options.endpoints) {
      acceptors_.emplace_back(loop_, endpoint);
    }
  }
  Running(Running&&) = delete;

  ~Running() {
    if (!thread_.joinable()) {
      return;
    }
    loop_.post([this] {
      const ProtocolError error(Reply::connection_forced,
                                "broker forced connection closure with reason 'shutdown'");
      for (auto& [id, connection] : connections_) {
        connection.fail(error, no_method);
      }
      farewell_.after(farewell_time, [this] { loop_.stop(); });
      stop_if_done();
    });
    thread_.join();
  }

  std::vector<std::uint16_t> ports() const {
    std::vector<std::uint16_t> ports;
    ports.reserve(acceptors_.size());
    for (const Acceptor& acceptor : acceptors_) {
      ports.push_back(acceptor.port());
    }
    return ports;
  }

  void start(const std::filesystem::path& dir) {
    host_.dir = dir;
    const Client client =
        connect({.dir = dir, .name = "amqp", .timeout = std::chrono::seconds(30)});
    declare_standard_exchanges(client);
    for (const QueueInfo& queue : client.queues()) {
      if (QueueTraits(queue.options).quorum) {
        host_.quorum_queues.insert(queue.name);
      }
    }
    for (Acceptor& acceptor : acceptors_) {
      acceptor.start([this](std::unique_ptr<Socket> socket) { greet(std::move(socket)); });
    }
    thread_ = std::thread([this] { run(); });
  }

 private:
  void run() {
    for (;;) {
      try {
        loop_.run();
        return;
      } catch (const std::exception& error) {
        host_.log(LogLevel::error, "the AMQP listener goes on after a failure: {}", error.what());
      }
    }
  }

  void stop_if_done() {
    if (farewell_.is_set() && connections_.empty()) {
      loop_.stop();
    }
  }

  void greet(std::unique_ptr<Socket> socket) {
    if (farewell_.is_set()) {
      return;
    }
    // The oldest makes way, so that sockets which say nothing keep nobody out.
    if (!strangers_.empty() && strangers_.size() >= most_strangers_) {
      forget(*strangers_.begin());
    }
    const std::uint64_t id = ++last_id_;
    connections_.try_emplace(
        id, host_, std::move(socket),
        Connection::Events{.on_admitted = [this, id] { strangers_.erase(id); },
                           .on_gone = [this, id] { loop_.defer([this, id] { forget(id); }); }});
    strangers_.insert(id);
  }

  void forget(std::uint64_t id) {
    strangers_.erase(id);
    connections_.erase(id);
    stop_if_done();
  }

  Loop loop_;
  Host host_;
  std::size_t most_strangers_;
  std::list<Acceptor> acceptors_;
  std::map<std::uint64_t, Connection> connections_;
  /// The connections that are not open yet.
  std::set<std::uint64_t> strangers_;
  std::uint64_t last_id_ = 0;
  /// Set once the listener is stopping.
  Timer farewell_{loop_};
  std::thread thread_;
};

Listener::Listener(ListenerOptions options)
    : running_(std::make_unique<Running>(std::move(options))) {}

Listener::~Listener() = default;

std::vector<std::uint16_t> Listener::ports() const { return running_->ports(); }

void Listener::start(const std::filesystem::path& dir) { running_->start(dir); }

}  // namespace warren::amqp
