#pragma once

#include <type_traits>

#include "amqp/peer.hpp"

namespace warren::amqp {

/// The task that `work` returns, or else one that throws what it threw.
Task outcome_of(const std::function<Task()>& work);

/// One open channel's side of the dialogue: its answers, and what it waits for before it takes
/// another frame. Nothing is called back once it is gone.
class Conversation {
 public:
  class Owner {
   public:
    /// Runs a step that `cause` led to, closes the channel if that throws, and else goes on with
    /// the frames that have waited.
    virtual void carry_on(MethodId cause, const Task& step) = 0;

   protected:
    ~Owner() = default;
  };

  Conversation(Owner& owner, Peer& peer, std::uint16_t number);
  Conversation(Conversation&&) = delete;
  ~Conversation();

  Peer& peer() const noexcept { return peer_; }
  Host& host() const noexcept { return peer_.host(); }
  std::uint16_t number() const noexcept { return number_; }

  template <class Method>
  void send(const Method& sent) {
    peer_.link().send(number_, sent);
  }
  template <class Method>
  void answer(bool no_wait, const Method& sent) {
    if (!no_wait) {
      send(sent);
    }
  }
  /// Sends a message. `put_properties(out)` appends those.
  template <class Method, class PutProperties>
  void send(const Method& sent, const PutProperties& put_properties, std::string_view body) {
    Buffer& out = peer_.link().output();
    put_method(out, number_, sent);
    put_content(out, number_, peer_.frame_max(), [&] { put_properties(out); }, body);
  }

  /// Whether later frames must wait.
  bool is_waiting() const noexcept { return is_waiting_; }
  /// Whether they wait for room in a queue, which may never come.
  bool is_blocked() const noexcept { return is_blocked_; }

  /// Waits for `work()` on another thread, and then calls `then` with its result. `work` may
  /// outlast the connection, so it must own what it uses.
  template <class Work, class Then>
  void offload(Work work, Then then) {
    start_work([work = std::move(work), then = std::move(then)]() -> Task {
      return [result = work(), then] { then(result); };
    });
  }
  /// Calls `then`, but if `is_durable` only once all that was done so far is on disk.
  void once_safe(bool is_durable, Task then);
  /// The `then` for work whose result is whether it changed something durable.
  template <class Method>
  auto answering(bool no_wait, Method ok) {
    return [=, this](bool is_durable) {
      once_safe(is_durable && !no_wait, [=, this] { answer(no_wait, ok); });
    };
  }
  /// Waits until `attempt` has found room, and returned true.
  void await_room(std::function<bool()> attempt);
  /// Calls `then` once what this connection has rejected is among the dead letters, where a client
  /// of RabbitMQ finds it at once.
  void after_dead_letters(Task then);
  /// Waits for the other connections to have had a turn.
  void yield(Task then = [] {});

  /// A task that runs `step` as part of this channel, unless that has closed by then.
  Task guarded(Task step);

  /// The name of a queue in a method, where "" stands for the last that was declared.
  std::string queue_named(std::string_view name) const;

  /// The method that is being carried out.
  MethodId method = no_method;
  std::string last_queue;
  /// The queue for direct replies, while the channel consumes those.
  std::string reply_queue;

 private:
  void start_work(std::function<Task()> work);
  /// Ends a wait, and runs `step` for the method that began it.
  std::function<void(const Task&)> begin_wait();
  void retry(std::function<bool()> attempt, std::chrono::microseconds delay);

  Owner& owner_;
  Peer& peer_;
  std::uint16_t number_;
  /// Callbacks hold a weak pointer to this.
  std::shared_ptr<void> life_;
  Timer retry_;
  bool is_waiting_ = false;
  bool is_blocked_ = false;
};

}  // namespace warren::amqp
