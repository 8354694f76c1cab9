#include "amqp/mapping_gauge.hpp"

#include <algorithm>
#include <fstream>
#include <iterator>

#include "amqp/codec/protocol_error.hpp"

namespace warren::amqp {

namespace {

/// Near the limit, counting takes at most one part in so many of the time.
constexpr int counting_share = 20;

std::size_t default_mapping_limit() {
  std::size_t kernels = 65530;
  std::ifstream("/proc/sys/vm/max_map_count") >> kernels;
  return kernels / 4 * 3;
}

std::size_t count_mappings() {
  std::ifstream maps("/proc/self/maps");
  return std::count(std::istreambuf_iterator<char>(maps), {}, '\n');
}

}  // namespace

MappingGauge::MappingGauge(std::size_t limit)
    : limit_(limit != 0 ? limit : default_mapping_limit()), counted_(count_mappings()) {}

void MappingGauge::add(std::size_t mappings) {
  added_ += mappings;
  // Half of the room is left for what the daemon may have mapped since the count.
  if (counted_ + 2 * added_ <= limit_) {
    return;
  }
  if (const auto start = std::chrono::steady_clock::now(); start >= next_count_) {
    counted_ = count_mappings();
    added_ = 0;
    next_count_ = start + counting_share * (std::chrono::steady_clock::now() - start);
  }
  if (counted_ > limit_) {
    refuse(Reply::resource_error,
           "warrend has over {} memory mappings, two for each queue that each connection uses; use "
           "fewer, or raise vm.max_map_count",
           limit_);
  }
}

}  // namespace warren::amqp
