#include <warren/delivery.hpp>
#include <warren/handler.hpp>

#include "client/attempt.hpp"
#include "client/source.hpp"
#include "shm/fail.hpp"

namespace warren {

using detail::Field;
using detail::Source;

void Delivery::refuse() const {
  if (source_ != nullptr) {
    detail::fail_inherited();
  }
  fail(Errc::invalid_state,
       "this Delivery is empty: it was settled already, moved from, or never received; copy what "
       "you need before you settle it, and test what `receive` returns");
}

void Delivery::refuse_type(std::size_t size, std::size_t alignment) const {
  fail(Errc::invalid_argument,
       "a message of {} bytes in queue {:?} cannot be read as a type of {} bytes aligned to {}; "
       "send that type with bytes_of, or in a loan if it needs over 16",
       claim_.size, queue(), size, alignment);
}

void Delivery::abandon() noexcept {
  if (claim_.forks != detail::forks) {
    detail::entomb(std::exchange(source_, nullptr));
    return;
  }
  // Only a damaged queue fails here, and every later use of it says so.
  detail::code_of([&] {
    if (Source::claim_of(*this).state.phase() == shm::Phase::spent) {
      Source::ack(*this);
    } else {
      Source::settle(*this, Source::Outcome::retried, shm::Duration::zero(),
                     "its consumer dropped it unsettled");
    }
    return Errc::ok;
  });
}

[[gnu::flatten]] void Delivery::ack() {
  check();
  Source::ack(*this);
}

void Delivery::ack_in_place() {
  check();
  Source::spend(*this);
}

void Delivery::retry(Timeout delay, std::string_view reason) {
  check();
  Source::settle(*this, Source::Outcome::retried, delay, reason);
}

void Delivery::reject(std::string_view reason) {
  check();
  Source::settle(*this, Source::Outcome::rejected, {}, reason);
}

void Delivery::release() {
  check();
  Source::settle(*this, Source::Outcome::released);
}

std::string_view Delivery::queue() const {
  check();
  return Source::queue_of(*this).name();
}

std::string_view Delivery::key() const {
  const std::string_view name = queue();
  return Source::envelope_of(*this).find(Field::key).value_or(name);
}

std::string_view Delivery::field(Field which) const {
  check();
  return Source::envelope_of(*this).find(which).value_or("");
}

std::string_view Delivery::exchange() const { return field(Field::exchange); }
std::string_view Delivery::correlation_id() const { return field(Field::correlation_id); }
std::string_view Delivery::reply_to() const { return field(Field::reply_to); }
std::string_view Delivery::content_type() const { return field(Field::content_type); }

std::vector<std::string_view> Delivery::more_keys() const {
  check();
  return Source::envelope_of(*this).more_keys();
}

std::optional<std::uint8_t> Delivery::priority() const {
  check();
  return Source::envelope_of(*this).priority();
}

std::optional<std::string_view> Delivery::header(std::string_view name) const {
  check();
  return Source::envelope_of(*this).header(name);
}

Headers Delivery::headers() const {
  check();
  return Source::envelope_of(*this).headers();
}

bool Delivery::redelivered() const {
  check();
  return Source::claim_of(*this).state.has(shm::State::redelivered);
}

unsigned Delivery::attempt() const {
  check();
  return Source::claim_of(*this).state.failures() + 1;
}

std::size_t Delivery::reply(Bytes body) const {
  check();
  return Source::try_answer(*this, body) ? 1 : Source::reply(*this, body, nullptr);
}

std::size_t Delivery::reply(Bytes body, const PublishOptions& options) const {
  check();
  return Source::reply(*this, body, &options);
}

void Delivery::fail_call(std::string_view reason) const {
  check();
  if (Source::expects_reply(*this)) {
    Source::fail_call(*this, reason);
  }
}

void detail::answer(const Delivery& request, Bytes reply) {
  // For a settled request, `reply` says what is wrong.
  if (!request || Source::expects_reply(request)) {
    request.reply(reply);
  }
}

}  // namespace warren
