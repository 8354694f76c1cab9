#pragma once

// Where in the trie a binding goes. Under a headers exchange a condition is three words: the
// header's name, the kind of its value, and the value; or the name and `*`, if any value will do.
// `all` chains its conditions in the order of their names, and `any` hangs each from the root.

#include <optional>
#include <string_view>
#include <warren/options.hpp>

#include "shm/automaton_layout.hpp"

namespace warren::shm {

inline constexpr std::string_view match_argument = "x-match";

/// What a binding asks of a message.
struct Pattern {
  std::string_view key;
  /// Sorted by name, and each name once.
  Table arguments;

  /// Empty if the argument names none.
  std::optional<Match> match() const {
    for (const auto& [name, value] : arguments) {
      if (name == match_argument) {
        for (const Match match : {Match::all, Match::any, Match::all_with_x, Match::any_with_x}) {
          if (value.type() == HeaderType::text && value.text() == to_string(match)) {
            return match;
          }
        }
        return std::nullopt;
      }
    }
    return Match::all;
  }
};

/// Two values match if these are equal. Numbers do so whatever their types, as do text and bytes.
struct Comparable {
  std::string_view kind;
  std::string_view text;

  explicit Comparable(const Header& header) noexcept : text(header.value) {
    const HeaderType type = header.type;
    const bool is_float = type == HeaderType::float32 || type == HeaderType::float64;
    const bool is_number =
        (type >= HeaderType::int8 && type <= HeaderType::float64) || type == HeaderType::timestamp;
    kind = type <= HeaderType::bytes ? "text" : is_number ? "number" : to_string(type);
    text.remove_suffix(is_float && text.ends_with(".0") ? 2 : 0);
  }
};

/// Calls `visit(node)` for each node that has the binding as a target. `child(parent, word)` and
/// `wildcard(parent, is_hash)` take the steps.
template <class Child, class Wildcard, class Visit>
void for_each_leaf(RouteOffset root, ExchangeType type, const Pattern& pattern, const Child& child,
                   const Wildcard& wildcard, const Visit& visit) {
  RouteOffset node = root;
  if (type == ExchangeType::direct) {
    node = child(node, pattern.key);
  } else if (type == ExchangeType::topic) {
    for_each_word(pattern.key, [&](std::string_view word) {
      node = word == "*" || word == "#" ? wildcard(node, word == "#") : child(node, word);
    });
  } else if (type == ExchangeType::headers) {
    const Match match = pattern.match().value_or(Match::all);
    const bool any = match == Match::any || match == Match::any_with_x;
    for (const auto& [name, value] : pattern.arguments) {
      if (name == match_argument || (name.starts_with("x-") && match < Match::all_with_x)) {
        continue;
      }
      const Comparable wanted(value.named(name));
      node = child(any ? root : node, name);
      node = value.type() == HeaderType::none ? wildcard(node, false)
                                              : child(child(node, wanted.kind), wanted.text);
      if (any) {
        visit(node);
      }
    }
    if (any) {
      return;
    }
  }
  visit(node);
}

}  // namespace warren::shm
