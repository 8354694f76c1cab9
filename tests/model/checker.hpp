#pragma once

// Runs a scenario many times under Relacy, each time with other interleavings and other stale
// reads. The executions are seeded by their numbers, so every run explores the same ones.
//
// Relacy keeps each word's last three values, stores in the order of execution and never reads from
// the future, so it does not show load buffering.

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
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

/// Takes one kind of ordering out of one function of the product.
struct Weakening {
  enum class Kind : std::uint8_t { acquire, release, fence };

  std::string_view file;
  std::string_view function;
  Kind kind;
};

struct Verdict {
  std::uint64_t executions = 0;
  /// Empty if every execution passed.
  std::string failure;
  /// The last steps before the failure.
  std::string trace;
  /// Whether the weakening ever applied.
  bool weakened = false;
};

/// Stops at the first failure: a broken expectation, a data race, a deadlock or a livelock.
Verdict explore(const std::function<std::unique_ptr<Scenario>()>& make, std::uint64_t executions,
                const std::optional<Weakening>& weakening = {});

bool is_executing() noexcept;

// The rest is for use inside an execution.

/// A number below `limit`.
unsigned choose(unsigned limit) noexcept;
/// One step of a spin: others may run, and what they have stored becomes visible in the end.
void yield() noexcept;
void expect(bool condition, const char* failure) noexcept;

}  // namespace warren::model
