#pragma once

#include <cstddef>
#include <utility>

namespace warren::amqp {

/// Counts something scarce against a limit, and perhaps also against a quota that others share.
class Quota {
 public:
  explicit Quota(std::size_t limit) noexcept : limit_(limit) {}
  /// Up to `exempt`, it does not matter what the others have taken of `shared`.
  Quota(std::size_t limit, Quota& shared, std::size_t exempt) noexcept
      : limit_(limit), shared_(&shared), exempt_(exempt) {}
  Quota(Quota&&) = delete;

  std::size_t limit() const noexcept { return limit_; }
  bool is_exceeded() const noexcept {
    return used_ > limit_ || (shared_ != nullptr && used_ > exempt_ && shared_->is_exceeded());
  }

 private:
  friend class Charge;

  std::size_t limit_;
  Quota* shared_ = nullptr;
  std::size_t exempt_ = 0;
  std::size_t used_ = 0;
};

/// An amount that counts against a quota for as long as this lasts.
class Charge {
 public:
  explicit Charge(Quota& quota, std::size_t amount = 0) noexcept : quota_(quota) { set(amount); }
  Charge(Charge&& other) noexcept
      : quota_(other.quota_), amount_(std::exchange(other.amount_, 0)) {}
  ~Charge() { set(0); }

  void set(std::size_t amount) noexcept {
    for (Quota* quota = &quota_; quota != nullptr; quota = quota->shared_) {
      quota->used_ = quota->used_ - amount_ + amount;
    }
    amount_ = amount;
  }

 private:
  Quota& quota_;
  std::size_t amount_ = 0;
};

}  // namespace warren::amqp
