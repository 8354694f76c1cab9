#pragma once

#include <chrono>
#include <cstddef>

namespace warren::amqp {

/// Keeps the process below the kernel's limit on memory mappings, which the daemon shares. Each
/// connection maps every queue that it uses, and only the kernel knows how many are still mapped.
/// Asking it is slow, so that is done only when the limit may have been reached.
class MappingGauge {
 public:
  /// A `limit` of 0 is three quarters of the kernel's.
  explicit MappingGauge(std::size_t limit);

  /// Expects so many more, and refuses if there are too many.
  void add(std::size_t mappings);

 private:
  std::size_t limit_;
  std::size_t counted_;
  std::size_t added_ = 0;
  std::chrono::steady_clock::time_point next_count_;
};

}  // namespace warren::amqp
