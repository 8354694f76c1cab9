#include "warrend/amqp_service.hpp"

#include <fmt/core.h>

#include "amqp/tls.hpp"

namespace warren::program {
namespace {

amqp::Endpoint plain_endpoint(const config::AmqpSettings& settings) {
  const net::Address address = net::resolved(*settings.plain);
  if (!net::is_loopback(address) && !settings.insecure) {
    throw Error(Errc::invalid_argument,
                fmt::format("{} is beyond loopback, where others could read passwords and "
                            "messages; use TLS with --amqps, or accept that with --amqp-insecure",
                            net::url_of("amqp", address)));
  }
  return {address.host, address.port};
}

amqp::Endpoint secure_endpoint(const config::AmqpSettings& settings) {
  if (settings.tls.certificate.empty()) {
    throw Error(Errc::invalid_argument,
                "--amqps needs a certificate; name its files with --amqps-cert and --amqps-key");
  }
  const net::Address address = net::resolved(*settings.secure);
  return {address.host, address.port, amqp::make_tls_context(settings.tls)};
}

}  // namespace

AmqpService::AmqpService(const config::AmqpSettings& settings, decltype(BrokerOptions::log) log)
    : users_(settings.users, settings.has_guest) {
  amqp::ListenerOptions options;
  if (settings.plain) {
    options.endpoints.push_back(plain_endpoint(settings));
  }
  if (settings.secure) {
    options.endpoints.push_back(secure_endpoint(settings));
  }
  options.virtual_host = settings.virtual_host;
  options.refuse_login = [this](const amqp::Login& login) {
    return users_.objection_to(login, dir_);
  };
  options.is_slow_login = [this](const amqp::Login& login) { return users_.is_slow(login); };
  options.log = std::move(log);
  options.limits = settings.limits;

  for (const std::uint16_t port : listener_.emplace(options).ports()) {
    const amqp::Endpoint& endpoint = options.endpoints.at(urls_.size());
    urls_.push_back(net::url_of(endpoint.tls ? "amqps" : "amqp", {endpoint.host, port}));
  }
}

void AmqpService::start(const std::filesystem::path& dir) {
  dir_ = dir;
  listener_->start(dir);
}

}  // namespace warren::program
