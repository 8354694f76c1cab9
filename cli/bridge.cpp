#include "bridge/bridge.hpp"

#include <algorithm>
#include <csignal>
#include <memory>

#include "note.hpp"
#include "verbs.hpp"

namespace warren::cli {
namespace {

void run_bridge(const bridge::Options& options, const Invocation& args) {
  bridge::check_credentials(options);
  // Until the broker has answered, a signal ends the process as usual.
  connect(args.connection);

  // The bridge's thread inherits the mask, so only `sigwait` takes these.
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGINT);
  sigaddset(&signals, SIGTERM);
  std::signal(SIGPIPE, SIG_IGN);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  const bridge::Bridge running(options, args.connection,
                               [](LogLevel, std::string_view line) { note(line); });
  int signal = 0;
  sigwait(&signals, &signal);
}

}  // namespace

void add_bridge(const Verb& program) {
  using Kind = bridge::Setting::Kind;
  const auto options = std::make_shared<bridge::Options>();
  const Verb verb = program
                        .add("bridge", "Carry messages to or from RabbitMQ, and so between hosts",
                             [options](const Invocation& args) { run_bridge(*options, args); })
                        .connects();
  for (const bridge::Setting& setting : bridge::all_settings()) {
    const auto take = [options, &setting](const std::string& word) {
      setting.take(*options, word);
    };
    std::string flag = std::string("--") + setting.name;
    std::ranges::replace(flag, '_', '-');
    if (setting.kind == Kind::list) {
      verb.option("PATTERN", "", setting.help, take).many();
    } else if (setting.kind == Kind::toggle) {
      verb.flag(flag, setting.help, [take] { take("true"); });
    } else {
      verb.option(flag, setting.placeholder, setting.help, take);
    }
  }
  verb.value("--name", "NAME", "Names it and its queues; the queue's or exchange's by default",
             options->name);
  verb.check([options](const Invocation&) { options->complete(); })
      .explain(
          "It runs until it is stopped, and acks a message only once the other side has it. A URL\n"
          "is amqp://USER:PASSWORD@HOST:PORT/VHOST, or amqps:// for TLS.")
      .examples({"warren bridge --queue outbox --to amqp://localhost --to-key inbox",
                 "warren bridge --queue inbox --from amqps://app@mq.example.org --password-file pw",
                 "warren bridge --exchange events 'eu.#' --to \"$URL\" --from \"$URL\""});
}

}  // namespace warren::cli
