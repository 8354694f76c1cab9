#include "logind.hpp"

#include <algorithm>
#include <cctype>
#include <fstream>
#include <map>
#include <string>
#include <vector>

namespace warren::cli {
namespace {

/// In the order that logind reads them: its main file, and then the drop-ins by name. Of two files
/// with one name, only the first in this list of folders counts.
std::vector<std::filesystem::path> logind_files(const std::filesystem::path& root) {
  std::vector<std::filesystem::path> files;
  std::map<std::string, std::filesystem::path> drop_ins;
  for (const char* prefix : {"etc", "run", "usr/local/lib", "usr/lib"}) {
    const std::filesystem::path folder = root / prefix / "systemd";
    std::error_code absent;
    if (files.empty() && std::filesystem::exists(folder / "logind.conf", absent)) {
      files.push_back(folder / "logind.conf");
    }
    for (const auto& file : std::filesystem::directory_iterator(folder / "logind.conf.d", absent)) {
      if (file.path().extension() == ".conf") {
        drop_ins.emplace(file.path().filename(), file.path());
      }
    }
  }
  for (const auto& [name, path] : drop_ins) {
    files.push_back(path);
  }
  return files;
}

}  // namespace

bool logind_removes_ipc(const std::filesystem::path& root) {
  if (std::error_code absent; !std::filesystem::exists(root / "run/systemd/system", absent)) {
    return false;
  }
  bool removes = true;
  for (const std::filesystem::path& path : logind_files(root)) {
    std::ifstream file(path);
    for (std::string line; std::getline(file, line);) {
      std::erase_if(line, [](unsigned char c) { return std::isspace(c) != 0; });
      if (constexpr std::string_view setting = "RemoveIPC="; line.starts_with(setting)) {
        std::string value = line.substr(setting.size());
        std::ranges::transform(value, value.begin(),
                               [](unsigned char c) { return std::tolower(c); });
        removes = std::ranges::count(std::vector{"no", "n", "false", "f", "off", "0"}, value) == 0;
      }
    }
  }
  return removes;
}

}  // namespace warren::cli
