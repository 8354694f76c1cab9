#include "bridge/url.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <charconv>
#include <stdexcept>

#include "text/display.hpp"

namespace warren::bridge {
namespace {

[[noreturn]] void refuse_url(std::string_view fault) {
  throw std::invalid_argument(fmt::format(
      "the URL {}; write amqp://USER:PASSWORD@HOST:PORT/VHOST, or amqps:// for TLS, where all but "
      "the host is optional",
      fault));
}

template <class Number>
bool read_number(std::string_view digits, Number& number, int base) {
  const char* const last = digits.data() + digits.size();
  const auto [end, error] = std::from_chars(digits.data(), last, number, base);
  return error == std::errc() && end == last;
}

std::string unescaped(std::string_view part) {
  std::string plain;
  for (std::size_t at = 0; at < part.size(); ++at) {
    auto byte = static_cast<unsigned char>(part[at]);
    if (byte == '%') {
      if (part.size() - at < 3 || !read_number(part.substr(at + 1, 2), byte, 16) || byte == 0) {
        refuse_url("has a % that starts no escape (a % itself is %25)");
      }
      at += 2;
    }
    plain += static_cast<char>(byte);
  }
  return plain;
}

net::Address address_in(std::string_view authority, std::uint16_t port) {
  const bool is_v6 = authority.starts_with('[');
  const std::size_t end = authority.find(is_v6 ? ']' : ':');
  const std::string_view host = is_v6 ? authority.substr(1, end - 1) : authority.substr(0, end);
  const auto fits = [&](unsigned char letter) {
    return std::isalnum(letter) != 0 || letter == '.' || letter == '-' || letter == '_' ||
           (is_v6 && letter == ':');
  };
  if (host.empty() || (is_v6 && end == authority.npos) || !std::ranges::all_of(host, fits)) {
    refuse_url("has no valid host");
  }
  const std::string_view rest = authority.substr(host.size() + (is_v6 ? 2 : 0));
  if (!rest.empty() && (rest[0] != ':' || !read_number(rest.substr(1), port, 10) || port == 0)) {
    refuse_url("has a port that is not from 1 to 65535");
  }
  return {std::string(host), port};
}

}  // namespace

Url Url::parse(std::string_view text) {
  Url url{.is_secure = text.starts_with("amqps://")};
  if (!url.is_secure && !text.starts_with("amqp://")) {
    refuse_url("starts with neither amqp:// nor amqps://");
  }
  text.remove_prefix(text.find('/') + 2);
  // By the last @, so that no part of a password that lacks its escapes is taken for the host.
  if (const std::size_t at = text.rfind('@'); at != text.npos) {
    const std::size_t colon = std::min(text.find(':'), at);
    url.user = unescaped(text.substr(0, colon));
    if (colon != at) {
      url.password = unescaped(text.substr(colon + 1, at - colon - 1));
    }
    text.remove_prefix(at + 1);
  }
  if (text.find_first_of("?#") != text.npos) {
    refuse_url("has a query or a fragment, but heartbeats and TLS have options of their own");
  }
  const std::size_t slash = std::min(text.find('/'), text.size());
  url.address = address_in(text.substr(0, slash), url.is_secure ? 5671 : 5672);
  if (slash + 1 < text.size()) {
    url.virtual_host = unescaped(text.substr(slash + 1));
  }
  if (url.virtual_host.size() > UINT8_MAX) {
    refuse_url("has a virtual host of over 255 bytes");
  }
  return url;
}

std::string Url::shown() const {
  return net::url_of(is_secure ? "amqps" : "amqp", address) +
         (virtual_host == "/" ? "" : '/' + label(virtual_host));
}

void hide_password(char* word) noexcept {
  const std::string_view text = word;
  const std::size_t scheme = std::min(text.find("amqp://"), text.find("amqps://"));
  const std::size_t colon = scheme == text.npos ? scheme : text.find(':', text.find('/', scheme));
  if (const std::size_t at = text.rfind('@'); at != text.npos && colon < at) {
    std::fill(word + colon + 1, word + at, '*');
  }
}

}  // namespace warren::bridge
