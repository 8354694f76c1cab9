#include "consent.hpp"

#include <fmt/core.h>
#include <strings.h>
#include <unistd.h>

#include <stdexcept>

#include "descriptor.hpp"

namespace warren::cli {

void add_yes(const Verb& verb) {
  verb.flag("-y,--yes", "Do not ask first on a terminal", verb.args().yes, true);
}

void ask_first(const Invocation& args, const std::string& question, int keyboard) {
  if (args.yes || ::isatty(keyboard) != 1) {
    return;
  }
  write_all(STDERR_FILENO, fmt::format("{} [y/N] ", question), "standard error");
  std::string answer;
  read_some(keyboard, answer, "the answer");
  answer.erase(answer.find_last_not_of(" \r\n") + 1);
  if (::strcasecmp(answer.c_str(), "y") != 0 && ::strcasecmp(answer.c_str(), "yes") != 0) {
    throw std::runtime_error("nothing was changed");
  }
}

}  // namespace warren::cli
