#include "method/floor.hpp"

#include <atomic>

#include "method/loops.hpp"

namespace bench {
namespace {

class Floor {
 public:
  explicit Floor(const Seat& seat)
      : leads_(seat.leads), out_(seat.out.scratch), in_(seat.in.scratch) {}

  void run(Slice& slice) {
    if (leads_) {
      return time_each(slice, [this] {
        signal(++sequence_);
        await(sequence_);
      });
    }
    for (std::uint64_t left = slice.count; left > 0; --left) {
      await(++sequence_);
      signal(sequence_);
    }
  }

 private:
  /// Each trip takes the next line, as a queue would. Trips through one line are never quicker, and
  /// flip between two speeds a third apart, which would make every ratio a matter of luck.
  static std::atomic_ref<std::uint64_t> word(Scratch* scratch, std::uint64_t sequence) {
    const std::size_t offset = (sequence * 64) % sizeof(Scratch);
    return std::atomic_ref(*reinterpret_cast<std::uint64_t*>(&scratch->bytes[offset]));
  }

  void signal(std::uint64_t sequence) const {
    word(out_, sequence).store(sequence, std::memory_order_release);
  }

  void await(std::uint64_t sequence) const {
    while (word(in_, sequence).load(std::memory_order_acquire) != sequence) {
      relax();
    }
  }

  bool leads_;
  Scratch* out_;
  Scratch* in_;
  std::uint64_t sequence_ = 0;
};

}  // namespace

Contender cache_line_floor() { return contender_of<Floor>({.spin = true}, nullptr); }

}  // namespace bench
