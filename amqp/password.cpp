#include "amqp/password.hpp"

#include <fmt/core.h>
#include <openssl/crypto.h>
#include <openssl/evp.h>
#include <openssl/hmac.h>
#include <openssl/rand.h>

#include <cstdint>
#include <stdexcept>

#include "amqp/openssl.hpp"

namespace warren::amqp {
namespace {

/// The text names its costs, so that a later release can raise them.
constexpr std::string_view scheme = "$scrypt$ln=15,r=8,p=3$";
constexpr std::uint64_t scrypt_n = 1 << 15;
constexpr std::uint64_t scrypt_r = 8;
constexpr std::uint64_t scrypt_p = 3;
constexpr std::uint64_t scrypt_memory_limit = 64 << 20;

const unsigned char* bytes_of(std::string_view text) {
  return reinterpret_cast<const unsigned char*>(text.data());
}

template <class Bytes>
Bytes random_bytes() {
  Bytes bytes{};
  expect_openssl(RAND_bytes(bytes.data(), bytes.size()) == 1, "get random numbers");
  return bytes;
}

template <std::size_t Size>
std::string to_base64(const std::array<unsigned char, Size>& bytes) {
  std::array<unsigned char, (Size / 3 * 4) + 1> text{};
  EVP_EncodeBlock(text.data(), bytes.data(), Size);
  return {text.begin(), text.end() - 1};
}

/// Takes as many characters from the front of `text` as fill `bytes`, and the one after them.
template <std::size_t Size>
void take_base64(std::string_view& text, std::array<unsigned char, Size>& bytes) {
  const std::string_view digits = text.substr(0, Size / 3 * 4);
  EVP_DecodeBlock(bytes.data(), bytes_of(digits), static_cast<int>(digits.size()));
  text.remove_prefix(std::min(text.size(), digits.size() + 1));
}

}  // namespace

PasswordHash PasswordHash::of(std::string_view password) {
  PasswordHash hash;
  hash.salt_ = random_bytes<Salt>();
  hash.key_ = hash.key_for(password);
  return hash;
}

PasswordHash PasswordHash::parse(std::string_view text) {
  PasswordHash hash;
  std::string_view rest = text.substr(std::min(text.size(), scheme.size()));
  take_base64(rest, hash.salt_);
  take_base64(rest, hash.key_);
  if (hash.text() != text) {
    throw std::invalid_argument("this is not a hash; set the password with `warren user add`");
  }
  return hash;
}

std::string PasswordHash::text() const {
  return fmt::format("{}{}${}", scheme, to_base64(salt_), to_base64(key_));
}

bool PasswordHash::matches(std::string_view password) const {
  return CRYPTO_memcmp(key_for(password).data(), key_.data(), key_.size()) == 0;
}

PasswordHash::Key PasswordHash::key_for(std::string_view password) const {
  Key key{};
  expect_openssl(
      EVP_PBE_scrypt(password.data(), password.size(), salt_.data(), salt_.size(), scrypt_n,
                     scrypt_r, scrypt_p, scrypt_memory_limit, key.data(), key.size()) == 1,
      "hash a password");
  return key;
}

Fingerprint fingerprint_of(std::string_view password) {
  static const auto secret = random_bytes<Fingerprint>();
  Fingerprint digest{};
  expect_openssl(HMAC(EVP_sha256(), secret.data(), secret.size(), bytes_of(password),
                      password.size(), digest.data(), nullptr) != nullptr,
                 "hash a password");
  return digest;
}

}  // namespace warren::amqp
