#include "amqp/tls.hpp"

#include <openssl/ssl.h>

#include <boost/asio/ssl/context.hpp>

#include "amqp/openssl.hpp"
#include "text/display.hpp"

namespace warren::amqp {
namespace {

void expect_loaded(bool loaded, std::string_view what, const std::filesystem::path& file,
                   std::string_view remedy) {
  if (!loaded) {
    throw Error(Errc::invalid_argument,
                fmt::format("cannot use {} as {}: {}; {}", in_quotes(file.native()), what,
                            take_openssl_error(), remedy));
  }
}

void require_client_certificates(SSL_CTX* context, const std::filesystem::path& authorities) {
  expect_loaded(SSL_CTX_load_verify_file(context, authorities.c_str()) == 1,
                "the clients' certificate authority", authorities,
                "give --amqps-client-ca a readable file of PEM certificates");
  // Java picks its certificate by these names.
  SSL_CTX_set_client_CA_list(context, SSL_load_client_CA_file(authorities.c_str()));
  SSL_CTX_set_verify(context, SSL_VERIFY_PEER | SSL_VERIFY_FAIL_IF_NO_PEER_CERT, nullptr);
}

std::shared_ptr<boost::asio::ssl::context> make_context(boost::asio::ssl::context::method role) {
  auto owner = std::make_shared<boost::asio::ssl::context>(role);
  SSL_CTX* const context = owner->native_handle();
  // The system's configuration may ask for more.
  if (SSL_CTX_get_min_proto_version(context) < TLS1_2_VERSION) {
    SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION);
  }
  // Connections last, so resuming one is not worth keeping its secrets.
  SSL_CTX_set_options(context, SSL_OP_NO_RENEGOTIATION | SSL_OP_NO_TICKET);
  SSL_CTX_set_session_cache_mode(context, SSL_SESS_CACHE_OFF);
  SSL_CTX_set_num_tickets(context, 0);
  // OpenSSL would ask on the terminal for an encrypted key's passphrase.
  SSL_CTX_set_default_passwd_cb(context, [](char*, int, int, void*) { return -1; });
  return owner;
}

/// `flags` starts the names of the two that give the files.
void use_certificate(SSL_CTX* context, const std::filesystem::path& certificate,
                     const std::filesystem::path& key_or_none, std::string_view flags) {
  expect_loaded(
      SSL_CTX_use_certificate_chain_file(context, certificate.c_str()) == 1, "the TLS certificate",
      certificate,
      fmt::format("give {}-cert a readable file of PEM certificates, with its own first", flags));
  const std::filesystem::path& key = key_or_none.empty() ? certificate : key_or_none;
  expect_loaded(
      SSL_CTX_use_PrivateKey_file(context, key.c_str(), SSL_FILETYPE_PEM) == 1 &&
          SSL_CTX_check_private_key(context) == 1,
      "the TLS key", key,
      fmt::format("give {}-key a readable PEM file with the certificate's key, not encrypted",
                  flags));
}

}  // namespace

std::shared_ptr<boost::asio::ssl::context> make_tls_context(const TlsOptions& options) {
  auto owner = make_context(boost::asio::ssl::context::tls_server);
  use_certificate(owner->native_handle(), options.certificate, options.key, "--amqps");
  if (!options.client_ca.empty()) {
    require_client_certificates(owner->native_handle(), options.client_ca);
  }
  return owner;
}

std::shared_ptr<boost::asio::ssl::context> make_client_tls_context(
    const std::filesystem::path& authorities, const std::filesystem::path& certificate,
    const std::filesystem::path& key) {
  auto owner = make_context(boost::asio::ssl::context::tls_client);
  SSL_CTX* const context = owner->native_handle();
  SSL_CTX_set_verify(context, SSL_VERIFY_PEER, nullptr);
  if (authorities.empty()) {
    expect_openssl(SSL_CTX_set_default_verify_paths(context) == 1, "load the system's authorities");
  } else {
    expect_loaded(SSL_CTX_load_verify_file(context, authorities.c_str()) == 1,
                  "the certificate authority", authorities,
                  "give --tls-ca a readable file of PEM certificates");
  }
  if (!certificate.empty()) {
    use_certificate(context, certificate, key, "--tls");
  }
  return owner;
}

}  // namespace warren::amqp
