#pragma once

#include <algorithm>
#include <span>
#include <string>
#include <vector>
#include <warren/info.hpp>

namespace warren::web {

/// Cuts sorted bindings into the edges of a drawing: each has those with the same two ends.
inline std::vector<std::span<const Binding>> links_in(std::span<const Binding> bindings) {
  std::vector<std::span<const Binding>> links;
  for (auto first = bindings.begin(); first != bindings.end(); first += std::ssize(links.back())) {
    links.emplace_back(first, std::find_if(first, bindings.end(), [&](const Binding& binding) {
                         return binding.destination != first->destination ||
                                binding.kind != first->kind || binding.exchange != first->exchange;
                       }));
  }
  return links;
}

/// Such as "format=pdf, x-match=any". It is for reading, and leaves out the types.
inline std::string arguments_caption(const Table& arguments) {
  std::string text;
  for (const auto& [name, value] : arguments) {
    text.append(text.empty() ? "" : ", ").append(name);
    if (value.type() != HeaderType::none) {
      text.append("=").append(value.text());
    }
  }
  return text;
}

/// What a binding matches: its key, its arguments, or both.
inline std::string caption_of(const Binding& binding) {
  const bool both = !binding.key.empty() && !binding.arguments.empty();
  return binding.key + (both ? ", " : "") + arguments_caption(binding.arguments);
}

}  // namespace warren::web
