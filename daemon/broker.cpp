#include <cstdio>
#include <cstdlib>
#include <thread>
#include <warren/broker.hpp>

#include "client/forks.hpp"
#include "daemon/server.hpp"
#include "daemon/thread.hpp"

namespace warren {

namespace {

void log_errors(LogLevel level, std::string_view line) {
  if (level == LogLevel::error) {
    static_cast<void>(std::fputs(text("warren: {}\n", line).c_str(), stderr));
  }
}

}  // namespace

class Broker::Running : public detail::ForkBound {
 public:
  explicit Running(BrokerOptions options)
      : daemon_(std::in_place, options, options.log ? options.log : log_errors),
        server_(std::in_place, *daemon_),
        dir_(daemon_->directory().path()),
        on_failure_(std::move(options.on_failure)),
        thread_(daemon::start_thread([this] { serve(); })) {}
  Running(Running&&) = delete;

  ~Running() {
    {
      const std::lock_guard lock(mutex_);
      if (server_) {
        server_->stop();
      }
    }
    thread_.join();
    if (temporary_) {
      if (daemon_) {
        daemon_->retire();
      }
      server_.reset();
      daemon_.reset();  // Its journal may be writing.
      std::error_code ignored;
      std::filesystem::remove_all(dir_, ignored);
    }
  }

  const std::filesystem::path& dir() const noexcept { return dir_; }
  void open_to_others() {
    const std::lock_guard lock(mutex_);
    if (server_) {
      server_->open_to_others();
    }
  }
  void make_temporary() noexcept { temporary_ = true; }

 private:
  void serve() {
    try {
      server_->run();
    } catch (const Error& error) {
      give_up(error);
    } catch (const std::exception& error) {
      give_up(Error(Errc::system, text("the daemon failed: {}", error.what())));
    }
  }

  void give_up(const Error& error) {
    daemon_->log()(LogLevel::error, "{}", error.what());
    {
      const std::lock_guard lock(mutex_);
      server_.reset();
      daemon_.reset();
    }
    if (on_failure_) {
      on_failure_(error);
    }
  }

  std::mutex mutex_;
  std::optional<daemon::Daemon> daemon_;
  std::optional<daemon::Server> server_;
  std::filesystem::path dir_;
  std::function<void(const Error&)> on_failure_;
  bool temporary_ = false;
  std::thread thread_;
};

Broker::Broker(BrokerOptions options) {
  const auto prepare = std::move(options.prepare);
  try {
    running_ = std::make_unique<Running>(std::move(options));
  } catch (const Error&) {
    throw;
  } catch (const std::runtime_error& error) {
    fail(Errc::system, "cannot start the broker: {}", error.what());
  }
  if (prepare) {
    prepare(connect());
  }
  running_->open_to_others();
}

Broker Broker::temporary(BrokerOptions options) {
  std::string dir = "/dev/shm/warren-tmp-XXXXXX";
  if (::mkdtemp(dir.data()) == nullptr) {
    fail_errno("cannot make a temporary broker in /dev/shm");
  }
  options.dir = dir;
  options.data = options.data.empty() ? options.dir / "data" : options.data;
  try {
    Broker broker(std::move(options));
    broker.running_->make_temporary();
    return broker;
  } catch (...) {
    std::error_code ignored;
    std::filesystem::remove_all(dir, ignored);
    throw;
  }
}

Broker::Broker(Broker&&) noexcept = default;

Broker& Broker::operator=(Broker&& other) noexcept {
  Broker taken(std::move(other));
  running_.swap(taken.running_);
  return *this;
}

Broker::~Broker() { detail::DeleteUnlessInherited()(running_.release()); }

const std::filesystem::path& Broker::dir() const {
  // A forked child may ask, so that it can connect.
  if (!running_) {
    detail::fail_empty("Broker");
  }
  return running_->dir();
}

Client Broker::connect(ConnectOptions options) const {
  options.dir = dir();
  return warren::connect(std::move(options));
}

}  // namespace warren
