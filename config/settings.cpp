#include "config/settings.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cstdlib>
#include <memory>
#include <stdexcept>

#include "config/suggestion.hpp"
#include "text/display.hpp"
#include "text/quantity.hpp"

namespace warren::config {
namespace {

std::optional<web::Address> parse_address(std::string_view text) {
  if (text == "off") {
    return {};
  }
  web::Address address;
  std::string_view port = text;
  if (const std::size_t colon = text.rfind(':'); colon != std::string_view::npos) {
    std::string_view host = text.substr(0, colon);
    if (host.starts_with('[') && host.ends_with(']')) {
      host = host.substr(1, host.size() - 2);
    } else if (host.find(':') != std::string_view::npos) {
      host = {};
    }
    address.host = host;
    port.remove_prefix(colon + 1);
  }
  const char* const last = std::to_address(port.end());
  const auto [end, error] = std::from_chars(std::to_address(port.begin()), last, address.port);
  if (error != std::errc{} || end != last || address.host.empty()) {
    throw std::invalid_argument(
        fmt::format("{} is not [HOST:]PORT, such as 9476, 0.0.0.0:9476 or [::1]:9476, nor \"off\"",
                    in_quotes(text)));
  }
  return address;
}

std::vector<std::string> parse_hosts(std::string_view text) {
  std::vector<std::string> hosts;
  while (!text.empty()) {
    const std::string_view host = text.substr(0, text.find_first_of(", "));
    if (host.find_first_of(":/*") != std::string_view::npos) {
      throw std::invalid_argument(fmt::format(
          "{} is not a host's name; leave out any scheme, port or wildcard", in_quotes(host)));
    }
    if (!host.empty()) {
      hosts.emplace_back(host);
    }
    text.remove_prefix(std::min(host.size() + 1, text.size()));
  }
  return hosts;
}

std::size_t parse_memory(std::string_view text) {
  const std::size_t bytes = parse_size(text);
  if (bytes < std::size_t{1} << 20) {
    throw std::invalid_argument(
        fmt::format("{} is too low; set at least 1 MiB, as in 1MiB or 2GiB", in_quotes(text)));
  }
  return bytes;
}

using enum Setting::Kind;
using Text = std::string_view;

constexpr std::array settings{
    Setting{"dir", path, "DIR",
            "The broker's directory, on a tmpfs; by default /run/warren if that admits you, or "
            "/dev/shm/warren-UID",
            [](Settings& to, Text value) { to.broker.dir = value; }},
    Setting{"data", path, "DIR",
            "The journal's directory, on a disk; by default under ~/.local/state/warren",
            [](Settings& to, Text value) { to.broker.data = value; }},
    Setting{"group", text, "GROUP", "Admit this Unix group, by name or number",
            [](Settings& to, Text value) { to.broker.group = value; }},
    Setting{"memory", text, "SIZE",
            "The most memory for all queues, such as 2GiB; by default a quarter of RAM, or what "
            "the tmpfs has",
            [](Settings& to, Text value) { to.broker.memory = parse_memory(value); }},
    Setting{"http", text, "[HOST:]PORT",
            "Serve the web page and Prometheus metrics, on 127.0.0.1 unless HOST is given",
            [](Settings& to, Text value) { to.http = parse_address(value); }},
    Setting{"http_admit", text, "directory|anyone",
            "Whom --http answers; by default, the local users whom the directory admits",
            [](Settings& to, Text value) {
              to.http_access.admit = web::Admit(index_of(value, {"directory", "anyone"}));
            }},
    Setting{"http_hosts", list, "NAME,...",
            "Host names that --http answers to, beside localhost and IP addresses",
            [](Settings& to, Text value) { to.http_access.hosts = parse_hosts(value); }},
    Setting{"verbose", toggle, "",
            "Also log each queue made or deleted, and each client that leaves",
            [](Settings& to, Text value) {
              to.verbose = index_of(value, {"false", "true", "0", "1"}) % 2 == 1;
            }},
};

}  // namespace

std::string Setting::flag() const {
  std::string result = fmt::format("--{}", name);
  std::ranges::replace(result, '_', '-');
  return result;
}

std::string Setting::variable() const { return "WARREN_" + upper_case(name); }

void Setting::take_from(std::string_view source, Settings& to, std::string_view value) const {
  try {
    take(to, value);
  } catch (const std::invalid_argument& error) {
    throw Error(Errc::invalid_argument, fmt::format("{}: {}", source, error.what()));
  }
}

std::span<const Setting> all_settings() { return settings; }

void take_environment(Settings& to) {
  for (const Setting& setting : settings) {
    const std::string variable = setting.variable();
    if (const char* value = secure_getenv(variable.c_str()); value != nullptr && *value != '\0') {
      setting.take_from(variable, to, value);
    }
  }
}

}  // namespace warren::config
