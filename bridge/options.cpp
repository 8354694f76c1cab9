#include "bridge/options.hpp"

#include <fmt/core.h>

#include <array>
#include <stdexcept>

#include "text/display.hpp"
#include "text/quantity.hpp"

namespace warren::bridge {
namespace {

/// These two are parts of queues' names, which in turn go into correlation ids.
constexpr std::size_t max_name_bytes = 100;
constexpr std::size_t max_site_bytes = 80;

void require(bool holds, std::string_view fault) {
  if (!holds) {
    throw std::invalid_argument(std::string(fault));
  }
}

template <auto Member>
void take_text(Options& options, const std::string& word) {
  require(!word.empty(), "this is empty; give a value, or leave it out");
  options.*Member = word;
}

std::string checked_name(const std::string& word) {
  require(word.size() <= UINT8_MAX, "this is over 255 bytes; choose a shorter one");
  require(!word.starts_with("amqp://") && !word.starts_with("amqps://"),
          "this is a URL; give it to --to or --from");
  return word;
}

template <auto Member>
void take_name(Options& options, const std::string& word) {
  take_text<Member>(options, checked_name(word));
}

template <auto Member>
void take_name_or_empty(Options& options, const std::string& word) {
  options.*Member = checked_name(word);
}

template <auto Member>
void take_url(Options& options, const std::string& word) {
  options.*Member = Url::parse(word);
}

template <auto Member>
void take_toggle(Options& options, const std::string& word) {
  require(word == "true" || word == "false", "write true or false");
  options.*Member = word == "true";
}

void take_pattern(Options& options, const std::string& word) {
  options.patterns.push_back(checked_name(word));
}

void take_type(Options& options, const std::string& word) {
  using enum ExchangeType;
  options.type.reset();
  for (const ExchangeType type : {direct, fanout, topic, headers}) {
    options.type = word == to_string(type) ? type : options.type;
  }
  require(options.type.has_value(), "write direct, fanout, topic or headers");
}

void take_window(Options& options, const std::string& word) {
  options.window = parse_count(word);
  require(options.window <= UINT16_MAX, "the most is 65535");
}

void take_heartbeat(Options& options, const std::string& word) {
  options.heartbeat = std::chrono::ceil<std::chrono::seconds>(parse_span(word, "1s", "1h"));
}

void check_ends(const Options& bridge) {
  require(bridge.to || bridge.from, "name the far broker with --to URL or --from URL");
  require(bridge.queue.has_value() != bridge.exchange.has_value(),
          "name the local end with either --queue or --exchange");
  require(!bridge.to || !bridge.from || bridge.exchange,
          "a queue that is bridged both ways would loop; use a bridge and a queue for each way");
  require(bridge.to || (!bridge.to_exchange && !bridge.to_key),
          "--to-exchange and --to-key go with --to");
  require(bridge.from || (!bridge.from_exchange && !bridge.from_queue),
          "--from-exchange and --from-queue go with --from");
  require(!bridge.key || (bridge.from && bridge.exchange), "--key goes with --from and --exchange");
  require(!bridge.type || bridge.exchange || bridge.from_exchange,
          "--type goes with --exchange or --from-exchange");
  require(bridge.patterns.empty() || (bridge.to && bridge.exchange) || bridge.subscribes(),
          "patterns choose among an exchange's messages, but this bridge takes from a queue");
}

void check_access(const Options& bridge, const Url& url) {
  const int passwords = static_cast<int>(url.password.has_value()) +
                        static_cast<int>(!bridge.password_file.empty()) +
                        static_cast<int>(!bridge.password_env.empty());
  require(passwords < 2, "give one password: in the URL, --password-file or --password-env");
  require(passwords == 0 || url.user, "a password needs a user; write amqp://USER@HOST");
  require(passwords == 1 || !url.user,
          "the user has no password; give --password-file or --password-env");
  require(url.is_secure || (bridge.tls_ca + bridge.tls_cert).empty(),
          "--tls-ca and --tls-cert go with a URL that starts with amqps://");
  require(bridge.tls_key.empty() || !bridge.tls_cert.empty(), "--tls-key goes with --tls-cert");
}

}  // namespace

void Options::complete() {
  check_ends(*this);
  for (const auto& url : {to, from}) {
    if (url) {
      check_access(*this, *url);
    }
  }
  if (name.empty()) {
    name = from_queue && !to ? *from_queue : queue.value_or(exchange.value_or(""));
  }
  require(name.size() <= max_name_bytes && is_utf8(name),
          "a bridge's name is at most 100 bytes of UTF-8; give it another with --name");
  require(site.size() <= max_site_bytes && is_utf8(site), "--site is at most 80 bytes of UTF-8");
}

std::span<const Setting> all_settings() {
  using enum Setting::Kind;
  static constexpr auto settings = std::to_array<Setting>({
      {"patterns", list, "", "The exchange's keys or patterns to carry; # by default",
       take_pattern},
      {"queue", text, "NAME", "The local end is this queue", take_name<&Options::queue>},
      {"exchange", text, "NAME", "The local end is this exchange", take_name<&Options::exchange>},
      {"type", text, "TYPE", "For an exchange that is missing; topic by default", take_type},
      {"to", text, "URL", "Carry messages to this broker", take_url<&Options::to>},
      {"to_exchange", text, "NAME", "The far exchange to publish to",
       take_name_or_empty<&Options::to_exchange>},
      {"to_key", text, "KEY", "The key to publish with there; alone, it names a far queue",
       take_name_or_empty<&Options::to_key>},
      {"from", text, "URL", "Carry messages from this broker", take_url<&Options::from>},
      {"from_queue", text, "NAME", "The far queue to take from", take_name<&Options::from_queue>},
      {"from_exchange", text, "NAME", "The far exchange to subscribe to",
       take_name<&Options::from_exchange>},
      {"key", text, "KEY", "The key to publish with here; each message's own by default",
       take_name_or_empty<&Options::key>},
      {"password_file", path, "FILE", "Holds the password of the URL's user",
       take_text<&Options::password_file>},
      {"password_env", text, "VARIABLE", "The same, in the environment",
       take_text<&Options::password_env>},
      {"tls_ca", path, "FILE", "The authorities to trust; the system's by default",
       take_text<&Options::tls_ca>},
      {"tls_cert", path, "FILE", "A certificate to show", take_text<&Options::tls_cert>},
      {"tls_key", path, "FILE", "Its key, if that is in another file",
       take_text<&Options::tls_key>},
      {"site", text, "NAME",
       "Tells this broker from all others; the host's name and a hash by default",
       take_name<&Options::site>},
      {"window", text, "N", "The most messages in flight; 16384 by default", take_window},
      {"heartbeat", text, "DURATION", "A link that is silent for three is cut; 10s by default",
       take_heartbeat},
      {"shared", toggle, "", "Let other consumers take from the source queue too",
       take_toggle<&Options::shared>},
      {"drop_unroutable", toggle, "",
       "Drop a message that reaches no queue, instead of retrying it",
       take_toggle<&Options::drop_unroutable>},
      {"no_replies", toggle, "", "Carry no replies back, and leave reply_to as it is",
       take_toggle<&Options::no_replies>},
  });
  return settings;
}

}  // namespace warren::bridge
