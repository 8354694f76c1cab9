#include "amqp/conversation.hpp"

namespace warren::amqp {

namespace {
/// Nothing announces room in a queue, so a blocked publish tries again, less and less often.
constexpr std::chrono::microseconds first_retry{50};
constexpr std::chrono::microseconds slowest_retry{20'000};
}  // namespace

Task outcome_of(const std::function<Task()>& work) {
  try {
    return work();
  } catch (...) {
    return [error = current_error()] { throw ProtocolError(error); };
  }
}

Conversation::Conversation(Owner& owner, Peer& peer, std::uint16_t number)
    : owner_(owner),
      peer_(peer),
      number_(number),
      life_(std::make_shared<char>()),
      retry_(peer.host().loop) {}

Conversation::~Conversation() {
  if (is_blocked_) {
    peer_.count_blocked(-1);
  }
}

Task Conversation::guarded(Task step) {
  return [this, life = std::weak_ptr(life_), step = std::move(step)] {
    if (!life.expired()) {
      owner_.carry_on(no_method, step);
    }
  };
}

std::function<void(const Task&)> Conversation::begin_wait() {
  is_waiting_ = true;
  return [this, life = std::weak_ptr(life_), cause = method](const Task& step) {
    if (!life.expired()) {
      is_waiting_ = false;
      method = cause;
      owner_.carry_on(cause, step);
    }
  };
}

void Conversation::start_work(std::function<Task()> work) {
  host().control.run([work = std::move(work), end_wait = begin_wait()]() -> Task {
    return [end_wait, then = outcome_of(work)] { end_wait(then); };
  });
}

void Conversation::once_safe(bool is_durable, Task then) {
  if (!is_durable) {
    then();
    return;
  }
  peer_.sync(
      [end_wait = begin_wait(), then = std::move(then)](const std::optional<Error>& failure) {
        end_wait([&] {
          if (failure) {
            throw Error(*failure);
          }
          then();
        });
      });
}

void Conversation::await_room(std::function<bool()> attempt) {
  retry(std::move(attempt), first_retry);
}

void Conversation::retry(std::function<bool()> attempt, std::chrono::microseconds delay) {
  is_blocked_ = true;
  peer_.count_blocked(1);
  retry_.after(delay, [this, end_wait = begin_wait(), attempt = std::move(attempt), delay] {
    end_wait([&] {
      is_blocked_ = false;
      peer_.count_blocked(-1);
      if (!attempt()) {
        retry(attempt, std::min(2 * delay, slowest_retry));
      }
    });
  });
}

void Conversation::after_dead_letters(Task then) {
  if (!peer_.has_dead_letters_on_way()) {
    then();
    return;
  }
  retry_.after(std::chrono::milliseconds(1),
               [this, end_wait = begin_wait(), then = std::move(then)] {
                 end_wait([&] { after_dead_letters(then); });
               });
}

void Conversation::yield(Task then) {
  host().loop.post([end_wait = begin_wait(), then = std::move(then)] { end_wait(then); });
}

std::string Conversation::queue_named(std::string_view name) const {
  if (name.empty() && last_queue.empty()) {
    refuse(Reply::not_found, "no previously declared queue");
  }
  return name.empty() ? last_queue : clean_name(name);
}

}  // namespace warren::amqp
