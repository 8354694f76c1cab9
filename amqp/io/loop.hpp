#pragma once

// The little of Boost.Asio that the protocol needs, behind plain types so that Asio is compiled
// once. Everything here but `Loop::post` and `Loop::stop` belongs to the loop's thread, and nothing
// calls back after it is destroyed.

#include <chrono>
#include <cstddef>
#include <deque>
#include <functional>
#include <memory>
#include <optional>

namespace boost::asio {
class io_context;  // NOLINT(readability-identifier-naming): Boost's name
}

namespace warren::amqp {

using Task = std::function<void()>;

class Loop {
 public:
  /// Spinning shortens round trips, but takes a core that a peer which sets the pace may need.
  enum class Idling : std::uint8_t { spin_first, sleep };

  explicit Loop(Idling idling = Idling::spin_first);
  Loop(Loop&&) = delete;
  ~Loop();

  boost::asio::io_context& context() const noexcept { return *context_; }

  /// The time when it was first asked for during the current event.
  std::chrono::steady_clock::time_point now() {
    if (!now_) {
      now_ = std::chrono::steady_clock::now();
    }
    return *now_;
  }

  /// Handles events until `stop`.
  void run();
  void stop();
  /// Says that a peer streams. It has more use for the processor than a spin has.
  void note_stream() { streamed_at_ = now(); }
  /// Makes the task an event, which waits its turn.
  void post(Task task);
  /// Runs the task as soon as the current event has been handled. So work is done once for all
  /// the frames of one read.
  void defer(Task task) { deferred_.push_back(std::move(task)); }
  /// The same, after every deferred task.
  void defer_last(Task task) { last_.push_back(std::move(task)); }

 private:
  bool handle_next();
  bool spin(std::chrono::steady_clock::time_point until);

  std::unique_ptr<boost::asio::io_context> context_;
  std::deque<Task> deferred_;
  std::deque<Task> last_;
  std::optional<std::chrono::steady_clock::time_point> now_;
  std::chrono::steady_clock::time_point streamed_at_;
  Idling idling_;
  /// Rises steeply with each spin that finds nothing, and falls slowly with the others.
  unsigned doubt_ = 0;
  /// The short waits to sleep through before the next spin.
  unsigned skipped_spins_ = 1;
};

class Timer {
 public:
  explicit Timer(Loop& loop);
  Timer(Timer&&) = delete;
  ~Timer();

  /// Replaces any task that is still to come.
  void after(std::chrono::nanoseconds delay, Task task);
  void cancel();
  bool is_set() const noexcept;

 private:
  struct State;
  std::shared_ptr<State> state_;
};

/// Waits for a descriptor that somebody else owns, and keeps open for longer than this.
class Watch {
 public:
  Watch(Loop& loop, int fd, Task on_readable);
  Watch(Watch&&) = delete;
  ~Watch();

  /// Has `on_readable` called once, when the descriptor is readable.
  void arm();

 private:
  struct State;
  std::shared_ptr<State> state_;
};

/// Threads for calls that may block. The destructor waits for those under way, and drops the rest.
class Workers {
 public:
  Workers(Loop& loop, std::size_t threads);
  Workers(Workers&&) = delete;
  ~Workers();

  /// Runs `work` on a worker, and then the task that it returns on the loop.
  void run(std::function<Task()> work);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace warren::amqp
