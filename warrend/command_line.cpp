#include "warrend/command_line.hpp"

#include <fmt/core.h>

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>

#include "manual/outline.hpp"

namespace warren::program {
namespace {

using config::Setting;

constexpr const char* footer =
    R"(Each flag but --reset and --salvage is also a variable, such as WARREN_HTTP_ADMIT, and a key
under [broker] in the file, such as http_admit. Flags override variables, which override the file.
The file may also list queues and exchanges, in the form that `warren export` prints.
`warren user` keeps AMQP's users there, and SIGHUP makes warrend read those again.

Examples:
  warrend
  warrend --dir /dev/shm/team --group team --memory 2GiB
  warrend --config warren.toml --http 9476
  warrend --amqp 5672

Exit codes: 0 stopped by SIGINT or SIGTERM, 1 failed, 2 a mistake in the flags or the file.)";

void add_setting(CLI::App& app, const Setting& setting) {
  const std::string flag = setting.flag();
  if (setting.kind == Setting::Kind::toggle) {
    app.add_flag(flag == "--verbose" ? "-v," + flag : flag)->description(setting.help);
  } else {
    app.add_option(flag)->description(setting.help)->type_name(setting.placeholder);
  }
}

}  // namespace

std::optional<config::File> configure(int argc, char** argv) {
  CLI::App app("The warren daemon: it keeps the queues and routes of one directory.", "warrend");
  app.footer(footer);
  app.get_formatter()->column_width(34);
  app.set_version_flag("--version", fmt::format("warrend {}", version()));
  const CLI::Option* path = app.add_option("--config")
                                ->description("Take settings and topology from this TOML file")
                                ->type_name("FILE")
                                ->envname("WARREN_CONFIG");
  for (const Setting& setting : config::all_settings()) {
    add_setting(app, setting);
  }
  bool reset = false;
  app.add_flag("--reset", reset,
               "Discard the queues and exchanges of an earlier daemon, but for durable ones");
  bool salvage = false;
  app.add_flag("--salvage", salvage,
               "Start with what a damaged journal still has, and keep the original");

  if (manual::answer(app, {argv + 1, argv + argc})) {
    return {};
  }
  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& answer) {
    app.exit(answer);
    return {};
  } catch (const CLI::ParseError& error) {
    throw Error(Errc::invalid_argument, fmt::format("{}\nSee `warrend --help`.", error.what()));
  }

  config::File file = path->empty() ? config::File() : config::read_file(path->results().back());
  config::take_environment(file.settings);
  for (const Setting& setting : config::all_settings()) {
    if (const CLI::Option* given = app.get_option(setting.flag()); !given->empty()) {
      setting.take_from(setting.flag(), file.settings, given->results().back());
    }
  }
  file.settings.broker.reset = reset;
  file.settings.broker.salvage = salvage;
  return file;
}

}  // namespace warren::program
