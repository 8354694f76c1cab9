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

}  // namespace

std::shared_ptr<boost::asio::ssl::context> make_tls_context(const TlsOptions& options) {
  auto owner = std::make_shared<boost::asio::ssl::context>(boost::asio::ssl::context::tls_server);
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

  expect_loaded(SSL_CTX_use_certificate_chain_file(context, options.certificate.c_str()) == 1,
                "the TLS certificate", options.certificate,
                "give --amqps-cert a readable file of PEM certificates, with the server's first");
  const std::filesystem::path& key = options.key.empty() ? options.certificate : options.key;
  expect_loaded(SSL_CTX_use_PrivateKey_file(context, key.c_str(), SSL_FILETYPE_PEM) == 1 &&
                    SSL_CTX_check_private_key(context) == 1,
                "the TLS key", key,
                "give --amqps-key a readable PEM file with the certificate's key, not encrypted");
  if (!options.client_ca.empty()) {
    require_client_certificates(context, options.client_ca);
  }
  return owner;
}

}  // namespace warren::amqp
