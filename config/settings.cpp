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

std::optional<net::Address> parse_address(std::string_view text) {
  if (text == "off") {
    return {};
  }
  net::Address address;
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

bool parse_toggle(std::string_view text) {
  return index_of(text, {"false", "true", "0", "1"}) % 2 == 1;
}

std::string parse_virtual_host(std::string_view text) {
  if (text.empty() || text.size() > 255) {
    throw std::invalid_argument("a virtual host's name takes 1 to 255 bytes");
  }
  return std::string(text);
}

std::size_t parse_message_limit(std::string_view text) {
  const std::size_t bytes = parse_size(text);
  if (bytes > std::size_t{128} << 20) {
    throw std::invalid_argument(fmt::format("{} is too high; set at most 128MiB", in_quotes(text)));
  }
  return bytes;
}

std::chrono::milliseconds parse_ack_timeout(std::string_view text) {
  return std::chrono::ceil<std::chrono::milliseconds>(
      text == "forever" ? std::chrono::seconds(0) : parse_span(text, "1s", "8760h"));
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
    Setting{"amqp", text, "[HOST:]PORT",
            "Serve AMQP 0-9-1 to RabbitMQ's clients, on 127.0.0.1 unless HOST is given",
            [](Settings& to, Text value) { to.amqp.plain = parse_address(value); }},
    Setting{"amqp_insecure", toggle, "",
            "Let --amqp listen beyond loopback, where others can read passwords and messages",
            [](Settings& to, Text value) { to.amqp.insecure = parse_toggle(value); }},
    Setting{"amqps", text, "[HOST:]PORT", "Serve AMQP over TLS, on 127.0.0.1 unless HOST is given",
            [](Settings& to, Text value) { to.amqp.secure = parse_address(value); }},
    Setting{"amqps_cert", path, "FILE", "The certificate for --amqps, then its chain, as PEM",
            [](Settings& to, Text value) { to.amqp.tls.certificate = value; }},
    Setting{"amqps_key", path, "FILE", "The certificate's key, unless it is in the same file",
            [](Settings& to, Text value) { to.amqp.tls.key = value; }},
    Setting{"amqps_client_ca", path, "FILE",
            "Admit to --amqps only clients with a certificate from one of these authorities",
            [](Settings& to, Text value) { to.amqp.tls.client_ca = value; }},
    Setting{"amqp_vhost", text, "NAME", "The broker's virtual host; / by default",
            [](Settings& to, Text value) { to.amqp.virtual_host = parse_virtual_host(value); }},
    Setting{"amqp_guest", text, "directory|nobody",
            "Who may log in as guest; by default, the local users whom the directory admits",
            [](Settings& to, Text value) {
              to.amqp.has_guest = index_of(value, {"directory", "nobody"}) == 0;
            }},
    Setting{"amqp_max_message", text, "SIZE",
            "The largest body that an AMQP client may publish; 16MiB by default",
            [](Settings& to, Text value) {
              to.amqp.limits.message_bytes = parse_message_limit(value);
            }},
    Setting{"amqp_ack_timeout", text, "DURATION",
            "How long an AMQP consumer may hold a message, or forever; 30m by default",
            [](Settings& to, Text value) {
              to.amqp.limits.consumer_timeout = parse_ack_timeout(value);
            }},
    Setting{"verbose", toggle, "",
            "Also log each queue made or deleted, and each client that leaves",
            [](Settings& to, Text value) { to.verbose = parse_toggle(value); }},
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
