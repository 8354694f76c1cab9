#include "amqp/peer.hpp"

namespace warren::amqp {

namespace {
constexpr std::size_t exempt_bytes = std::size_t{1} << 20;
constexpr std::size_t most_publishers = 256;
constexpr std::size_t most_counted = 4096;
constexpr std::size_t most_rejected_in = 16;
constexpr std::chrono::milliseconds dead_letter_patience{200};
}  // namespace

Peer::Peer(Host& host, Link& link, Client client, Greeting greeting, std::size_t frame_max)
    : content_bytes(host.options.limits.connection_bytes, host.content_bytes, exempt_bytes),
      read_ahead_bytes(host.options.limits.read_ahead_bytes, host.read_ahead_bytes, exempt_bytes),
      host_(host),
      link_(link),
      client_(std::move(client)),
      greeting_(std::move(greeting)),
      frame_max_(frame_max),
      announcement_(host.loop) {}

std::string Peer::describe_queue(std::string_view name) const {
  return describe("queue", name, host_.options.virtual_host);
}

std::string Peer::describe_exchange(std::string_view name) const {
  return describe("exchange", name, host_.options.virtual_host);
}

ExchangeDefinition Peer::require_exchange(std::string_view name) const {
  const auto exchange = client_.find_exchange(name);
  if (!exchange) {
    refuse_missing(describe_exchange(name));
  }
  return *exchange;
}

void Peer::check_publishable(std::string_view exchange) const {
  if (require_exchange(exchange).options.internal == true) {
    refuse(Reply::access_refused, "cannot publish to internal {}", describe_exchange(exchange));
  }
}

Publisher& Peer::publisher(std::string_view exchange) {
  if (last_publisher_ == nullptr || last_publisher_->first != exchange) {
    auto known = publishers_.find(exchange);
    if (known == publishers_.end()) {
      Publisher fresh = client_.exchange(exchange).publisher();
      if (publishers_.size() == most_publishers) {
        publishers_.erase(publishers_.begin());
      }
      known = publishers_.emplace(exchange, std::move(fresh)).first;
    }
    last_publisher_ = &*known;
  }
  return last_publisher_->second;
}

void Peer::count_queue(std::string_view name) {
  if (counted_.size() == most_counted) {
    counted_.clear();
  }
  if (counted_.insert(NameHash()(name)).second) {
    host_.mappings.add(2);
  }
}

QueueLookup Peer::lookup(std::string name) {
  count_queue(name);
  const auto own = owned_.find(name);
  std::string description = describe_queue(name);
  return {client_, std::move(name), std::move(description),
          own != owned_.end() ? std::optional(own->second) : std::nullopt};
}

void Peer::own(const Queue& queue) {
  if (owned_.size() >= prune_owned_at_) {
    std::erase_if(owned_, [](const auto& owned) { return is_deleted(owned.second); });
    prune_owned_at_ = 2 * owned_.size() + 8;
  }
  owned_.insert_or_assign(queue.name(), queue);
}

void Peer::release() {
  announcement_.cancel();
  last_publisher_ = nullptr;
  publishers_.clear();
  disown();
}

void Peer::disown() {
  polled.clear();
  rejected_in_.clear();
  owned_.clear();
}

void Peer::expect_dead_letter(const Queue& queue) {
  rejected_at_ = host_.loop.now();
  if (std::ranges::find(rejected_in_, queue.name(), &Queue::name) == rejected_in_.end()) {
    if (rejected_in_.size() == most_rejected_in) {
      rejected_in_.erase(rejected_in_.begin());
    }
    rejected_in_.push_back(queue);
  }
}

bool Peer::has_dead_letters_on_way(std::string_view except) {
  std::erase_if(rejected_in_, [&](const Queue& queue) {
    return host_.loop.now() > rejected_at_ + dead_letter_patience ||
           stats_unless_deleted(queue).dead == 0;
  });
  return std::ranges::any_of(rejected_in_,
                             [&](const Queue& queue) { return queue.name() != except; });
}

void Peer::sync(std::function<void(const std::optional<Error>&)> done) {
  if (!syncs_) {
    syncs_.emplace(host_.loop, client_.fd(), [this] {
      try {
        client_.poll(SIZE_MAX);
      } catch (const Error&) {
        return;  // The broker is gone, and its listener is about to go too.
      }
      if (pending_syncs_ != 0) {
        syncs_->arm();
      }
    });
  }
  client_.confirm_async(forever,
                        [this, done = std::move(done)](const std::optional<Error>& failure) {
                          --pending_syncs_;
                          host_.loop.defer([done, failure] { done(failure); });
                        });
  ++pending_syncs_;
  syncs_->arm();
}

void Peer::count_blocked(int change) {
  using namespace std::chrono_literals;
  blocked_ += change;
  // The delay keeps a queue that is nearly full from causing a notice for each message.
  if (greeting_.wants_blocked && !announcement_.is_set()) {
    announcement_.after(10ms, [this] {
      if (said_blocked_ == (blocked_ != 0)) {
        return;
      }
      said_blocked_ = !said_blocked_;
      if (said_blocked_) {
        link_.send(0, ConnectionBlocked{"low on memory"});
      } else {
        link_.send(0, ConnectionUnblocked{});
      }
    });
  }
}

}  // namespace warren::amqp
