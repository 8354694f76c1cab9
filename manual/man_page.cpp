#include <fmt/format.h>

#include <algorithm>
#include <sstream>
#include <warren/client.hpp>

#include "manual/command.hpp"
#include "text/display.hpp"

namespace warren::manual {
namespace {

/// Keeps roff from reading a request or an escape, and from restyling what a user may paste.
std::string roff(std::string_view text) {
  std::string result = text.starts_with('.') ? "\\&" : "";
  for (const char letter : text) {
    switch (letter) {
      case '\\':
        result += "\\e";
        break;
      case '-':
        result += "\\-";
        break;
      case '\'':
        result += "\\(aq";
        break;
      case '`':
        result += "\\(ga";
        break;
      default:
        result += letter;
    }
  }
  return result;
}

std::string synopsis(const std::string& path, const Command& command) {
  std::string text = fmt::format("\\fB{}\\fR [\\fIOPTION\\fR...]", roff(path));
  for (const Argument& argument : command.positionals) {
    const std::string word =
        fmt::format("\\fI{}\\fR{}", argument.value, argument.repeats ? "..." : "");
    text += argument.required ? ' ' + word : " [" + word + ']';
  }
  return text + (command.verbs.empty() ? "\n" : " \\fIVERB\\fR ...\n");
}

std::string entry(const Argument& argument) {
  const std::string flags = fmt::format("{}", fmt::join(argument.flags, ", "));
  return fmt::format(".TP\n\\fB{}\\fR{}\\fI{}\\fR\n{}{}\n", roff(flags), flags.empty() ? "" : " ",
                     roff(argument.value), roff(argument.help),
                     argument.required && !flags.empty() ? " (required)" : "");
}

/// Paragraphs, in which an indented line is kept as it is.
std::string paragraphs(const std::string& notes) {
  std::string text;
  std::istringstream lines(notes);
  bool starts = true;
  for (std::string line; std::getline(lines, line); starts = line.empty()) {
    if (!line.empty()) {
      text += starts ? ".PP\n" : "";
      text += line.starts_with(' ') ? ".EX\n" + roff(line) + "\n.EE\n" : roff(line) + '\n';
    }
  }
  return text;
}

void add_verbs(std::string& page, const Command& program, const std::string& parent_path,
               const Command& parent) {
  for (const Command& verb : parent.verbs) {
    const std::string path = parent_path + ' ' + verb.name;
    if (!verb.verbs.empty()) {
      add_verbs(page, program, path, verb);
      continue;
    }
    page +=
        fmt::format(".SS {}\n{}.PP\n{}\n", roff(path), synopsis(path, verb), roff(verb.summary));
    for (const Argument& argument : verb.positionals) {
      page += entry(argument);
    }
    for (const Argument& option : verb.options) {
      if (std::ranges::find(program.options, option.flags, &Argument::flags) ==
          program.options.end()) {
        page += entry(option);
      }
    }
    page += verb.notes == program.notes ? "" : paragraphs(verb.notes);
  }
}

}  // namespace

std::string man_page(const Command& program) {
  std::string page = fmt::format(
      ".TH {} 1 \"\" \"warren {}\" \"User Commands\"\n.nh\n.ad l\n.SH NAME\n{} \\- {}\n"
      ".SH SYNOPSIS\n{}.SH DESCRIPTION\n{}.SH OPTIONS\n",
      upper_case(program.name), version(), program.name, roff(program.summary),
      synopsis(program.name, program), paragraphs(program.notes));
  for (const Argument& option : program.options) {
    page += entry(option);
  }
  if (!program.verbs.empty()) {
    page += ".SH VERBS\n";
    add_verbs(page, program, program.name, program);
  }
  return page +
         fmt::format(".SH SEE ALSO\n.BR {} (1),\nand the pages installed in share/doc/warren.\n",
                     program.name == "warren" ? "warrend" : "warren");
}

}  // namespace warren::manual
