#pragma once

// The file `routes`: every exchange's bindings as one trie over words. The daemon writes it and
// clients map it read-only. Nothing in it is moved or reused: a bind writes new nodes and links
// them with one store, an unbind unlinks with one store, and a file that is used up is replaced
// whole. So a daemon that is stopped or killed halfway holds up no reader.
//
//   +--------+-------------------------+------------------------------+
//   | header | edges, open addressing  | all the rest, appended       |
//   +--------+-------------------------+------------------------------+

#include <cstdint>
#include <cstring>
#include <string_view>
#include <warren/options.hpp>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "shm/atomic.hpp"
#include "shm/file.hpp"
#include "shm/limits.hpp"

namespace warren::shm {

/// An offset in the file; 0 is none, and is the parent of each exchange's root.
using RouteOffset = std::uint32_t;

struct RoutesHeader {
  Stamp stamp;
  std::uint64_t edge_mask;  ///< The number of edges, less one.
  std::uint64_t reserved;
};

/// The word that leads to a node follows it. A root's word is its exchange's name; under a direct
/// exchange it is a whole key.
struct Node {
  RouteOffset parent;
  std::uint32_t word_bytes;
  Atomic<RouteOffset> star;
  Atomic<RouteOffset> hash;
  Atomic<RouteOffset> targets;
  /// For a root, where its `Declaration` is, or 0 while there is no such exchange. For a `#` node,
  /// its number among those.
  Atomic<std::uint32_t> number;
  /// A bit for the hash of each literal child's word, which saves most failing look-ups.
  Atomic<std::uint64_t> words;

  std::string_view word() const noexcept {
    return {reinterpret_cast<const char*>(this + 1), word_bytes};
  }
};

/// Never changed: a further declaration writes another.
struct Declaration {
  enum class Flag : std::uint8_t { unset, off, on };

  ExchangeType type;
  Flag durable;
  Flag auto_delete;
  Flag internal;
  std::uint32_t counter;
  RouteOffset alternate;  ///< Its root, or 0.
};

struct Target {
  static constexpr std::uint64_t is_exchange = std::uint64_t{1} << 63;
  /// The binding has arguments, so another in this list may have the same queue.
  static constexpr std::uint64_t may_repeat = std::uint64_t{1} << 62;

  /// A queue's id or an exchange's root, with those flags.
  std::uint64_t destination;
  Atomic<RouteOffset> next;
  /// The word that points here. Only the daemon reads it.
  RouteOffset link;
};

struct Word {
  std::string_view text;
  std::uint64_t hash;

  explicit Word(std::string_view word) noexcept
      : text(word), hash(XXH3_64bits(word.data(), word.size())) {}
  std::uint64_t bit() const noexcept { return std::uint64_t{1} << (hash & 63); }
};

/// The empty key has no words; any other splits on every dot and keeps empty words.
template <class Visit>
void for_each_word(std::string_view key, const Visit& visit) {
  if (key.empty()) {
    return;
  }
  const char* start = key.data();
  for (const char& c : key) {
    if (c == '.') {
      visit(std::string_view(start, &c));
      start = &c + 1;
    }
  }
  visit(std::string_view(start, key.data() + key.size()));
}

/// A mapped routes file.
class RoutesView {
 public:
  /// The top half of an edge is that of its hash; the bottom half is its child.
  struct Probe {
    Atomic<std::uint64_t>* edge;  ///< The one that was found, or the empty one where it would go.
    std::uint64_t tag;
    RouteOffset child;
  };

  RoutesView() noexcept = default;
  explicit RoutesView(std::byte* file) noexcept
      : file_(file), edge_mask_(at<RoutesHeader>(0).edge_mask) {}

  template <class T>
  T& at(RouteOffset offset) const noexcept {
    return *reinterpret_cast<T*>(file_ + offset);
  }
  Node& node(RouteOffset offset) const noexcept { return at<Node>(offset); }

  void prefetch_edge(RouteOffset parent, const Word& word) const noexcept {
    __builtin_prefetch(edge_at(hash_of(parent, word)));
  }
  Probe find(RouteOffset parent, const Word& word) const noexcept {
    const std::uint64_t tag = hash_of(parent, word) << 32;
    for (std::uint64_t index = tag >> 32;; ++index) {
      auto* edge = edge_at(index);
      const std::uint64_t found = edge->load(acquire);  // Pairs with AutomatonWriter::child.
      const auto child = static_cast<RouteOffset>(found);
      if (found == 0 || (found - child == tag && node(child).parent == parent &&
                         node(child).word() == word.text)) {
        return {edge, tag, child};
      }
    }
  }

 private:
  static std::uint64_t hash_of(RouteOffset parent, const Word& word) noexcept {
    return (word.hash + parent * 0x9e37'79b9'7f4a'7c15) >> 32;
  }
  Atomic<std::uint64_t>* edge_at(std::uint64_t index) const noexcept {
    return &at<Atomic<std::uint64_t>>(sizeof(RoutesHeader)) + (index & edge_mask_);
  }

  std::byte* file_ = nullptr;
  std::uint64_t edge_mask_ = 0;
};

}  // namespace warren::shm
