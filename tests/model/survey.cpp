// Runs each scenario at length, then takes out in turn every ordering that the scenarios reach, and
// says which scenario notices soonest. The table in orderings_test.cpp comes from this.

#include <fnmatch.h>

#include <charconv>
#include <cstdio>
#include <map>
#include <vector>

#include "model/scenarios.hpp"
#include "shm/fail.hpp"

using namespace warren;
using namespace warren::model;

namespace {

void print(const std::string& line) {
  std::puts(line.c_str());
  std::fflush(stdout);
}

std::string best_catch(const Ordering& ordering, const std::vector<const Script*>& reaching,
                       std::uint64_t executions) {
  // In growing rounds, so that no scenario runs at length for what another catches at once.
  for (std::uint64_t round = 0; round < executions;) {
    round = std::min(8 * round + 32, executions);
    std::string best;
    std::uint64_t limit = round;
    for (const Script* script : reaching) {
      if (const Verdict verdict = explore(*script, limit, ordering); !verdict.failure.empty()) {
        limit = verdict.executions;
        best = text("caught by {} in execution {}: {}", script->name, limit, verdict.failure);
      }
    }
    if (!best.empty()) {
      return best;
    }
  }
  return "not caught";
}

}  // namespace

int main(int argc, char** argv) {
  const std::string_view count = argc > 1 ? argv[1] : "";
  std::uint64_t executions = 0;
  if (argc > 4 || std::from_chars(count.begin(), count.end(), executions).ptr != count.end() ||
      executions == 0) {
    std::fputs(
        "usage: warren-model-survey EXECUTIONS [SCENARIOS [ORDERINGS]]\n"
        "Runs each scenario EXECUTIONS times. With ORDERINGS, it weakens each of those instead.\n"
        "Both are shell patterns. Example: warren-model-survey 5000 '*_sleep' 'sleepers.* fence'\n",
        stderr);
    return 2;
  }
  const auto selects = [&](int index, const std::string& name) {
    return index >= argc || ::fnmatch(argv[index], name.c_str(), FNM_EXTMATCH) == 0;
  };
  const bool weakens = argc == 4;

  std::map<Ordering, std::vector<const Script*>> reached;
  for (const Script* script : scripts) {
    if (!selects(2, script->name)) {
      continue;
    }
    const Verdict verdict = explore(*script, weakens ? 200 : executions);
    if (!verdict.failure.empty()) {
      print(text("{}{} fails in execution {}: {}", verdict.trace, script->name, verdict.executions,
                 verdict.failure));
      return 1;
    }
    if (!weakens) {
      print(text("{} passes {} executions", script->name, verdict.executions));
    }
    for (const Ordering& ordering : verdict.orderings) {
      if (selects(3, ordering.name())) {
        reached[ordering].push_back(script);
      }
    }
  }
  if (reached.empty()) {
    std::fputs("warren-model-survey: the patterns match nothing\n", stderr);
    return 2;
  }
  for (const auto& [ordering, reaching] : reached) {
    if (weakens) {
      print(text("{:44} {}", ordering.name(), best_catch(ordering, reaching, executions)));
    }
  }
}
