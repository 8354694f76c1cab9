#include "amqp/names.hpp"

#include <random>

#include "amqp/codec/protocol_error.hpp"
#include "text/display.hpp"

namespace warren::amqp {

std::string fresh_name(std::string_view prefix) {
  constexpr std::string_view alphabet =
      "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_";
  thread_local std::random_device random("/dev/urandom");
  std::string name(prefix);
  while (name.size() < prefix.size() + 22) {
    name += alphabet[random() % alphabet.size()];
  }
  return name;
}

std::string clean_name(std::string_view name) {
  if (!is_utf8(name)) {
    refuse(Reply::frame_error, "Malformed UTF-8 in shortstr");
  }
  std::string clean(name);
  std::erase_if(clean, [](char each) { return each == '\r' || each == '\n'; });
  return clean;
}

std::string describe(std::string_view kind, std::string_view name, std::string_view virtual_host) {
  return fmt::format("{} '{}' in vhost '{}'", kind, name, virtual_host);
}

void refuse_missing(std::string_view description) {
  refuse(Reply::not_found, "no {}", description);
}

void check_unreserved(std::string_view kind, std::string_view name) {
  if (name.starts_with(reserved_prefix)) {
    refuse(Reply::access_refused, "{} name '{}' contains reserved prefix 'amq.*'", kind, name);
  }
}

}  // namespace warren::amqp
