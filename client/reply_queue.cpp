#include "client/reply_queue.hpp"

#include <charconv>

namespace warren::detail {

namespace {
/// A correlation id is the call's id in hexadecimal, and the envelope's first field.
constexpr std::size_t id_digits = 9;
constexpr std::size_t id_offset = 2;
static_assert(shm::Call::id_mask >> 4 * id_digits == 0);
}  // namespace

ReplyQueue::ReplyQueue(const std::shared_ptr<Session>& session)
    : attachment_(Attachment::make_private(session, {})) {
  EnvelopeWriter writer;
  const std::string zeros(id_digits, '0');
  const Bytes envelope =
      writer.properties({}, {.correlation_id = zeros, .reply_to = attachment_.queue->name()});
  envelope_.assign(reinterpret_cast<const char*>(envelope.data()), envelope.size());
}

shm::Time ReplyQueue::deadline_after(shm::Duration timeout) noexcept {
  // The coarse clock is good to a hundredth of a long timeout.
  const bool coarse = timeout >= 100 * shm::coarse_lag && timeout != shm::Duration::max();
  return coarse ? shm::coarse_now() + shm::coarse_lag + timeout : shm::deadline_after(timeout);
}

void ReplyQueue::stamp(std::uint64_t id) noexcept {
  std::array<char, id_digits> digits{};
  for (std::size_t digit = 0; digit < id_digits; ++digit) {
    digits[id_digits - 1 - digit] = "0123456789abcdef"[id >> 4 * digit & 15];
  }
  std::ranges::copy(digits, &envelope_[id_offset]);
  stamped_ = id;
}

[[gnu::flatten]] Refusal ReplyQueue::send(Sender& to, Bytes request, std::uint64_t id,
                                          shm::Time deadline) {
  if (id != stamped_) [[unlikely]] {
    stamp(id);
  }
  const shm::Call call = shm::Call::of(raw(attachment_.queue->id()), id, deadline);
  const Refusal refusal =
      to.try_append({request, envelope_, &call})
          ? Refusal()
          : to.send({}, {request, envelope_, &call}, nullptr, Deadline(deadline)).refusal;
  stamp(id + 1);  // While the request is on its way.
  return refusal;
}

std::optional<std::uint64_t> ReplyQueue::call_of(const Delivery& reply) noexcept {
  if (const shm::Call* call = Source::call_of(reply); call != nullptr && call->queue() == 0) {
    return call->id();
  }
  const auto text = Source::envelope_of(reply).find(Field::correlation_id).value_or("");
  std::uint64_t id = 0;
  const char* end = text.data() + text.size();
  if (text.size() != id_digits || std::from_chars(text.data(), end, id, 16).ptr != end) {
    return std::nullopt;
  }
  return id;
}

Errc ReplyQueue::outcome_of(const Delivery& reply) noexcept {
  const bool failed = Source::claim_of(reply).state.has(shm::State::has_envelope) &&
                      Source::envelope_of(reply).header(failure_header.name);
  return failed ? Errc::remote : Errc::ok;
}

}  // namespace warren::detail
