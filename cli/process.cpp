#include "process.hpp"

#include <fmt/core.h>

#include <fstream>
#include <string>

namespace warren::cli {

std::string_view state_of(const ClientInfo& client) {
  if (!client.alive) {
    return "dead";
  }
  std::string stat;
  std::getline(std::ifstream(fmt::format("/proc/{}/stat", client.pid)), stat, '\0');
  // The state follows the program's name, which is in brackets and may hold any character.
  const std::string state = stat.substr(stat.rfind(')') + 1, 2);
  return state == " T" || state == " t" ? "stopped" : "running";
}

}  // namespace warren::cli
