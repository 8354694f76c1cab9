#include <array>
#include <warren/client.hpp>

namespace warren {

namespace {

template <class Enum, std::size_t Count>
std::string_view name_in(const std::array<const char*, Count>& names, Enum value) noexcept {
  const auto index = static_cast<std::size_t>(value);
  return index < Count ? names[index] : "unknown";
}

}  // namespace

std::string_view to_string(Errc code) noexcept {
  constexpr std::array names{
      "ok",      "invalid_argument", "invalid_state", "no_broker", "timeout",
      "full",    "too_large",        "not_found",     "conflict",  "unroutable",
      "remote",  "handler",          "denied",        "limit",     "version",
      "corrupt", "system",           "storage"};
  static_assert(names.size() == static_cast<std::size_t>(Errc::storage) + 1);
  return name_in(names, code);
}

std::string_view to_string(Overflow overflow) noexcept {
  return name_in(std::array{"block", "reject", "drop_oldest", "skip", "dead_letter"}, overflow);
}

std::string_view to_string(ExchangeType type) noexcept {
  return name_in(std::array{"direct", "fanout", "topic", "headers"}, type);
}

std::string_view to_string(Match match) noexcept {
  return name_in(std::array{"all", "any", "all-with-x", "any-with-x"}, match);
}

std::string_view to_string(HeaderType type) noexcept {
  constexpr std::array names{"text",    "bytes",   "none",    "boolean",   "int8",   "int16",
                             "int32",   "int64",   "uint8",   "uint16",    "uint32", "uint64",
                             "float32", "float64", "decimal", "timestamp", "array",  "table"};
  static_assert(names.size() == static_cast<std::size_t>(HeaderType::table) + 1);
  return name_in(names, type);
}

std::string_view version() noexcept { return WARREN_VERSION; }

}  // namespace warren
