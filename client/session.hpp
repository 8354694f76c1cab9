#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>
#include <warren/options.hpp>

#include "client/control_socket.hpp"
#include "client/forks.hpp"
#include "shm/liveness.hpp"
#include "shm/segment.hpp"

namespace warren::detail {

/// One client of a broker: its seat, its line to the daemon and its mappings. Safe to share among
/// threads. Everything that a client makes keeps this alive.
class Session : public ForkBound, public std::enable_shared_from_this<Session> {
 public:
  explicit Session(ConnectOptions options);
  Session(Session&&) = delete;
  ~Session();

  shm::ClientId id() const noexcept { return id_; }
  shm::Board& board() const noexcept { return *board_; }
  Wait wait() const noexcept { return options_.wait; }
  shm::Duration resolve(Timeout timeout) const noexcept { return timeout.value_or(timeout_); }

  /// Asks the daemon, waiting for one if there is none, and throws what it refuses with.
  Response request(const Request& request);

  /// This client's one mapping of a queue, or null if the queue was deleted.
  std::shared_ptr<shm::Segment> segment(shm::QueueId id);
  /// For an exclusive queue of this client: the queue is deleted when the last copy goes.
  std::shared_ptr<void> ownership(const std::shared_ptr<shm::Segment>& segment);
  std::string next_private_name();
  /// The queues that this client has mapped.
  std::vector<std::shared_ptr<shm::Segment>> segments();

  shm::BellId take_bell();
  void return_bell(shm::BellId id);

  void stop() noexcept;
  bool stopped() const noexcept { return stopped_.load(); }

  bool has_error_handler() const noexcept { return static_cast<bool>(options_.on_error); }
  void report(const Error& error) const noexcept;

 private:
  struct Mapped {
    std::weak_ptr<shm::Segment> segment;
    std::weak_ptr<void> ownership;
  };

  bool enrol(shm::Time deadline);
  bool reattach(shm::Time deadline);
  [[noreturn]] void fail_no_broker(bool listening) const;
  shm::ClientCard& card() const noexcept {
    return *reinterpret_cast<shm::ClientCard*>(life_->data());
  }

  std::atomic<bool> stopped_ = false;
  ConnectOptions options_;
  shm::Duration timeout_;
  shm::Directory directory_;
  shm::ClientId id_{};
  std::optional<shm::LifeLock> life_;
  std::unique_ptr<shm::Board> board_;

  std::mutex control_mutex_;
  ControlSocket control_;

  std::mutex mutex_;
  std::map<shm::QueueId, Mapped> mapped_;
  std::vector<shm::BellId> free_bells_;
  std::uint32_t bells_opened_ = 0;
  std::uint64_t private_queues_ = 0;
};

}  // namespace warren::detail
