#include "crash/footprint.hpp"

#include <sys/stat.h>

#include <fstream>
#include <iterator>
#include <sstream>
#include <stdexcept>
#include <string>

namespace warren::test {
namespace {

namespace fs = std::filesystem;

fs::path proc_dir(pid_t process) { return fs::path("/proc") / std::to_string(process); }

std::size_t status_field(const fs::path& dir, const std::string& label) {
  std::ifstream file(dir / "status");
  for (std::string word; file >> word;) {
    if (std::size_t value = 0; word == label && file >> value) {
      return value;
    }
  }
  throw std::runtime_error("no " + label + " in the status of " + dir.string());
}

}  // namespace

std::size_t entries_in(const fs::path& dir) {
  return static_cast<std::size_t>(std::distance(fs::directory_iterator(dir), {}));
}

std::size_t bytes_under(const fs::path& dir) {
  constexpr std::size_t stat_block = 512;
  std::size_t bytes = 0;
  for (const auto& entry : fs::recursive_directory_iterator(dir)) {
    if (struct stat file{}; ::stat(entry.path().c_str(), &file) == 0) {
      bytes += static_cast<std::size_t>(file.st_blocks) * stat_block;
    }
  }
  return bytes;
}

std::size_t private_bytes(pid_t process) {
  return status_field(proc_dir(process), "RssAnon:") * 1024;
}

std::size_t context_switches(pid_t process) {
  std::size_t switches = 0;
  for (const auto& thread : fs::directory_iterator(proc_dir(process) / "task")) {
    switches += status_field(thread, "voluntary_ctxt_switches:") +
                status_field(thread, "nonvoluntary_ctxt_switches:");
  }
  return switches;
}

std::vector<MappedRange> mappings_of(pid_t process) {
  std::vector<MappedRange> ranges;
  std::ifstream file(proc_dir(process) / "maps");
  for (std::string line; std::getline(file, line);) {
    MappedRange& range = ranges.emplace_back();
    char dash = 0;
    std::string access;
    std::string skipped;
    std::istringstream(line) >> std::hex >> range.begin >> dash >> range.end >> access >>
        range.offset >> skipped >> skipped >> range.path;
    range.writable = access.starts_with("rw");
  }
  return ranges;
}

}  // namespace warren::test
