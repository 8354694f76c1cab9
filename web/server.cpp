#include "web/server.hpp"

#include <fmt/core.h>

#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http/empty_body.hpp>
#include <boost/beast/http/read.hpp>
#include <boost/beast/http/string_body.hpp>
#include <boost/beast/http/write.hpp>
#include <thread>

#include "net/admission.hpp"
#include "text/display.hpp"
#include "web/host.hpp"
#include "web/site.hpp"

namespace warren::web {

namespace asio = boost::asio;
namespace http = boost::beast::http;
using asio::ip::tcp;
using boost::system::error_code;
using namespace std::chrono_literals;

namespace {

using Request = http::request<http::empty_body>;
using Response = http::response<http::string_body>;

/// Of those admitted, and again of those refused, who so cannot crowd the others out. The daemon
/// needs the rest of the process's descriptors.
constexpr long max_connections = 64;
/// For a request to arrive, and then for its response to be read.
constexpr auto patience = 30s;

Response response_with(http::status status, Document document) {
  Response response(status, 11, std::move(document.body));
  response.set(http::field::content_type, document.content_type);
  response.set(http::field::cache_control, "no-store");
  response.set("X-Content-Type-Options", "nosniff");
  response.set("Cross-Origin-Resource-Policy", "same-origin");
  response.set("Content-Security-Policy",
               "default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; "
               "img-src data:; connect-src 'self'; base-uri 'none'; form-action 'none'; "
               "frame-ancestors 'none'; require-trusted-types-for 'script'");
  return response;
}

Response refusal(http::status status, std::string_view reason) {
  return response_with(status, {"text/plain; charset=utf-8", fmt::format("{}\n", reason)});
}

}  // namespace

class Server::Loop {
 public:
  Loop(const net::Address& address, Access access) : access_(std::move(access)) {
    access_.hosts.push_back(address.host);
    try {
      const auto found = tcp::resolver(io_).resolve(address.host, std::to_string(address.port),
                                                    tcp::resolver::numeric_service);
      listener_ = tcp::acceptor(io_, *found.begin());
      endpoint_ = listener_.local_endpoint();
    } catch (const boost::system::system_error& error) {
      throw Error(Errc::system,
                  fmt::format("cannot serve HTTP on {}, port {}: {}; choose another with --http",
                              label(address.host), address.port, error.code().message()));
    }
  }
  Loop(Loop&&) = delete;

  ~Loop() {
    io_.stop();
    if (thread_.joinable()) {
      thread_.join();
    }
  }

  const tcp::endpoint& endpoint() const noexcept { return endpoint_; }

  void start(const std::filesystem::path& dir) {
    dir_ = dir;
    accept();
    thread_ = std::thread([this] { io_.run(); });
  }

 private:
  /// Each connection holds a copy of one, so its use count is their number.
  using Tally = std::shared_ptr<int>;

  struct Connection {
    tcp::socket socket;
    asio::steady_timer deadline;
    /// Why the peer is not admitted; empty if it is.
    std::string objection;
    Tally tally;
    boost::beast::flat_buffer buffer{};
    std::optional<http::request_parser<http::empty_body>> parser{};
    Response response{};
  };
  using Shared = std::shared_ptr<Connection>;

  void accept() {
    listener_.async_accept([this](const error_code& error, tcp::socket socket) {
      if (error) {
        retry_.expires_after(250ms);
        retry_.async_wait([this](const error_code&) { accept(); });
        return;
      }
      std::string objection = objection_to(socket);
      if (const Tally& tally = objection.empty() ? admitted_ : refused_;
          tally.use_count() <= max_connections) {
        read(Shared(new Connection{std::move(socket), asio::steady_timer(io_), std::move(objection),
                                   tally}));
      }
      accept();
    });
  }

  std::string objection_to(const tcp::socket& socket) const {
    if (access_.admit == Admit::anyone) {
      return {};
    }
    constexpr std::string_view remedy = "start warrend with --http-admit anyone";
    try {
      const auto user =
          net::user_at_far_end(*socket.local_endpoint().data(), *socket.remote_endpoint().data());
      if (!user) {
        return fmt::format("Only users of the broker's host are admitted. Use `ssh -L`, or {}.",
                           remedy);
      }
      return net::admits(dir_, *user)
                 ? std::string()
                 : fmt::format(
                       "The broker's directory does not admit user {}. Add that user to the "
                       "broker's --group, or {}.",
                       *user, remedy);
    } catch (const std::exception& error) {
      return fmt::format("You are not admitted: {}. Try again, or {}.", error.what(), remedy);
    }
  }

