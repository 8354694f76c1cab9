#pragma once

#include <algorithm>
#include <span>
#include <vector>
#include <warren/info.hpp>

namespace warren::web {

/// Cuts sorted bindings into the edges of a drawing: each has those of one exchange and one queue.
inline std::vector<std::span<const Binding>> links_in(std::span<const Binding> bindings) {
  std::vector<std::span<const Binding>> links;
  for (auto first = bindings.begin(); first != bindings.end(); first += std::ssize(links.back())) {
    links.emplace_back(first, std::find_if(first, bindings.end(), [&](const Binding& binding) {
                         return binding.destination != first->destination ||
                                binding.exchange != first->exchange;
                       }));
  }
  return links;
}

}  // namespace warren::web
