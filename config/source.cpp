#include "config/source.hpp"

#include <fmt/core.h>

#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <memory>
#include <system_error>
#include <warren/error.hpp>

#include "text/display.hpp"

namespace warren::config {
namespace {

/// Room for the most queues and bindings that a broker takes, with names of ordinary length.
constexpr std::size_t max_file_bytes = std::size_t{256} << 20;

}  // namespace

std::string read_text(const std::string& path) {
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> opened(
      path == "-" ? nullptr : std::fopen(path.c_str(), "re"), std::fclose);
  std::FILE* const file = path == "-" ? stdin : opened.get();
  std::string text;
  std::string block(std::size_t{1} << 16, '\0');
  while (file != nullptr && std::feof(file) == 0 && std::ferror(file) == 0) {
    text.append(block.data(), std::fread(block.data(), 1, block.size(), file));
    if (text.size() > max_file_bytes) {
      throw Error(Errc::invalid_argument,
                  fmt::format("{} is over 256 MiB; name a configuration file", in_quotes(path)));
    }
  }
  if (file == nullptr || std::ferror(file) != 0) {
    const std::string cause = std::generic_category().message(errno);
    throw Error(Errc::invalid_argument, fmt::format("cannot read {}: {}", in_quotes(path), cause));
  }
  return text;
}

std::string path_in(const std::string& file, const std::string& word) {
  if (word.starts_with('~') || word.starts_with('$')) {
    throw std::invalid_argument("~ and $VARIABLES are not expanded here; write the path in full");
  }
  return word.empty() ? word : (std::filesystem::path(file).parent_path() / word).native();
}

}  // namespace warren::config
