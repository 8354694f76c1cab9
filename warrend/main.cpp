#include <spdlog/sinks/stdout_color_sinks.h>
#include <spdlog/spdlog.h>
#include <sys/resource.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <csignal>
#include <warren/broker.hpp>

#include "config/plan.hpp"
#include "text/display.hpp"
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
sigset_t block_endings() {
  sigset_t endings;
  sigemptyset(&endings);
  sigaddset(&endings, SIGINT);
  sigaddset(&endings, SIGTERM);
  pthread_sigmask(SIG_BLOCK, &endings, nullptr);
  return endings;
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
  if (!file.topology.empty()) {
    options.prepare = [&](const Client& mq) { create_topology(file, mq, *log); };
  }

  const sigset_t endings = block_endings();
  static_cast<void>(std::signal(SIGPIPE, SIG_IGN));
  raise_descriptor_limit();
  {
    // The port is taken first, so that it is open once any client has an answer.
    std::optional<web::Server> web;
    if (settings.http) {
      web.emplace(*settings.http, settings.http_access);
    }
    const Broker broker(std::move(options));
    if (web) {
      web->start(broker.dir());
      log_listener(*web, settings.http_access, *log);
    }
    announce_readiness();
    int ending = 0;
    sigwait(&endings, &ending);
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
