#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <utility>
#include <warren/error.hpp>

namespace warren::config {

/// What is wrong with a file, gathered so that one run reports all of it.
class Mistakes {
 public:
  explicit Mistakes(std::string path) : path_(std::move(path)) {}

  void add(std::uint32_t line, std::string text) { by_line_.emplace(line, std::move(text)); }
  /// Whether there are more than a report shows.
  bool overflowing() const noexcept { return by_line_.size() > most_shown; }
  /// Throws a report, with a "path:line: text" line for each, if there are any.
  void raise(Errc code) const;

 private:
  static constexpr std::size_t most_shown = 20;

  std::string path_;
  std::multimap<std::uint32_t, std::string> by_line_;
};

}  // namespace warren::config
