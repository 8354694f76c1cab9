#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "fuzz/rig.hpp"
#include "shm/file.hpp"

namespace warren::fuzz {

/// What a sparse file held at one moment.
class Image {
 public:
  explicit Image(std::string path);

  /// Puts that back, and zeroes whatever was scribbled elsewhere.
  void restore();
  /// Overwrites one word of the file: mostly one that is in use, and with a value near a real one.
  void scribble(Input& input);

 private:
  struct Word {
    std::uint64_t offset;
    std::uint64_t value;
  };

  Word any_word(Input& input) const;

  std::string path_;
  shm::File file_;
  /// By offset.
  std::map<std::uint64_t, std::string> extents_;
  /// Those that are not 0.
  std::vector<Word> words_;
  std::vector<std::uint64_t> scribbled_;
};

}  // namespace warren::fuzz
