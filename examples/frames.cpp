// Draws 4K frames straight into shared memory. Every subscriber reads that one buffer, so nothing
// is copied however many there are.
//
//   python3 frames.py       (start two)
//   example-frames 100

#include <algorithm>
#include <iostream>
#include <string>
#include <warren/warren.hpp>

constexpr std::size_t width = 3840;
constexpr std::size_t height = 2160;
constexpr std::size_t row_bytes = width * 3;

int main(int argc, char** argv) try {
  if (argc != 2) {
    std::cerr << "usage: example-frames COUNT\n";
    return 2;
  }
  const warren::Table shape{{"width", width}, {"height", height}};
  auto camera = warren::connect().fanout("frames").publisher();
  for (std::size_t number = 0, count = std::stoul(argv[1]); number < count; ++number) {
    warren::Loan frame = camera.loan(height * row_bytes);
    for (std::size_t row = 0; row < height; ++row) {  // Stripes that roll upwards.
      std::ranges::fill(frame.bytes().subspan(row * row_bytes, row_bytes),
                        static_cast<std::byte>(number + row));
    }
    std::move(frame).publish(height * row_bytes, {.headers = shape, .mandatory = true});
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
