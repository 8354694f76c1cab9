#include "amqp/io/socket.hpp"

#include <fmt/core.h>

#include <boost/asio/connect.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/ssl/context.hpp>
#include <boost/asio/ssl/stream.hpp>
#include <boost/asio/write.hpp>

#include "amqp/login.hpp"
#include "text/display.hpp"

namespace warren::amqp {

namespace asio = boost::asio;
using asio::ip::tcp;
using boost::system::error_code;

using Tcp = asio::basic_stream_socket<tcp, asio::io_context::executor_type>;
using Tls = asio::ssl::stream<Tcp>;

template <class Stream>
class StreamSocket final : public Socket {
 public:
  template <class... Context>
  explicit StreamSocket(Tcp socket, Context&... context)
      : near_(socket.local_endpoint()),
        far_(socket.remote_endpoint()),
        stream_(std::move(socket), context...) {
    stream_.lowest_layer().set_option(tcp::no_delay(true));
    // A peer that wants no heartbeats may still vanish.
    stream_.lowest_layer().set_option(asio::socket_base::keep_alive(true));
  }

  Stream& stream() noexcept { return stream_; }

  void begin(Done done) override {
    if constexpr (std::is_same_v<Stream, Tls>) {
      // A dialer has shaken hands already.
      if (SSL_is_init_finished(stream_.native_handle()) == 0) {
        shake_hands(Tls::server, std::move(done));
        return;
      }
    }
    done({}, 0);
  }

  void shake_hands(Tls::handshake_type role, Done done)
    requires std::is_same_v<Stream, Tls>
  {
    stream_.async_handshake(role, [done = std::move(done)](const error_code& error) {
      done(error ? std::error_code(error) : std::error_code(), 0);
    });
  }

  void read(std::span<char> room, Done done) override {
    stream_.async_read_some(asio::buffer(room.data(), room.size()), adapted(std::move(done)));
  }

  void write(std::string_view bytes, Done done) override {
    // By default each system call would get 64 KiB at most.
    const auto all_at_once = [](const error_code& error, std::size_t) {
      return error ? 0 : SIZE_MAX;
    };
    asio::async_write(stream_, asio::buffer(bytes), all_at_once, adapted(std::move(done)));
  }

  // These fail only if the peer has gone, which a read reports.
  void end_output() override { ::shutdown(stream_.lowest_layer().native_handle(), SHUT_WR); }
  void mute(bool muted) override {
    const int bytes = muted ? 64 << 10 : 1;
    ::setsockopt(stream_.lowest_layer().native_handle(), SOL_SOCKET, SO_RCVLOWAT, &bytes,
                 sizeof bytes);
  }
  void close() override {
    error_code ignored;
    ignored = stream_.lowest_layer().close(ignored);
  }

  std::string peer_name() const override {
    return fmt::format(fmt::runtime(far_.address().is_v6() ? "[{}]:{}" : "{}:{}"),
                       far_.address().to_string(), far_.port());
  }

  std::shared_ptr<const Login> login(std::string user, std::string password) const override {
    return std::make_shared<Login>(Login{std::move(user), std::move(password), near_, far_});
  }

 private:
  static auto adapted(Done done) {
    return [done = std::move(done)](const error_code& error, std::size_t bytes) {
      done(error ? std::error_code(error) : std::error_code(), bytes);
    };
  }

  tcp::endpoint near_;
  tcp::endpoint far_;
  Stream stream_;
};

class Dialer::State : public std::enable_shared_from_this<State> {
 public:
  State(Loop& loop, Endpoint endpoint, Done done)
      : endpoint_(std::move(endpoint)),
        done_(std::move(done)),
        resolver_(loop.context()),
        socket_(loop.context()) {}

  void start() {
    resolver_.async_resolve(
        endpoint_.host, std::to_string(endpoint_.port), tcp::resolver::numeric_service,
        [self = shared_from_this()](const error_code& error,
                                    const tcp::resolver::results_type& found) {
          if (error || !self->done_) {
            return self->end(nullptr, "cannot find the host: " + error.message());
          }
          asio::async_connect(
              self->socket_, found,
              [self](error_code failure, const tcp::endpoint&) { self->take_connection(failure); });
        });
  }

  void give_up() {
    done_ = nullptr;
    error_code ignored;
    ignored = socket_.close(ignored);
    if (secure_) {
      secure_->close();
    }
  }

