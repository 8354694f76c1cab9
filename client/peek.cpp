#include "client/peek.hpp"

#include <map>

#include "client/envelope.hpp"
#include "shm/survey.hpp"

namespace warren::detail {

namespace {

Message::Standing standing_of(shm::State state) {
  switch (state.phase()) {
    case shm::Phase::held:
      return Message::Standing::held;
    case shm::Phase::dead:
      return Message::Standing::dead;
    default:
      const bool waits =
          state.phase() == shm::Phase::returned && !shm::has_passed(shm::time_of(state.due()));
      return waits ? Message::Standing::delayed : Message::Standing::ready;
  }
}

/// Empty if the message was finished with meanwhile.
std::optional<Message> copy_of(const shm::Sighting& seen, const std::string& queue,
                               shm::ExtentCopier& extents) {
  Message message;
  if (!seen.in_extent()) {
    message.body.assign(reinterpret_cast<const char*>(seen.inline_body().data()),
                        seen.inline_body().size());
  } else {
    const auto where = extents.find(seen);
    message.body.resize(where ? where->bytes : 0);
    if (!where || !extents.copy(*where, reinterpret_cast<std::byte*>(message.body.data()))) {
      return std::nullopt;
    }
  }
  const auto field = [&](Field which) { return EnvelopeReader(seen.envelope()).find(which); };
  message.key = field(Field::key).value_or(queue);
  message.exchange = field(Field::exchange).value_or("");
  message.correlation_id = field(Field::correlation_id).value_or("");
  message.reply_to = field(Field::reply_to).value_or("");
  message.content_type = field(Field::content_type).value_or("");
  message.priority = EnvelopeReader(seen.envelope()).priority();
  for (const std::string_view key : EnvelopeReader(seen.envelope()).more_keys()) {
    message.more_keys.emplace_back(key);
  }
  for (const Header& header : EnvelopeReader(seen.envelope()).headers()) {
    message.headers.emplace_back(header.name, Value(header));
  }
  message.standing = standing_of(seen.state());
  message.redelivered = seen.state().has(shm::State::redelivered);
  message.attempt = seen.state().failures() + (message.standing == Message::Standing::dead ? 0 : 1);
  return message;
}

}  // namespace

std::vector<Message> peek(shm::Segment& queue, std::size_t max) {
  const shm::SlotLease slot(queue);
  shm::ExtentCopier extents(queue);
  std::multimap<std::uint64_t, Message> by_turn;
  shm::for_each_bit(queue.header().used_lanes.load(shm::acquire), [&](std::uint32_t lane) {
    const std::size_t before = by_turn.size();
    shm::LaneWalk(lane).advance(queue, *slot, [&](const shm::LaneWalk::Step& step) {
      if (by_turn.size() - before == max) {
        return false;
      }
      if (!step.message.state().is_over()) {
        if (auto message = copy_of(step.message, queue.name(), extents)) {
          by_turn.emplace(shm::full_turn(queue, step.message.shape()), std::move(*message));
        }
      }
      return true;
    });
    while (by_turn.size() > max) {
      by_turn.erase(std::prev(by_turn.end()));
    }
  });
  std::vector<Message> messages;
  messages.reserve(by_turn.size());
  for (auto& [turn, message] : by_turn) {
    messages.push_back(std::move(message));
  }
  return messages;
}

}  // namespace warren::detail
