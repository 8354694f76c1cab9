// warren-bench: warren beside the hardware's floor and beside its peers.

#include <fmt/format.h>
#include <sys/utsname.h>

#include <CLI/CLI.hpp>
#include <fstream>
#include <regex>
#include <warren/client.hpp>

#include "method/process.hpp"
#include "runner.hpp"

namespace bench {
namespace {

std::string machine() {
  const std::string processors = text_of("/proc/cpuinfo");
  std::smatch model;
  std::regex_search(processors, model, std::regex("model name\\s*: (.*)"));
  utsname system{};
  uname(&system);
  return fmt::format("warren {} on {} cores of {}, Linux {}", warren::version(), cores().size(),
                     model.empty() ? system.machine : model.str(1), system.release);
}

void list(const Programme& programme) {
  for (const Trial& trial : programme.trials) {
    for (const Row& row : trial.rows) {
      fmt::print("{}/{}\n", trial.name, row.name);
    }
  }
  for (const Survey& survey : programme.surveys) {
    fmt::print("{}\n", survey.name);
  }
}

/// Prints each section as it is done. One that fails does not keep the others from running.
bool measure(const Programme& programme, const Settings& settings, std::vector<Section>& sections) {
  fmt::print(
      "# Benchmarks\n\n{}. Latencies are less one reading of the clock, {:.0f} ns; rates are the "
      "median slice's.\n\n",
      machine(), clock_grain().cost_ns);
  const std::size_t total = programme.trials.size() + programme.surveys.size();
  const Nanos start = now();
  bool all_ran = true;
  const auto attempt = [&](const auto& item) {
    fmt::print(stderr, "[{}/{}, {:.0f} s] {}\n", sections.size() + 1, total, seconds(now() - start),
               item.name);
    try {
      sections.push_back(run(item, settings));
    } catch (const std::exception& error) {
      fmt::print(stderr, "warren-bench: {}: {}\n", item.name, error.what());
      sections.push_back({.name = item.name, .about = item.about, .note = "It failed."});
      all_ran = false;
    }
    fmt::print("{}", to_markdown(sections.back()));
    static_cast<void>(std::fflush(stdout));
  };
  std::ranges::for_each(programme.trials, attempt);
  std::ranges::for_each(programme.surveys, attempt);
  if (total > 1) {
    fmt::print("{}", targets_to_markdown(sections));
  }
  return all_ran;
}

int usage_error(const std::string& text) {
  fmt::print(stderr, "warren-bench: {}\n", text);
  return 2;
}

int run_program(const Settings& settings, bool only_list, const std::string& json_path) {
  const Programme programme = choose(settings);
  if (programme.trials.empty() && programme.surveys.empty()) {
    return usage_error("no row matches --only " + settings.only + "; --list shows them all");
  }
  if (only_list) {
    list(programme);
    return 0;
  }
  // Found out now, and without emptying an earlier run's file, rather than after minutes.
  if (!json_path.empty() && !std::ofstream(json_path, std::ios::app)) {
    return usage_error("cannot write " + json_path +
                       "; give --json a file in a writable directory");
  }
  catch_interrupts();
  std::vector<Section> sections;
  const bool all_ran = measure(programme, settings, sections);
  if (!json_path.empty() &&
      !(std::ofstream(json_path) << to_json(sections, machine()) << std::flush)) {
    fmt::print(stderr, "warren-bench: could not finish writing {}\n", json_path);
    return 1;
  }
  return all_ran ? 0 : 1;
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) {
  CLI::App app("Measures warren beside the hardware's floor and its peers, and prints Markdown.");
  bench::Settings settings;
  bool list = false;
  std::string json_path;
  app.add_option("--only", settings.only,
                 "Run the rows whose names match, and those that they are compared with")
      ->type_name("REGEX");
  auto* seconds = app.add_option("--seconds", settings.seconds, "The time for each table of rows")
                      ->check(CLI::Range(0.0, 3600.0));
  app.add_flag("--quick", settings.quick, "Only check that the rows run; the figures mean nothing")
      ->excludes(seconds);
  app.add_flag("--list", list, "Print the rows' names and run nothing");
  app.add_option("--json", json_path, "Also write the results here")->type_name("FILE");
  auto* rabbitmq = app.add_option("--rabbitmq", settings.peers.rabbitmq_port,
                                  "Include the RabbitMQ at this port of 127.0.0.1")
                       ->type_name("PORT");
  app.add_option("--rabbitmq-pid", settings.peers.rabbitmq_pid, "Its process, whose memory is read")
      ->type_name("PID")
      ->needs(rabbitmq);
  rabbitmq->needs("--rabbitmq-pid");
  try {
    app.parse(argc, argv);
    if (*rabbitmq && !bench::peers().contains("rabbitmq")) {
      return bench::usage_error("--rabbitmq needs a build with rabbitmq-c (librabbitmq-dev)");
    }
    return bench::run_program(settings, list, json_path);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : 2;
  } catch (const std::regex_error& error) {
    return bench::usage_error("--only needs a regular expression: " + std::string(error.what()));
  } catch (const bench::Interrupted&) {
    return 130;
  }
}
