#include "fuzz/image.hpp"

#include <fcntl.h>

#include "shm/processor.hpp"

namespace warren::fuzz {

namespace {

constexpr std::uint64_t word_bytes = sizeof(std::uint64_t);

}  // namespace

Image::Image(std::string path) : path_(std::move(path)), file_(shm::File::open(path_, O_RDWR)) {
  for (off_t start = 0, end = 0; (start = ::lseek(file_.fd(), end, SEEK_DATA)) >= 0;) {
    end = ::lseek(file_.fd(), start, SEEK_HOLE);
    std::string& bytes = extents_[start];
    bytes.resize(end - start);
    require(::pread(file_.fd(), bytes.data(), bytes.size(), start) == end - start, path_);
    const auto* values = reinterpret_cast<const std::uint64_t*>(bytes.data());
    for (std::uint64_t index = 0, count = bytes.size() / word_bytes; index < count; ++index) {
      if (values[index] != 0) {
        words_.push_back({start + index * word_bytes, values[index]});
      }
    }
  }
}

void Image::restore() {
  for (const std::uint64_t offset : std::exchange(scribbled_, {})) {
    shm::write_at(file_, shm::object_bytes(std::uint64_t{0}), offset, path_);
  }
  for (const auto& [offset, bytes] : extents_) {
    shm::write_at(file_, bytes, offset, path_);
  }
}

Image::Word Image::any_word(Input& input) const {
  return words_[input.ConsumeIntegral<std::uint16_t>() % words_.size()];
}

void Image::scribble(Input& input) {
  auto [offset, value] = any_word(input);
  switch (pick(input, 8)) {
    case 5:
    case 6:
      offset = offset / shm::line_bytes * shm::line_bytes + pick(input, 32) * word_bytes;
      break;
    case 7:
      offset = pick(input, 1 << 20) * word_bytes;
      break;
    default:
      break;
  }
  switch (pick(input, 5)) {
    case 0:
      value ^= std::uint64_t{1} << pick(input, 64);
      break;
    case 1:
      value ^= std::uint64_t{input.ConsumeIntegral<std::uint8_t>()} << pick(input, 57);
      break;
    case 2:
      value = any_word(input).value;
      break;
    case 3:
      // Small numbers, and the largest of each width.
      value = static_cast<std::uint64_t>(std::int64_t{input.ConsumeIntegral<std::int8_t>()});
      value >>= pick(input, 2) * pick(input, 64);
      break;
    default:
      value = input.ConsumeIntegral<std::uint64_t>();
  }
  if (offset + word_bytes <= file_.size()) {
    shm::write_at(file_, shm::object_bytes(value), offset, path_);
    scribbled_.push_back(offset);
  }
}

}  // namespace warren::fuzz
