#pragma once

// Runs a scenario many times under Relacy, each time with other interleavings and other stale
// reads. The executions are seeded by their numbers, so every run explores the same ones.
//
// Relacy keeps each word's last three values, stores in the order of execution and never reads from
// the future, so it does not show load buffering. The checker adds one thing: a compare-and-swap
// may take effect ahead of another thread's store.

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <string_view>

#include "model/memory.hpp"

namespace warren::model {

inline constexpr int thread_count = 4;

/// One execution. Its constructor comes before all its threads, and `conclude` after them.
class Scenario {
 public:
  virtual ~Scenario() = default;
  virtual void run(int thread) = 0;
  virtual void conclude() {}
};

/// All the acquires, releases or fences in one function of the product.
struct Ordering {
  enum class Kind : std::uint8_t { acquire, release, fence };

  std::string_view file;      ///< Without its folder.
  std::string_view function;  ///< Without its class.
  Kind kind;

  /// Such as "pin.hpp pin_block fence".
  std::string name() const;
  auto operator<=>(const Ordering&) const = default;
};

struct Verdict {
  std::uint64_t executions = 0;
  /// Empty if every execution passed.
  std::string failure;
  /// The steps that led to the failure, unless something was weakened.
  std::string trace;
  /// Those that the executions reached.
  std::set<Ordering> orderings;
};

/// Stops at the first failure: a broken expectation, a data race, a deadlock or a livelock. The
/// `weakened` acquires or releases are relaxed, and such fences are left out.
Verdict explore(const std::function<std::unique_ptr<Scenario>()>& make, std::uint64_t executions,
                const std::optional<Ordering>& weakened = {});

bool is_executing() noexcept;

// The rest is for use inside an execution.

/// A number below `limit`.
unsigned choose(unsigned limit) noexcept;
/// One step of a spin: others may run, and what they have stored becomes visible in the end.
void yield() noexcept;
void expect(bool condition, const char* failure) noexcept;

}  // namespace warren::model
