#include "config/bridges.hpp"

#include <cctype>
#include <stdexcept>

#include "config/source.hpp"
#include "config/suggestion.hpp"

namespace warren::config {
namespace {

/// Turns each "--to-key" into "`to_key`".
std::string with_keys_for_flags(std::string text) {
  for (std::size_t at = 0; (at = text.find("--", at)) != text.npos;) {
    text.replace(at++, 2, "`");
    for (; at < text.size() && (std::islower(text[at]) != 0 || text[at] == '-'); ++at) {
      text[at] = text[at] == '-' ? '_' : text[at];
    }
    text.insert(at, "`");
  }
  return text;
}

}  // namespace

void take_bridge_key(bridge::Options& options, std::string_view key,
                     const std::vector<std::string>& words, const std::string& path) {
  using Kind = bridge::Setting::Kind;
  Words keys;
  for (const bridge::Setting& setting : bridge::all_settings()) {
    keys.emplace_back(setting.name);
  }
  const bridge::Setting& setting = bridge::all_settings()[index_of(key, keys)];
  if (setting.kind == Kind::list ? words.empty() : words.size() != 1) {
    throw std::invalid_argument(words.empty() ? "this is empty; give a value, or leave it out"
                                              : "this takes one value, and no list");
  }
  for (const std::string& word : words) {
    setting.take(options, setting.kind == Kind::path ? path_in(path, word) : word);
  }
}

void complete_bridge(bridge::Options& options) {
  try {
    options.complete();
  } catch (const std::invalid_argument& error) {
    throw std::invalid_argument(with_keys_for_flags(error.what()));
  }
}

}  // namespace warren::config
