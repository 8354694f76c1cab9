#include "bridge/bridge.hpp"

#include <thread>

#include "bridge/crossing.hpp"

namespace warren::bridge {

using namespace std::chrono_literals;

void check_credentials(const Options& options) {
  for (const auto& url : {options.to, options.from}) {
    if (url) {
      password_of(options, *url);
      endpoint_of(options, *url);
    }
  }
}

class Bridge::Running {
 public:
  Running(Options options, ConnectOptions local, decltype(BrokerOptions::log) log)
      : options_(std::move(options)), local_(std::move(local)), log_(std::move(log)) {
    local_.dir = std::filesystem::absolute(local_.dir.empty() ? default_dir() : local_.dir);
    local_.name = "warren bridge " + options_.name;
    check_credentials(options_);
    cross();
    // From now on a wait for the daemon holds up heartbeats, and the end.
    local_.timeout = 2s;
    thread_ = std::thread([this] { run(); });
  }
  Running(Running&&) = delete;

  ~Running() {
    loop_.post([this] { finish(); });
    thread_.join();
  }

 private:
  void cross() {
    crossing_.emplace(loop_, options_, local_, log_, cards_);
    tick();
  }

  void tick() {
    for (auto& [name, card] : cards_) {
      if (!card.is_current()) {
        throw Error(Errc::no_broker, "the local broker's directory was deleted or reset");
      }
      card.write();
    }
    crossing_->check();
    timer_.after(500ms, [this] {
      wait_.reset();
      tick();
    });
  }

  void run() {
    for (;;) {
      try {
        loop_.run();
        return;
      } catch (const std::exception& error) {
        crossing_.reset();
        if (is_finishing_) {
          return;
        }
        for (auto& [name, card] : cards_) {
          report(log_, card, State::down, error.what());
        }
        std::erase_if(cards_, [](const auto& entry) { return !entry.second.is_current(); });
        timer_.after(wait_.next(), [this] { cross(); });
      }
    }
  }

  void finish() {
    is_finishing_ = true;
    const auto stop = [this] { loop_.stop(); };
    timer_.after(2s, stop);
    crossing_ ? crossing_->finish(stop) : stop();
  }

  Options options_;
  ConnectOptions local_;
  decltype(BrokerOptions::log) log_;
  amqp::Loop loop_{amqp::Loop::Idling::sleep};
  amqp::Timer timer_{loop_};
  BackOff wait_;
  Cards cards_;
  std::optional<Crossing> crossing_;
  bool is_finishing_ = false;
  std::thread thread_;
};

Bridge::Bridge(Options options, ConnectOptions local, decltype(BrokerOptions::log) log)
    : running_(std::make_unique<Running>(std::move(options), std::move(local), std::move(log))) {}

Bridge::~Bridge() = default;

}  // namespace warren::bridge
