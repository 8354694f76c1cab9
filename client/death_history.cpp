#include "client/death_history.hpp"

#include <algorithm>
#include <array>
#include <chrono>
#include <map>

#include "shm/limits.hpp"

namespace warren::detail {

namespace {

constexpr std::string_view deaths_header = "x-death";
/// The AMQP listener keeps the `expiration` property in this, which goes when the TTL does.
constexpr std::string_view expiration_header = "x-amqp-expiration";

constexpr std::array<std::string_view, 8> history_headers{
    expiration_header,        deaths_header,
    "x-first-death-queue",    "x-first-death-reason",
    "x-first-death-exchange", last_death_queue_header,
    "x-last-death-reason",    "x-last-death-exchange"};

constexpr std::size_t max_history_bytes = std::size_t{32} << 10;
constexpr std::size_t max_cc_bytes = std::size_t{4} << 10;
/// Room for a dead letter's other headers, its exchange and its key.
constexpr std::size_t other_death_bytes = std::size_t{3} << 10;

std::string_view word_for(shm::Cause cause) {
  constexpr std::array words{"delivery_limit", "rejected", "expired", "maxlen"};
  return words.at(shm::raw(cause));
}

/// Empty unless the first header of that name has that type.
Header typed_header(const Headers& headers, std::string_view name, HeaderType type) {
  const auto* const found = std::ranges::find(headers, name, &Header::name);
  return found != headers.end() && found->type == type ? *found : Header();
}

/// A client can write anything in an envelope, and what is no array has no items.
std::vector<Value> items_of(const Value& array) {
  try {
    return array.type() == HeaderType::array ? array.as_array() : std::vector<Value>();
  } catch (const Error&) {
    return {};
  }
}

Table fields_of(const Value& table) {
  return table.type() == HeaderType::table ? table.as_table() : Table();
}

/// Removes the field of that name, and returns its value.
Value take_field(Table& fields, std::string_view name) {
  const auto found = std::ranges::find(fields, name, &Table::value_type::first);
  if (found == fields.end()) {
    return {};
  }
  Value value = std::move(found->second);
  fields.erase(found);
  return value;
}

bool is_name(const Value& value) {
  return value.type() == HeaderType::text && value.text().size() <= shm::max_name_bytes;
}

std::int64_t count_in(const Value& count) {
  constexpr std::int64_t most = std::int64_t{1} << 48;  // So that no sum overflows.
  const bool is_number = count.type() >= HeaderType::int8 && count.type() <= HeaderType::uint32;
  return is_number ? std::clamp<std::int64_t>(count.as_int(), 1, most) : 1;
}

}  // namespace

DeathHistory::DeathHistory(std::span<const std::byte> envelope, const Death& death)
    : envelope_(envelope), death_(death), headers_(EnvelopeReader(envelope).headers()) {
  entries_.push_back(latest());
  add_earlier(Value(typed_header(headers_, deaths_header, HeaderType::array)));
}

DeathHistory::Entry DeathHistory::latest() const {
  const auto field = [&](Field which) { return EnvelopeReader(envelope_).find(which); };
  // Further keys are secret, as those of BCC are, unless the CC header shows them.
  const Header cc = typed_header(headers_, "CC", HeaderType::array);
  std::vector<Value> keys = items_of(cc.value.size() <= max_cc_bytes ? Value(cc) : Value());
  std::erase_if(keys, [](const Value& key) { return !is_name(key); });
  keys.emplace(keys.begin(), field(Field::key).value_or(death_.queue));
  Table details{
      {"time",
       Value::timestamp(std::chrono::system_clock::to_time_t(std::chrono::system_clock::now()))},
      {"exchange", field(Field::exchange).value_or("")},
      {"routing-keys", Value::array(keys)}};
  if (Value ttl(typed_header(headers_, expiration_header, HeaderType::text));
      is_name(ttl) && !ttl.text().empty()) {
    details.emplace_back("original-expiration", std::move(ttl));
  }
  return {std::string(death_.queue), std::string(word_for(death_.cause)), 1, std::move(details)};
}

void DeathHistory::add_earlier(const Value& entries) {
  std::map<std::pair<std::string, std::string>, std::size_t> places{
      {{entries_[0].queue, entries_[0].reason}, 0}};
  for (const Value& entry : items_of(entries)) {
    Table details = fields_of(entry);
    const Value queue = take_field(details, "queue");
    const Value reason = take_field(details, "reason");
    if (!is_name(queue) || !is_name(reason)) {
      continue;
    }
    const auto [place, is_new] = places.try_emplace({queue.text(), reason.text()}, entries_.size());
    if (is_new) {
      entries_.push_back({queue.text(), reason.text(), 0, {}});
    }
    // A death that repeats is counted, and keeps the details of the first.
    Entry& known = entries_[place->second];
    known.count += count_in(take_field(details, "count"));
    known.details = std::move(details);
  }
}

bool DeathHistory::is_circling(std::string_view queue, bool failures_reject) const {
  for (const Entry& entry : entries_) {
    if (entry.reason == word_for(shm::Cause::rejected) ||
        (failures_reject && entry.reason == word_for(shm::Cause::max_attempts))) {
      return false;
    }
    if (entry.queue == queue) {
      return true;
    }
  }
  return false;
}

Value DeathHistory::x_death() const {
  const std::size_t taken = envelope_.size() + other_death_bytes -
                            typed_header(headers_, deaths_header, HeaderType::array).value.size();
  const std::size_t room = std::min(
      max_history_bytes, shm::max_envelope_bytes - std::min(taken, shm::max_envelope_bytes));
  std::vector<Value> tables;
  std::size_t bytes = 0;
  for (const Entry& entry : entries_) {
    Table fields{{"count", entry.count}, {"reason", entry.reason}, {"queue", entry.queue}};
    fields.insert(fields.end(), entry.details.begin(), entry.details.end());
    Value table = Value::table(fields);
    bytes += table.text().size() + 1;
    if (bytes >= room) {
      break;
    }
    tables.push_back(std::move(table));
  }
  return Value::array(tables);
}

Bytes DeathHistory::write(EnvelopeWriter& writer, Readdressing address) const {
  const Value deaths = x_death();
  const std::string failures = std::to_string(death_.failures);
  const std::string_view cause = word_for(death_.cause);
  const std::string_view exchange = EnvelopeReader(envelope_).find(Field::exchange).value_or("");
  Headers headers{deaths.named(deaths_header),      {last_death_queue_header, death_.queue},
                  {"x-last-death-reason", cause},   {"x-last-death-exchange", exchange},
                  {"x-dead-reason", death_.reason}, {"x-dead-attempts", failures}};
  if (std::ranges::count(headers_, "x-first-death-reason", &Header::name) == 0) {
    headers.push_back({"x-first-death-queue", death_.queue});
    headers.push_back({"x-first-death-reason", cause});
    headers.push_back({"x-first-death-exchange", exchange});
  }
  address.without = {&expiration_header, 1};
  return writer.moved(envelope_, death_.queue, headers, address);
}

Bytes revive(EnvelopeWriter& writer, std::span<const std::byte> envelope, std::string_view from) {
  const std::vector<Value> deaths = items_of(
      Value(typed_header(EnvelopeReader(envelope).headers(), deaths_header, HeaderType::array)));
  Table last = deaths.empty() ? Table() : fields_of(deaths[0]);
  const Value exchange = take_field(last, "exchange");
  const std::vector<Value> keys = items_of(take_field(last, "routing-keys"));
  Readdressing address{.without = history_headers};
  if (is_name(exchange) && !keys.empty() && is_name(keys[0])) {
    address.exchange = exchange.text();
    // One that has kept its key has its further keys too.
    if (EnvelopeReader(envelope).find(Field::key) != keys[0].text()) {
      address.key = keys[0].text();
    }
  }
  return writer.moved(envelope, from, {}, address);
}

}  // namespace warren::detail