 private:
  void take_connection(error_code error) {
    try {
      if (!error && endpoint_.tls) {
        secure_ = std::make_unique<StreamSocket<Tls>>(std::move(socket_), *endpoint_.tls);
        return shake_hands();
      }
      if (!error) {
        return end(std::make_unique<StreamSocket<Tcp>>(std::move(socket_)), {});
      }
    } catch (const boost::system::system_error& gone) {
      error = gone.code();
    }
    end(nullptr, "cannot connect: " + error.message());
  }

  void shake_hands() {
    SSL* const ssl = secure_->stream().native_handle();
    const char* const host = endpoint_.host.c_str();
    if (X509_VERIFY_PARAM_set1_ip_asc(SSL_get0_param(ssl), host) != 1 &&
        (SSL_set1_host(ssl, host) != 1 || SSL_set_tlsext_host_name(ssl, host) != 1)) {
      return end(nullptr, "TLS cannot check that host's name");
    }
    secure_->shake_hands(Tls::client, [self = shared_from_this(), ssl](std::error_code error,
                                                                       std::size_t) {
      if (!error) {
        self->end(std::move(self->secure_), {});
      } else if (const long verdict = SSL_get_verify_result(ssl); verdict != X509_V_OK) {
        self->end(nullptr, fmt::format("the broker's certificate is not trusted: {}; use a host "
                                       "name that it has, and give its authority with --tls-ca",
                                       X509_verify_cert_error_string(verdict)));
      } else {
        self->end(nullptr,
                  fmt::format("TLS failed: {}; check that the port serves TLS", error.message()));
      }
    });
  }

  void end(std::unique_ptr<Socket> socket, const std::string& failure) {
    if (const Done done = std::exchange(done_, nullptr)) {
      done(std::move(socket), failure);
    }
  }

  Endpoint endpoint_;
  Done done_;
  asio::ip::basic_resolver<tcp, asio::io_context::executor_type> resolver_;
  Tcp socket_;
  std::unique_ptr<StreamSocket<Tls>> secure_;
};

Dialer::Dialer(Loop& loop, const Endpoint& endpoint, Done done)
    : state_(std::make_shared<State>(loop, endpoint, std::move(done))) {
  state_->start();
}

Dialer::~Dialer() { state_->give_up(); }

class Acceptor::State {
 public:
  State(Loop& loop, const Endpoint& endpoint)
      : acceptor_(loop.context()), retry_(loop), tls_(endpoint.tls) {
    try {
      acceptor_ = Listening(loop.context(), {asio::ip::make_address(endpoint.host), endpoint.port});
      port_ = acceptor_.local_endpoint().port();
    } catch (const boost::system::system_error& error) {
      throw Error(Errc::system,
                  fmt::format("cannot serve AMQP on {}, port {}: {}; stop what has the port, such "
                              "as RabbitMQ, or choose another",
                              label(endpoint.host), endpoint.port, error.code().message()));
    }
  }

  std::uint16_t port() const noexcept { return port_; }

  void start(OnSocket on_socket) {
    on_socket_ = std::move(on_socket);
    accept();
  }

 private:
  using Listening = asio::basic_socket_acceptor<tcp, asio::io_context::executor_type>;

  void accept() {
    acceptor_.async_accept([this](const error_code& error, Tcp socket) {
      if (error) {
        retry_.after(std::chrono::milliseconds(250), [this] { accept(); });
        return;
      }
      accept();
      if (auto wrapped = wrap(std::move(socket))) {
        on_socket_(std::move(wrapped));
      }
    });
  }

  /// Null if the peer has gone already.
  std::unique_ptr<Socket> wrap(Tcp socket) {
    try {
      if (tls_) {
        return std::make_unique<StreamSocket<Tls>>(std::move(socket), *tls_);
      }
      return std::make_unique<StreamSocket<Tcp>>(std::move(socket));
    } catch (const boost::system::system_error&) {
      return nullptr;
    }
  }

  Listening acceptor_;
  Timer retry_;
  std::shared_ptr<asio::ssl::context> tls_;
  OnSocket on_socket_;
  std::uint16_t port_ = 0;
};

Acceptor::Acceptor(Loop& loop, const Endpoint& endpoint)
    : state_(std::make_unique<State>(loop, endpoint)) {}

Acceptor::~Acceptor() = default;

std::uint16_t Acceptor::port() const noexcept { return state_->port(); }

void Acceptor::start(OnSocket on_socket) { state_->start(std::move(on_socket)); }

}  // namespace warren::amqp