  static void set_deadline(const Shared& connection) {
    connection->deadline.expires_after(patience);
    connection->deadline.async_wait([weak = std::weak_ptr(connection)](const error_code& error) {
      if (const Shared late = weak.lock(); late && !error) {
        const tcp::socket closed = std::move(late->socket);
      }
    });
  }

  void read(const Shared& connection) {
    set_deadline(connection);
    http::async_read_header(
        connection->socket, connection->buffer, connection->parser.emplace(),
        [this, connection](const error_code& error, std::size_t) { respond(connection, error); });
  }

  void respond(const Shared& connection, const error_code& read_error) {
    const bool malformed =
        read_error.category() == error_code(http::error::bad_method).category() &&
        read_error != http::error::end_of_stream;
    if (read_error && !malformed) {
      return;
    }
    const Request& request = connection->parser->get();
    Response& response = connection->response;
    response = malformed ? refusal(http::status::bad_request, read_error.message())
                         : answer(request, connection->objection);
    response.keep_alive(response.result() == http::status::ok && connection->parser->is_done() &&
                        request.keep_alive());
    response.prepare_payload();
    if (request.method() == http::verb::head) {
      response.body().clear();
    }
    set_deadline(connection);
    http::async_write(connection->socket, response,
                      [this, connection](const error_code& error, std::size_t) {
                        const Response sent = std::move(connection->response);
                        if (!error && sent.keep_alive()) {
                          read(connection);
                        }
                      });
  }

  Response answer(const Request& request, const std::string& objection) {
    if (!objection.empty()) {
      return refusal(http::status::forbidden, objection);
    }
    if (request.count(http::field::host) != 1) {
      return refusal(http::status::bad_request, "A request needs one Host header.");
    }
    if (const std::string host(request[http::field::host]); !is_own_host(host, access_.hosts)) {
      return refusal(http::status::forbidden,
                     fmt::format("The Host {} is not this server's. Use localhost or an IP "
                                 "address, or give warrend the name with --http-hosts.",
                                 in_quotes(host)));
    }
    if (request.method() != http::verb::get && request.method() != http::verb::head) {
      Response response = refusal(http::status::method_not_allowed, "This server is read-only.");
      response.set(http::field::allow, "GET, HEAD");
      return response;
    }
    try {
      const std::string target(request.target());
      auto document = site().get(target.substr(0, target.find('?')));
      return document ? response_with(http::status::ok, std::move(*document))
                      : refusal(http::status::not_found, "There is only / and /metrics.");
    } catch (const std::exception& error) {
      return refusal(http::status::service_unavailable, error.what());
    }
  }

  /// A site keeps every queue mapped, and so a deleted one's memory, until nobody is asking.
  Site& site() {
    unused_.expires_after(patience);
    unused_.async_wait([this](const error_code& error) {
      if (!error) {
        site_.reset();
      }
    });
    return site_ ? *site_ : site_.emplace(dir_);
  }

  Access access_;
  std::filesystem::path dir_;
  std::optional<Site> site_;
  Tally admitted_ = std::make_shared<int>();
  Tally refused_ = std::make_shared<int>();
  asio::io_context io_{1};
  tcp::acceptor listener_{io_};
  tcp::endpoint endpoint_;
  asio::steady_timer retry_{io_};
  asio::steady_timer unused_{io_};
  std::thread thread_;
};

Server::Server(const net::Address& address, Access access)
    : loop_(std::make_unique<Loop>(address, std::move(access))) {}

Server::~Server() = default;

std::string Server::url() const {
  const tcp::endpoint& endpoint = loop_->endpoint();
  return net::url_of("http", {endpoint.address().to_string(), endpoint.port()}) + '/';
}

bool Server::is_on_loopback() const { return loop_->endpoint().address().is_loopback(); }

void Server::start(const std::filesystem::path& dir) { loop_->start(dir); }

}  // namespace warren::web
