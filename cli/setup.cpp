#include <fmt/core.h>

#include <algorithm>
#include <memory>
#include <warren/inspector.hpp>

#include "config/export.hpp"
#include "config/plan.hpp"
#include "consent.hpp"
#include "descriptor.hpp"
#include "note.hpp"
#include "text/display.hpp"
#include "verbs.hpp"
#include "web/metrics.hpp"

namespace warren::cli {
namespace {

struct Application {
  std::string path;
  bool dry_run = false;
  bool prune = false;
};

void print_metrics(const Invocation& args) {
  Inspector broker(args.dir());
  write_output(web::metrics_text(broker));
}

void export_topology(const Invocation& args) {
  Inspector broker(args.dir());
  config::Topology topology = config::topology_of(broker);
  if (const std::size_t left_out = config::keep_listable(topology); left_out != 0) {
    note(fmt::format("left out {}: TOML holds only UTF-8", counted(left_out, "name")));
  }
  write_output(config::to_toml(topology));
}

void confirm_removals(const Application& application, const Invocation& args,
                      const std::vector<config::Change>& removals) {
  std::string question;
  for (const config::Change& change : removals) {
    question += change.text + '\n';
  }
  // If standard input was the file, the user's terminal is found through standard error.
  ask_first(args, fmt::format("{}Make {}?", question, counted(removals.size(), "removal")),
            application.path == "-" ? STDERR_FILENO : STDIN_FILENO);
}

void apply_file(const Application& application, const Invocation& args) {
  const config::File file = config::read_file(application.path);
  // An export that failed leaves such a file.
  if (application.prune && !application.dry_run && !args.yes && file.topology.empty()) {
    throw Error(Errc::invalid_argument,
                fmt::format("{} lists nothing, so --prune would delete everything; add --yes if "
                            "that is meant",
                            in_quotes(file.path)));
  }
  ConnectOptions connection = args.connection;
  if (connection.dir.empty()) {
    config::Settings settings = file.settings;
    config::take_environment(settings);
    connection.dir = settings.broker.dir;
  }
  const Client mq = connect(connection);
  Inspector inspector(connection.dir);
  config::Topology broker = config::topology_of(inspector);

  // Additions come first, so that a key that moves is never without a queue.
  std::vector<config::Change> changes = config::plan_additions(file, broker);
  if (application.prune) {
    const auto removals = config::plan_removals(file, std::move(broker));
    if (!removals.empty() && !application.dry_run) {
      confirm_removals(application, args, removals);
    }
    changes.insert(changes.end(), removals.begin(), removals.end());
  }
  // The report follows the work, so that a closed pipe cannot leave the work half done.
  std::string report;
  std::size_t made = 0;
  const auto record = [&](const config::Change& change) {
    report += change.text + '\n';
    if (++made % 1000 == 0) {
      show_status(fmt::format("{} of {} changes", made, changes.size()));
    }
  };
  if (application.dry_run) {
    std::ranges::for_each(changes, record);
  } else {
    config::carry_out(changes, mq, record);
  }
  show_status({});
  write_output(report);
  if (changes.empty()) {
    note("nothing to change");
  } else if (application.dry_run) {
    note("this was a dry run; nothing was changed");
  }
}

}  // namespace

void add_setup_verbs(const Verb& program) {
  program.add("metrics", "Print the broker's counters for Prometheus", print_metrics)
      .examples({"warren metrics | grep ready"});
  program.add("export", "Print the queues, exchanges and bindings as TOML", export_topology)
      .examples({"warren export > topology.toml"});

  const auto application = std::make_shared<Application>();
  const Verb apply =
      program.add("apply", "Create the queues, exchanges and bindings that a TOML file lists",
                  [application](const Invocation& args) { apply_file(*application, args); });
  apply.value("FILE", "", "As `warren export` prints it; - is standard input", application->path)
      .required();
  apply.flag("--dry-run", "Print the changes, and make none", application->dry_run, true);
  apply.flag("--prune", "Delete what the file does not list", application->prune, true);
  add_yes(apply);
  apply.connects()
      .explain(
          "It prints a line for each change, and makes none if the file has a mistake. Of the\n"
          "settings under [broker] it uses only dir; warrend reads the rest when it starts.")
      .examples({"warren apply topology.toml", "warren apply topology.toml --prune --dry-run"});
}

}  // namespace warren::cli
