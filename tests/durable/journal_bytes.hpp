#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "durable/host.hpp"

namespace warren::test {

/// Where a frame's header starts, and where its entries end.
struct FrameSpan {
  std::size_t start;
  std::size_t end;
};

/// Follows the frames' lengths, as docs/durability.md lays them out.
std::vector<FrameSpan> frames_of(std::string_view journal);
/// The first frame that has `text` in it.
FrameSpan frame_with(std::string_view journal, std::string_view text);

/// The bodies that the journal's reader finds for a queue; none if there is no journal.
Texts stored_bodies(std::string_view journal, std::string_view queue);

/// Waits until the journal has stopped polling, which it marks with an empty frame. Something must
/// have been added to the file since it got its name.
[[nodiscard]] bool comes_to_rest(const Host& host);

}  // namespace warren::test
