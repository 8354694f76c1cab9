// Sends the daemon a series of requests, sound and otherwise. It must answer each, leave a topology
// that the next daemon reads back the same, and be able to remove all of it.

#include <array>

#include "fuzz/rig.hpp"

namespace warren::fuzz {

namespace {

using detail::Request;
using detail::Verb;

class Conversation {
 public:
  Conversation(Rig& rig, Input& input) : rig_(rig), input_(input), client_(rig.connect()) {}

  void send_one() {
    const std::string bytes = edited(bytes_of_message(any_request()), input_);
    const detail::Response response = rig_.send(bytes, pick(input_, 8) < 7 ? client_.peer : other_);
    require(response.error != Errc::corrupt, response.message);
    if (response.created) {
      queues_.push_back(shm::QueueId(response.id));
    }
  }

  void restart() {
    rig_.disconnect(std::exchange(other_, {}));
    rig_.step();
    const std::string before = topology();
    rig_.restart();
    require(topology() == before, "the next daemon finds another topology");
  }

  void clear() {
    rig_.disconnect(other_);
    client_.lock.reset();
    rig_.require_alone();
    rig_.delete_queues_but("");
    for (const ExchangeInfo& exchange : rig_.ask({.verb = Verb::list_exchanges}).exchanges) {
      rig_.ask({.verb = Verb::delete_exchange, .exchange = exchange.name});
    }
    const BrokerStatus status = *rig_.ask({.verb = Verb::status}).status;
    require(status.queues + status.exchanges + status.bindings + status.memory_bytes == 0,
            "something is left over");
  }

 private:
  Request any_request() {
    constexpr std::array names{"a", "b", "warren.private.c", ""};
    constexpr std::array keys{"a", "a.b", "*.b", "#", "a.#.b.*", ""};
    constexpr std::array arguments{"", "", R"({"a":1,"b":null})",
                                   R"({"a":"1","b":[],"x-match":"any"})"};
    const auto flag = [&] {
      return input_.PickValueInArray<std::optional<bool>>({{}, false, true});
    };
    const auto name = [&] {
      return input_.ConsumeBool() ? std::optional<std::string>(input_.PickValueInArray(names))
                                  : std::nullopt;
    };
    return {.verb = Verb(pick(input_, 24)),
            .name = input_.PickValueInArray(names),
            .queue = queues_[pick(input_, queues_.size())],
            .exchange = input_.PickValueInArray(names),
            .type = ExchangeType(pick(input_, 4)),
            .key = input_.PickValueInArray(keys),
            .client = client_.id,
            .version = shm::layout_version,
            .conditions = {.if_unused = input_.ConsumeBool()},
            .exchange_options = {{}, flag(), flag(), name()},
            .destination = name(),
            .arguments = input_.PickValueInArray(arguments)};
  }

  std::string topology() {
    detail::Response all = rig_.ask({.verb = Verb::list_queues});
    for (QueueInfo& queue : all.queues) {
      queue.stats = {};
    }
    all.exchanges = rig_.ask({.verb = Verb::list_exchanges}).exchanges;
    all.bindings = rig_.ask({.verb = Verb::list_bindings}).bindings;
    return bytes_of_message(all);
  }

  Rig& rig_;
  Input& input_;
  Connection client_;
  /// A connection that starts without a client.
  daemon::Peer other_;
  std::vector<shm::QueueId> queues_{shm::QueueId()};
};

}  // namespace

void run(Input& input) {
  static Rig rig;
  Conversation conversation(rig, input);
  // A restart costs as much as a hundred requests.
  const bool restarts = pick(input, 32) == 31;
  for (int left = 64; left > 0 && input.remaining_bytes() != 0; --left) {
    conversation.send_one();
  }
  if (restarts) {
    conversation.restart();
  }
  conversation.clear();
}

}  // namespace warren::fuzz
