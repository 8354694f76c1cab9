#include "daemon/server.hpp"

#include <fcntl.h>
#include <sys/socket.h>

#include <boost/asio/io_context.hpp>
#include <boost/asio/local/stream_protocol.hpp>
#include <boost/asio/posix/stream_descriptor.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/read.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/write.hpp>
#include <list>

namespace warren::daemon {

namespace asio = boost::asio;
using Local = asio::local::stream_protocol;
using boost::system::error_code;

class Server::Loop {
 public:
  explicit Loop(Daemon& daemon) : daemon_(daemon) {
    // Asio leaves close-on-exec off, so the sockets are made here. An embedding program's children
    // would otherwise hold them open.
    const std::string path = daemon.directory().socket();
    const std::string draft = daemon.directory().path() + "/.ctl";
    ::unlink(draft.c_str());
    listener_.assign(Local(), ::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
    listener_.bind(draft);
    listener_.listen();
    daemon.directory().share(draft, 0600);
    std::filesystem::rename(draft, path);
    accept();
    for (const int fd : daemon.descriptors()) {
      watch(watched_.emplace_back(io_, ::fcntl(fd, F_DUPFD_CLOEXEC, 0)));
    }
  }

  void run() {
    step();
    io_.run();
  }
  void stop() { io_.stop(); }

  void open_to_others() {
    asio::post(io_, [this] {
      open_ = true;
      for (const Shared& connection : std::exchange(early_, {})) {
        read_length(connection);
      }
    });
  }

 private:
  /// One request is read, and its response written, before the next is read. So a client that never
  /// reads costs one response's memory and nothing else.
  struct Connection {
    Local::socket socket;
    Peer peer;
    std::string bytes{};
  };
  using Shared = std::shared_ptr<Connection>;

  void step() {
    const shm::Time due = daemon_.step(shm::Clock::now());
    if (std::exchange(due_, due) == due) {
      return;
    }
    timer_.expires_at(due);
    if (due != shm::never) {
      timer_.async_wait([this](const error_code& error) {
        if (!error) {
          due_ = {};
          step();
        }
      });
    }
  }

  void watch(asio::posix::stream_descriptor& descriptor) {
    descriptor.async_wait(asio::posix::descriptor_base::wait_read, [&, this](const error_code&) {
      step();
      watch(descriptor);
    });
  }

  void accept() {
    listener_.async_wait(Local::acceptor::wait_read, [this](const error_code&) {
      const int fd = ::accept4(listener_.native_handle(), nullptr, nullptr, SOCK_CLOEXEC);
      if (fd < 0 && errno != EAGAIN && errno != ECONNABORTED) {
        daemon_.log()(LogLevel::error, "cannot accept a client: {}; raise `ulimit -n`",
                      std::generic_category().message(errno));
        retry_.expires_after(std::chrono::milliseconds(250));
        retry_.async_wait([this](const error_code&) { accept(); });
        return;
      }
      if (fd >= 0) {
        ucred credentials{};
        socklen_t size = sizeof credentials;
        ::getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &credentials, &size);
        const auto connection =
            std::make_shared<Connection>(Connection{{io_, Local(), fd}, {credentials.pid}});
        if (open_ || credentials.pid == ::getpid()) {
          read_length(connection);
        } else {
          early_.push_back(connection);
        }
      }
      accept();
    });
  }

  /// A completion handler that goes on with `next`, or lets the connection go.
  auto then(const Shared& connection, void (Loop::*next)(const Shared&)) {
    return [this, connection, next](const error_code& error, std::size_t) {
      if (error) {
        drop(*connection);
      } else {
        (this->*next)(connection);
      }
    };
  }

  void drop(const Connection& connection) {
    daemon_.disconnect(connection.peer);
    step();
  }

  void read_length(const Shared& connection) {
    connection->bytes = std::string(detail::length_bytes, '\0');
    connection->bytes.shrink_to_fit();
    asio::async_read(connection->socket, asio::buffer(connection->bytes),
                     then(connection, &Loop::read_request));
  }

  void read_request(const Shared& connection) {
    const std::size_t length = detail::decode_length(connection->bytes.data());
    if (length > detail::max_request_bytes) {
      drop(*connection);
      return;
    }
    connection->bytes.resize(length);
    asio::async_read(connection->socket, asio::buffer(connection->bytes),
                     then(connection, &Loop::respond));
  }

  void respond(const Shared& connection) {
    // Whatever happened before the request was sent shows in the response.
    step();
    connection->bytes = daemon_.respond(connection->bytes, connection->peer);
    asio::async_write(connection->socket, asio::buffer(connection->bytes),
                      then(connection, &Loop::read_length));
  }

  Daemon& daemon_;
  asio::io_context io_{1};
  Local::acceptor listener_{io_};
  asio::steady_timer timer_{io_};
  asio::steady_timer retry_{io_};
  shm::Time due_ = shm::never;
  std::list<asio::posix::stream_descriptor> watched_;
  bool open_ = false;
  std::vector<Shared> early_;
};

Server::Server(Daemon& daemon) : loop_(std::make_unique<Loop>(daemon)) {}

Server::~Server() = default;

void Server::run() { loop_->run(); }

void Server::stop() { loop_->stop(); }

void Server::open_to_others() { loop_->open_to_others(); }

}  // namespace warren::daemon
