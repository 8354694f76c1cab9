#include "bridge/site.hpp"

#include <fmt/core.h>
#include <openssl/crypto.h>
#include <openssl/hmac.h>
#include <unistd.h>

#include <array>
#include <charconv>
#include <climits>
#include <fstream>
#define XXH_INLINE_ALL
#include <xxhash.h>

#include "amqp/codec/wire.hpp"
#include "amqp/openssl.hpp"

namespace warren::bridge {
namespace {

constexpr std::size_t seal_digits = 16;
constexpr std::size_t length_digits = 2;

/// The first 64 bits of an HMAC.
std::string digest(std::string_view key, std::string_view text) {
  std::array<unsigned char, EVP_MAX_MD_SIZE> sum{};
  amqp::expect_openssl(HMAC(EVP_sha256(), key.data(), static_cast<int>(key.size()),
                            reinterpret_cast<const unsigned char*>(text.data()), text.size(),
                            sum.data(), nullptr) != nullptr,
                       "compute an HMAC");
  return fmt::format("{:016x}", amqp::load<std::uint64_t>(reinterpret_cast<char*>(sum.data())));
}

}  // namespace

Site::Site(std::string name, const std::filesystem::path& dir, std::string_view password)
    : name_(std::move(name)) {
  // A container may have none.
  std::ifstream("/etc/machine-id") >> key_;
  if (name_.empty()) {
    std::array<char, HOST_NAME_MAX + 1> host{};
    ::gethostname(host.data(), HOST_NAME_MAX);
    name_ = fmt::format("{}-{:.8}", host.data(),
                        digest(key_, std::filesystem::canonical(dir).native()));
  }
  key_.append(password);
}

std::string Site::mark(std::string_view exchange, std::string_view key) const {
  std::uint64_t hash = 0;
  for (const std::string_view part : {std::string_view(name_), exchange, key}) {
    hash = XXH64(part.data(), part.size(), hash);
  }
  return fmt::format("x-warren-via-{:016x}", hash);
}

std::string Site::seal(std::string_view text) const { return digest(key_, text); }

std::optional<std::string> Site::wrap(const ReturnAddress& address) const {
  const std::string text =
      fmt::format("{:02x}{}{}", address.reply_to.size(), address.reply_to, address.correlation_id);
  if (seal_digits + text.size() > amqp::max_short_string) {
    return std::nullopt;
  }
  return seal(text) + text;
}

std::optional<ReturnAddress> Site::unwrap(std::string_view correlation_id) const {
  if (correlation_id.size() < seal_digits + length_digits) {
    return std::nullopt;
  }
  std::string_view text = correlation_id.substr(seal_digits);
  if (CRYPTO_memcmp(seal(text).data(), correlation_id.data(), seal_digits) != 0) {
    return std::nullopt;
  }
  std::size_t length = 0;
  std::from_chars(text.data(), text.data() + length_digits, length, 16);
  text.remove_prefix(length_digits);
  return ReturnAddress{text.substr(0, length), text.substr(std::min(length, text.size()))};
}

}  // namespace warren::bridge
