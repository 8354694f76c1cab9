#include <spdlog/sinks/stdout_color_sinks.h>
#include <spdlog/spdlog.h>
#include <sys/resource.h>
#include <unistd.h>

#include <CLI/CLI.hpp>
#include <array>
#include <atomic>
#include <csignal>
#include <warren/broker.hpp>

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

int serve(warren::BrokerOptions options, bool verbose) {
  const auto log = spdlog::stderr_color_mt("warrend");
  log->set_pattern("%Y-%m-%d %T.%e %^%l%$ %v");
  log->set_level(verbose ? spdlog::level::debug : spdlog::level::info);
  options.log = [&](warren::LogLevel level, std::string_view line) {
    constexpr std::array levels{spdlog::level::debug, spdlog::level::info, spdlog::level::warn,
                                spdlog::level::err};
    log->log(levels.at(static_cast<std::size_t>(level)), line);
  };
  std::atomic<bool> failed = false;
  options.on_failure = [&](const warren::Error&) {
    failed = true;
    kill(getpid(), SIGTERM);
  };

  sigset_t endings;
  sigemptyset(&endings);
  sigaddset(&endings, SIGINT);
  sigaddset(&endings, SIGTERM);
  pthread_sigmask(SIG_BLOCK, &endings, nullptr);
  static_cast<void>(std::signal(SIGPIPE, SIG_IGN));
  raise_descriptor_limit();
  try {
    const warren::Broker broker(std::move(options));
    int ending = 0;
    sigwait(&endings, &ending);
  } catch (const warren::Error& error) {
    log->error("{}", error.what());
    return error.code() == warren::Errc::invalid_argument ? exit_usage : exit_failed;
  }
  if (!failed) {
    log->info("stopped; the queues stay for the next daemon");
  }
  return failed ? exit_failed : 0;
}

int run(int argc, char** argv) {
  CLI::App app("The warren daemon: it keeps the queues and routes of one directory.", "warrend");
  warren::BrokerOptions options;
  std::string dir;
  bool verbose = false;
  app.add_option(
         "--dir", dir,
         "The broker's directory, on a tmpfs (default: $WARREN_DIR, or /dev/shm/warren-UID)")
      ->type_name("DIR");
  app.add_option("--group", options.group, "Admit this Unix group, by name or number")
      ->type_name("GROUP");
  app.add_option("--memory", options.memory,
                 "The most memory for all queues, such as 2GiB (default: a quarter of RAM, or what "
                 "the tmpfs has)")
      ->transform(CLI::AsSizeValue(false).description(""))
      ->check(CLI::PositiveNumber.description(""))
      ->type_name("SIZE");
  app.add_flag("--reset", options.reset, "Discard the queues and exchanges of an earlier daemon");
  app.add_flag("-v,--verbose", verbose, "Log each client and queue as it comes and goes");
  app.set_version_flag("--version", "warrend " + std::string(warren::version()));
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : exit_usage;
  }
  options.dir = dir;
  return serve(std::move(options), verbose);
}

}  // namespace

int main(int argc, char** argv) {
  try {
    return run(argc, argv);
  } catch (const std::exception& error) {
    static_cast<void>(std::fprintf(stderr, "warrend: %s\n", error.what()));
    return exit_failed;
  }
}
