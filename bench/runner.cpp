#include "runner.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>
#include <regex>
#include <set>

#include "method/process.hpp"

namespace bench {
namespace {

/// The files of one trial: a directory in memory, and one on disk that its daemons find as their
/// default for journals.
class PrivateDirectory {
 public:
  PrivateDirectory() {
    for (std::string* path : {&path_, &disk_}) {
      checked(mkdtemp(path->data()) == nullptr ? -1 : 0, "making a private directory");
    }
    unsetenv("WARREN_DATA");
    setenv("XDG_STATE_HOME", disk_.c_str(), 1);
  }
  PrivateDirectory(const PrivateDirectory&) = delete;
  PrivateDirectory& operator=(const PrivateDirectory&) = delete;
  ~PrivateDirectory() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
    std::filesystem::remove_all(disk_, ignored);
  }

  std::filesystem::path path() const { return path_; }

 private:
  std::string path_ = "/dev/shm/warren-bench-XXXXXX";
  std::string disk_ = "/var/tmp/warren-bench-XXXXXX";
};

void invite_peers(Trial& trial, const PeerSettings& settings) {
  for (const auto& [name, peer] : peers()) {
    if (auto contender = trial.for_peers ? peer(*trial.for_peers, settings) : std::nullopt) {
      trial.rows.push_back({name, std::move(*contender)});
    }
  }
}

void keep_chosen_rows(Trial& trial, const std::regex& only) {
  std::set<std::string> wanted;
  for (const Row& row : trial.rows) {
    if (std::regex_search(trial.name + "/" + row.name, only)) {
      wanted.insert(row.name);
      for (const Comparison& comparison : row.comparisons) {
        wanted.insert(comparison.against);
      }
    }
  }
  std::erase_if(trial.rows, [&](const Row& row) { return !wanted.contains(row.name); });
}

/// Starts each daemon that the rows need, once. A peer whose daemon cannot start, as when the host
/// already runs one, loses its rows, and `note` says so.
std::vector<Process> start_services(Trial& trial, const std::filesystem::path& dir,
                                    std::string& note) {
  std::map<Service, std::vector<Work>> needs;
  for (const Row& row : trial.rows) {
    if (row.contender.service != nullptr) {
      needs[row.contender.service].push_back(row.contender.work);
    }
  }
  std::vector<Process> services;
  services.reserve(needs.size());
  for (const auto& need : needs) {
    try {
      services.push_back(need.first(dir, need.second));
    } catch (const NotStarted& error) {
      fmt::print(stderr, "warren-bench: {}\n", error.what());
      std::erase_if(trial.rows,
                    [&](const Row& row) { return row.contender.service == need.first; });
      note = "A peer is left out, because its daemon did not start.";
    }
  }
  return services;
}

Schedule schedule_of(Nanos duration, const Settings& settings, bool one_core = false) {
  if (settings.seconds) {
    duration = std::chrono::ceil<Nanos>(std::chrono::duration<double>(*settings.seconds));
  }
  return settings.quick ? Schedule{0s, 200us, one_core} : Schedule{duration, 10ms, one_core};
}

std::string floor_now(const Settings& settings) {
  Schedule once = schedule_of(0s, settings);
  once.duration = 0s;
  const Outcome floor = alternate({}, once, {}).back();
  const Regime regime = floor.in(Regime::near).slices() > 0 ? Regime::near : Regime::far;
  return fmt::format("{:.0f} ns", floor.in(regime).latencies().percentile_ns(0.5));
}

}  // namespace

Programme choose(const Settings& settings) {
  const std::regex only(settings.only);
  Programme programme;
  for (std::vector<Trial> group : {latency_trials(), stream_trials(), routing_trials(),
                                   cliff_trials(), language_trials(settings.peers)}) {
    for (Trial& trial : group) {
      invite_peers(trial, settings.peers);
      keep_chosen_rows(trial, only);
      if (!trial.rows.empty()) {
        programme.trials.push_back(std::move(trial));
      }
    }
  }
  for (const auto& group : {crowd_surveys(), capacity_surveys(), durable_surveys(settings.peers),
                            amqp_surveys(settings.peers), bridge_surveys(settings.peers)}) {
    std::ranges::copy_if(group, std::back_inserter(programme.surveys), [&](const Survey& survey) {
      return std::regex_search(survey.name, only);
    });
  }
  return programme;
}

Section run(Trial trial, const Settings& settings) {
  if (cores().size() < 2 && !trial.one_core) {
    return {.name = trial.name, .about = trial.about, .note = "Not run: it needs two cores."};
  }
  const PrivateDirectory dir;
  std::string note;
  const std::vector<Process> services = start_services(trial, dir.path(), note);
  std::vector<Contender> contenders;
  std::ranges::transform(trial.rows, std::back_inserter(contenders), &Row::contender);
  const Schedule schedule = schedule_of(trial.duration, settings, trial.one_core);
  Section section = summarise(trial, alternate(contenders, schedule, dir.path()));
  section.note = note;
  return section;
}

Section run(const Survey& survey, const Settings& settings) {
  const bool has_floor = cores().size() >= 2;
  const std::string before = has_floor ? floor_now(settings) : "";
  const PrivateDirectory dir;
  const Shared<double> values(survey.figures.size());
  std::array child{Process(
      [&] { std::ranges::copy(survey.measure({dir.path(), settings.quick}), &values[0]); })};
  join(child, 3min);
  Section section = summarise(survey, {&values[0], survey.figures.size()});
  section.note = has_floor
                     ? "The floor was " + before + " before and " + floor_now(settings) + " after."
                     : "There is only one core.";
  return section;
}

}  // namespace bench
