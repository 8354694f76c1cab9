#pragma once

#include <filesystem>
#include <memory>

#include "amqp/options.hpp"

namespace warren::amqp {

/// Files in PEM form.
struct TlsOptions {
  /// The server's certificate, then any intermediate ones.
  std::filesystem::path certificate;
  /// Not encrypted. If empty, it is in the certificate's file.
  std::filesystem::path key;
  /// If set, each client must show a certificate that one of these authorities signed.
  std::filesystem::path client_ca;
};

/// For a server of TLS 1.2 and later. A file that will not do is `Errc::invalid_argument`.
std::shared_ptr<boost::asio::ssl::context> make_tls_context(const TlsOptions& options);

/// The same for a client, which trusts only `authorities`, or the system's if that is empty. It
/// shows `certificate` if there is one.
std::shared_ptr<boost::asio::ssl::context> make_client_tls_context(
    const std::filesystem::path& authorities, const std::filesystem::path& certificate,
    const std::filesystem::path& key);

}  // namespace warren::amqp
