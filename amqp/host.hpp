#pragma once

#include <filesystem>
#include <set>

#include "amqp/codec/mapping.hpp"
#include "amqp/io/loop.hpp"
#include "amqp/mapping_gauge.hpp"
#include "amqp/options.hpp"
#include "amqp/rotation.hpp"
#include "text/display.hpp"
#include "text/log_rates.hpp"

namespace warren::amqp {

/// The virtual host: what all connections share.
struct Host {
  /// `open_files` is the process's limit. AMQP clients get half, and the rest is for native ones.
  Host(Loop& event_loop, ListenerOptions given, std::size_t open_files)
      : loop(event_loop), options(std::move(given)), descriptors(open_files / 2) {}

  template <class... Args>
  void log(LogLevel level, fmt::format_string<const Args&...> format, const Args&... args) {
    std::string line = printable(fmt::vformat(format, fmt::make_format_args(args...)), "\"\\");
    if (options.log &&
        (level == LogLevel::debug || log_rates.admit(fmt::string_view(format).data(), line))) {
      options.log(level, line);
    }
  }

  Loop& loop;
  const ListenerOptions options;
  std::filesystem::path dir{};
  LogRates log_rates{};

  Quota descriptors;
  Quota connections{options.limits.connections};
  Quota content_bytes{options.limits.total_bytes};
  Quota read_ahead_bytes{options.limits.total_bytes};

  MappingGauge mappings{options.limits.mappings};

  Rotations rotations{loop, descriptors};
  /// Any message in one of these is on disk before it is confirmed.
  std::set<std::string, std::less<>> quorum_queues{};
  ToNative to_native{};
  FromNative from_native{};

  /// For calls that wait for the daemon.
  Workers control{loop, 2};
  Workers slow_logins{loop, 1};
};

}  // namespace warren::amqp
