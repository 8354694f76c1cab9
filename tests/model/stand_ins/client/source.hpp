#pragma once

#include <memory>
#include <optional>
#include <warren/options.hpp>

#include "client/session.hpp"
#include "shm/reader.hpp"

namespace warren::detail {

using Delivery = std::optional<shm::Claim>;

/// What WaitSet needs of a source: a bare reader.
class Source {
 public:
  using Pointer = std::unique_ptr<Source>;

  Source(shm::Segment& queue, shm::Reader::Options options) : reader_(queue, options) {}

  shm::Segment& queue() const noexcept { return reader_.queue(); }
  shm::Reader& reader() noexcept { return reader_; }
  bool has_prefetch() const noexcept { return false; }
  bool try_claim_plain(Delivery& delivery) { return try_claim(delivery); }
  bool is_at_prefetch() const noexcept { return false; }

  bool try_claim(Delivery& delivery) {
    if (shm::Claim claim{}; reader_.try_claim(claim)) {
      delivery = claim;
    }
    return delivery.has_value();
  }

 private:
  shm::Reader reader_;
};

}  // namespace warren::detail
