#include "method/payload.hpp"

#include <stdexcept>
#include <string>

namespace bench {

void Payload::refuse(std::uint64_t sequence, std::size_t size) {
  throw std::runtime_error("the " + std::to_string(size) + " bytes that arrived are not message " +
                           std::to_string(sequence));
}

}  // namespace bench
