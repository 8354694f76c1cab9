#pragma once

#include <CLI/App.hpp>
#include <cstdio>

#include "manual/command.hpp"

// Man pages and completion are made from the definition that parses the command line, so they
// cannot fall behind it.
namespace warren::manual {

inline Command outline(const CLI::App& app) {
  Command command{app.get_name(), app.get_description(), app.get_footer()};
  for (const CLI::Option* option : app.get_options()) {
    Argument argument{{}, {}, option->get_description(), option->get_required()};
    if (option->get_positional()) {
      argument.value = option->get_name(true);
      argument.repeats = option->get_expected_max() > 1;
      command.positionals.push_back(std::move(argument));
      continue;
    }
    for (const std::string& letter : option->get_snames()) {
      argument.flags.push_back('-' + letter);
    }
    for (const std::string& word : option->get_lnames()) {
      argument.flags.push_back("--" + word);
    }
    if (option->get_items_expected_max() > 0) {
      argument.value = option->get_type_name();
    }
    command.options.push_back(std::move(argument));
  }
  for (const CLI::App* verb : app.get_subcommands({})) {
    command.verbs.push_back(outline(*verb));
  }
  return command;
}

/// Answers `--man-page`, which the build uses, and `--complete WORD...`, which shells do. False for
/// any other command line.
inline bool answer(const CLI::App& app, const std::vector<std::string>& words) {
  if (words.empty() || (words[0] != "--man-page" && words[0] != "--complete")) {
    return false;
  }
  const std::string text = words[0] == "--man-page"
                               ? man_page(outline(app))
                               : completions(outline(app), {words.begin() + 1, words.end()});
  if (std::fputs(text.c_str(), stdout) < 0 || std::fflush(stdout) != 0) {
    throw std::runtime_error("cannot write to standard output");
  }
  return true;
}

}  // namespace warren::manual
