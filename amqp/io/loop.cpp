#include "amqp/io/loop.hpp"

#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/posix/stream_descriptor.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/thread_pool.hpp>
#include <thread>

namespace warren::amqp {

namespace asio = boost::asio;

namespace {

using Clock = std::chrono::steady_clock;

/// Waking from a sleep takes longer than all else that the listener does for a round trip. So while
/// peers answer within this time, it waits for them awake.
constexpr std::chrono::microseconds longest_spin{100};
/// A spin in vain may have kept the peer from running, so it takes so many good ones to pay for it.
constexpr unsigned spins_per_failure = 16;
constexpr std::chrono::milliseconds stream_memory{2};

}  // namespace

Loop::Loop(Idling idling) : context_(std::make_unique<asio::io_context>(1)), idling_(idling) {}

Loop::~Loop() = default;

bool Loop::spin(Clock::time_point until) {
  bool found = false;
  while (!found && Clock::now() < until) {
    std::this_thread::yield();  // The peer may need this core to answer.
    found = context_->poll_one() != 0;
  }
  if (found) {
    doubt_ -= doubt_ != 0 ? 1 : 0;
  } else {
    doubt_ = std::min(doubt_ + spins_per_failure, 9 * spins_per_failure);
    skipped_spins_ = 1U << doubt_ / spins_per_failure;
  }
  return found;
}

bool Loop::handle_next() {
  if (context_->poll_one() != 0) {
    return true;
  }
  const Clock::time_point start = Clock::now();
  if (idling_ == Idling::spin_first && skipped_spins_ == 0 &&
      start - streamed_at_ > stream_memory && spin(start + longest_spin)) {
    return true;
  }
  const bool handled = context_->run_one() != 0;
  if (skipped_spins_ != 0 && Clock::now() - start < 2 * longest_spin) {
    --skipped_spins_;
  }
  return handled;
}

void Loop::run() {
  const auto busy = asio::make_work_guard(*context_);
  while (handle_next()) {
    while (!deferred_.empty() || !last_.empty()) {
      std::deque<Task>& tasks = deferred_.empty() ? last_ : deferred_;
      const Task task = std::move(tasks.front());
      tasks.pop_front();
      task();
    }
    now_.reset();
  }
}

void Loop::post(Task task) { asio::post(*context_, std::move(task)); }

void Loop::stop() { context_->stop(); }

struct Timer::State {
  asio::steady_timer timer;
  Task task{};
  /// Tells a wait that ended just before it was replaced from its replacement.
  std::uint64_t setting = 0;
};

Timer::Timer(Loop& loop) : state_(new State{asio::steady_timer(loop.context())}) {}

Timer::~Timer() = default;

void Timer::after(std::chrono::nanoseconds delay, Task task) {
  state_->task = std::move(task);
  state_->timer.expires_after(delay);
  state_->timer.async_wait([weak = std::weak_ptr(state_),
                            setting = ++state_->setting](const boost::system::error_code&) {
    if (const auto state = weak.lock(); state && state->setting == setting) {
      std::exchange(state->task, {})();
    }
  });
}

void Timer::cancel() {
  ++state_->setting;
  state_->task = {};
  state_->timer.cancel();
}

bool Timer::is_set() const noexcept { return static_cast<bool>(state_->task); }

struct Watch::State {
  asio::posix::stream_descriptor descriptor;
  Task on_readable;
  bool armed = false;
};

Watch::Watch(Loop& loop, int fd, Task on_readable)
    : state_(new State{{loop.context(), fd}, std::move(on_readable)}) {}

Watch::~Watch() { state_->descriptor.release(); }

void Watch::arm() {
  if (!std::exchange(state_->armed, true)) {
    state_->descriptor.async_wait(asio::posix::descriptor_base::wait_read,
                                  [weak = std::weak_ptr(state_)](const boost::system::error_code&) {
                                    if (const auto state = weak.lock()) {
                                      state->armed = false;
                                      state->on_readable();
                                    }
                                  });
  }
}

struct Workers::State {
  Loop& loop;
  asio::thread_pool pool;
};

Workers::Workers(Loop& loop, std::size_t threads) : state_(new State{loop, {threads}}) {}

Workers::~Workers() = default;

void Workers::run(std::function<Task()> work) {
  asio::post(state_->pool, [&loop = state_->loop, work = std::move(work)]() mutable {
    // What the work holds is let go before the loop hears that it is done.
    Task then = std::exchange(work, {})();
    loop.post(std::move(then));
  });
}

}  // namespace warren::amqp
