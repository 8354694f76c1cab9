#pragma once

#include <functional>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "invocation.hpp"

namespace CLI {  // NOLINT(readability-identifier-naming)
class App;
class Option;
}  // namespace CLI

// The grammar of a command line, with CLI11 kept inside parser.cpp.
namespace warren::cli {

/// An option or a positional argument.
class Flag {
 public:
  explicit Flag(CLI::Option* option) noexcept : option_(option) {}

  Flag required() const;
  Flag needs(Flag other) const;
  Flag excludes(Flag other) const;
  /// An option may be repeated; a positional argument takes all the words that are left.
  Flag many() const;

 private:
  CLI::Option* option_;
};

class Parser;

/// The program, a group such as `queue`, or a verb. Whatever its flags write to must outlast the
/// parse. A function that reads a word throws `std::invalid_argument` for a wrong one.
class Verb {
 public:
  using Action = decltype(Invocation::verb);
  using ClientAction = std::function<void(const Client&, const Invocation&)>;

  Verb(Parser& parser, CLI::App& app) noexcept : parser_(&parser), app_(&app) {}

  Verb group(const std::string& name, const std::string& help) const;
  Verb add(const std::string& name, const std::string& help, Action action) const;
  /// A verb that is given a client, and so `connects`.
  Verb add(const std::string& name, const std::string& help, ClientAction action) const;

  /// What the verb's action will be given.
  Invocation& args() const noexcept;

  /// An option or, with a name in capitals, a positional argument.
  Flag option(const std::string& name, const std::string& type, const std::string& help,
              std::function<void(const std::string&)> take) const;
  template <class Target, class Parse = std::identity>
  Flag value(const std::string& name, const std::string& type, const std::string& help,
             Target& target, Parse parse = {}) const {
    return option(name, type, help, [&target, parse = std::move(parse)](const std::string& word) {
      target = parse(word);
    });
  }

  Flag flag(const std::string& name, const std::string& help, std::function<void()> take) const;
  template <class Target, class Value>
  Flag flag(const std::string& name, const std::string& help, Target& target, Value set) const {
    return flag(name, help, [&target, set] { target = set; });
  }
  Flag json() const { return flag("--json", "Print JSON", args().format, Format::json); }

  /// Takes `--connect-timeout`, which is also `--timeout` unless the verb has its own.
  Verb connects() const;
  /// Takes no `--dir`.
  Verb without_dir() const;
  /// What follows `--` is a command to run.
  Verb runs_command() const;
  /// A rule that joins several arguments.
  Verb check(std::function<void(Invocation&)> rule) const;
  /// These add paragraphs to the end of the help.
  Verb explain(const std::string& text) const;
  Verb examples(const std::vector<std::string>& lines) const;

 private:
  Parser* parser_;
  CLI::App* app_;
};

/// Reads the words after the program's name, by the grammar that `define` gives the program. Empty
/// once `--help` or `--version` is answered; a usage error is `Errc::invalid_argument`.
std::optional<Invocation> parse(void (*define)(Verb&), std::vector<std::string> words);

}  // namespace warren::cli
