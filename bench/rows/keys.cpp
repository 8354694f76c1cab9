#include "rows/keys.hpp"

#include <array>
#include <random>
#include <set>

namespace bench {
namespace {

/// Five letters make 125 words of three, so keys often follow a pattern part of the way.
std::string random_word(std::mt19937& random, std::size_t letters) {
  std::string word(letters, 'a');
  for (char& letter : word) {
    letter = static_cast<char>('a' + (random() % 5));
  }
  return word;
}

}  // namespace

KeyRing::KeyRing(std::size_t count, std::size_t words, std::size_t letters)
    : length_((words * (letters + 1)) - 1) {
  std::mt19937 random(1);
  for (std::size_t word = 0; word < count * words; ++word) {
    text_ += word % words == 0 ? "" : ".";
    text_ += random_word(random, letters);
  }
}

std::vector<std::string> crossing_patterns(std::size_t count) {
  std::mt19937 random(2);
  std::vector<std::string> patterns;
  for (std::set<std::string> seen; patterns.size() < count;) {
    std::array<std::string, 4> words;
    for (std::string& word : words) {
      word = random_word(random, 3);
    }
    words.at(random() % 4) = '*';
    if (random() % 2 == 0) {
      const std::size_t place = random() % 4;
      words.at(place) = random() % 4 == 0 ? '#' : '*';
    }
    std::string pattern = words[0] + "." + words[1] + "." + words[2] + "." + words[3];
    if (seen.insert(pattern).second) {
      patterns.push_back(std::move(pattern));
    }
  }
  return patterns;
}

}  // namespace bench
