#include <spdlog/sinks/stdout_color_sinks.h>
#include <spdlog/spdlog.h>
#include <sys/resource.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <csignal>
#include <deque>
#include <warren/broker.hpp>

#include "bridge/bridge.hpp"
#include "config/plan.hpp"
#include "text/display.hpp"
#include "warrend/amqp_service.hpp"
#include "warrend/command_line.hpp"
#include "warrend/readiness.hpp"
#include "web/server.hpp"

namespace warren::program {
namespace {

constexpr int exit_failed = 1;
constexpr int exit_usage = 2;

/// Each client takes a descriptor.
void raise_descriptor_limit() {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
}

/// Threads that start later inherit the mask, so only `sigwait` takes these.
sigset_t block_signals(bool with_hangup) {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGINT);
  sigaddset(&signals, SIGTERM);
  if (with_hangup) {
    sigaddset(&signals, SIGHUP);
  }
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  return signals;
}

void create_topology(const config::File& file, const Client& mq, spdlog::logger& log) {
  Inspector inspector(file.settings.broker.dir);
  const auto changes = config::plan_additions(file, config::topology_of(inspector));
  config::carry_out(changes, mq, [&](const config::Change& change) { log.debug(change.text); });
  log.info("applied {} with {} changes", in_quotes(file.path), changes.size());
}

void log_listener(const web::Server& server, const web::Access& access, spdlog::logger& log) {
  log.info("the web page is at {0} and the metrics are at {0}metrics", server.url());
  if (server.is_on_loopback()) {
    return;
  }
  log.warn(access.admit == web::Admit::anyone
               ? "anyone who reaches that port can read the names of queues, keys and clients"
               : "other hosts reach that port, but are refused without --http-admit anyone");
}

void reload_users(const std::string& path, AmqpService& amqp, spdlog::logger& log) {
  try {
    const amqp::Accounts users = config::read_file(path).settings.amqp.users;
    amqp.replace_users(users);
    log.info("read {} from {}", counted(users.size(), "user"), in_quotes(path));
  } catch (const Error& error) {
    log.error("the users stay as they were: {}", printable(error.what()));
  }
}

int serve(const config::File& file) {
  const config::Settings& settings = file.settings;
  const auto log = spdlog::stderr_color_mt("warrend");
  log->set_pattern("%Y-%m-%d %T.%e %^%l%$ %v");
  log->set_level(settings.verbose ? spdlog::level::debug : spdlog::level::info);

  BrokerOptions options = settings.broker;
  options.log = [&](LogLevel level, std::string_view line) {
    constexpr std::array levels{spdlog::level::debug, spdlog::level::info, spdlog::level::warn,
                                spdlog::level::err};
    log->log(levels.at(static_cast<std::size_t>(level)), line);
  };
  std::atomic<bool> failed = false;
  options.on_failure = [&](const Error&) {
    failed = true;
    kill(getpid(), SIGTERM);
  };

  std::error_code no_such_file;
  const sigset_t signals = block_signals(std::filesystem::is_regular_file(file.path, no_such_file));
  static_cast<void>(std::signal(SIGPIPE, SIG_IGN));
  raise_descriptor_limit();
  {
    // The ports are taken first, so that they are open once any client has an answer. The broker
    // goes last, as the bridges and AMQP's connections are its clients.
    std::optional<Broker> broker;
    std::optional<web::Server> web;
    std::optional<AmqpService> amqp;
    std::deque<bridge::Bridge> bridges;
    if (settings.amqp.plain || settings.amqp.secure) {
      options.listeners = amqp.emplace(settings.amqp, options.log).urls();
    }
    if (settings.http) {
      options.listeners.push_back(web.emplace(*settings.http, settings.http_access).url());
    }
    if (amqp || !file.topology.empty() || !settings.bridges.empty()) {
      options.prepare = [&, write_log = options.log](const Client& mq) {
        if (!file.topology.empty()) {
          create_topology(file, mq, *log);
        }
        for (const bridge::Options& bridge : settings.bridges) {
          bridges.emplace_back(bridge, ConnectOptions{.dir = mq.status().dir}, write_log);
        }
        if (amqp) {
          amqp->start(mq.status().dir);
          log->info("AMQP is at {}", fmt::join(amqp->urls(), " and "));
        }
      };
    }
    broker.emplace(std::move(options));
    if (web) {
      web->start(broker->dir());
      log_listener(*web, settings.http_access, *log);
    }
    announce_readiness();
    for (int signal = 0; sigwait(&signals, &signal) == 0 && signal == SIGHUP;) {
      if (amqp) {
        reload_users(file.path, *amqp, *log);
      }
    }
  }
  if (!failed) {
    log->info("stopped; the queues stay for the next daemon");
  }
  return failed ? exit_failed : 0;
}

}  // namespace
}  // namespace warren::program

int main(int argc, char** argv) {
  using namespace warren::program;
  try {
    const auto file = configure(argc, argv);
    return file ? serve(*file) : 0;
  } catch (const std::exception& error) {
    const std::string reason = warren::printable(error.what());
    static_cast<void>(std::fprintf(stderr, "warrend: %s\n", reason.c_str()));
    const auto* own = dynamic_cast<const warren::Error*>(&error);
    return own != nullptr && own->code() == warren::Errc::invalid_argument ? exit_usage
                                                                           : exit_failed;
  }
}
