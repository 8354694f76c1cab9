#pragma once

#include <chrono>
#include <cstddef>
#include <optional>
#include <vector>

#include "table.hpp"

namespace warren::cli {

/// A value below these is a byte of UTF-8.
enum class Key : int { up = 256, down, left, right, page_up, page_down, home, end, erase, hangup };

struct Frame {
  std::vector<Line> lines;
  std::optional<std::size_t> selected;
};

/// Has the whole terminal for as long as it lives.
class Screen {
 public:
  Screen();
  Screen(Screen&&) = delete;
  ~Screen();

  std::size_t width() const;
  std::size_t height() const;
  void draw(const Frame& frame);
  /// Empty after `timeout`, a signal or a change of size.
  std::optional<Key> read_key(std::chrono::milliseconds timeout);
};

}  // namespace warren::cli
