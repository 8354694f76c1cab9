#include "shm/stored_options.hpp"

namespace warren::shm {

namespace {

constexpr std::uint64_t dead_letter_stated = 1;
constexpr std::uint64_t label_stated = 2;

/// Calls `visit(option, field, bit, fallback)` for each option that is one word.
template <class Options, class Header, class Visit>
void for_each_word(Options& options, Header& header, std::size_t attempts, const Visit& visit) {
  std::uint64_t bit = label_stated;
  const auto next = [&](auto& option, auto& field, auto fallback) {
    visit(option, field, bit <<= 1, fallback);
  };
  next(options.durable, header.durable, false);
  next(options.exclusive, header.exclusive, false);
  next(options.auto_delete, header.auto_delete, false);
  next(options.overflow, header.overflow, Overflow::block);
  next(options.max_bytes, header.max_bytes, default_queue_bytes);
  next(options.max_messages, header.max_messages, no_cap);
  next(options.ttl, header.ttl, Duration::max());
  next(options.max_attempts, header.max_attempts, attempts);
  next(options.retry_delay, header.retry_delay, default_retry_delay);
  next(options.preallocate, header.preallocate, false);
  next(options.max_priority, header.max_priority, 0U);
  next(options.single_active, header.single_active, false);
  next(options.expires, header.expires, Duration::max());
  next(options.max_ready_bytes, header.max_ready_bytes, no_cap);
}

StoredName stored(std::string_view text) {
  StoredName name{};
  name.bytes = text.copy(name.text.data(), max_name_bytes);
  return name;
}

std::string text_of(const StoredName& name) { return {name.text.data(), name.bytes}; }

}  // namespace

void write_options(QueueHeader& header, std::string_view name, const QueueOptions& options,
                   ClientId exclusive_to) {
  std::uint64_t stated = 0;
  header.exclusive_to = raw(exclusive_to);
  DeadEnd end = name.starts_with(private_prefix) ? DeadEnd::none : DeadEnd::failed;
  const std::size_t attempts = end == DeadEnd::none ? 0 : default_attempts;
  if (const auto& target = options.dead_letter) {
    end = target->name.empty() && !target->is_exchange ? DeadEnd::none : DeadEnd::all;
    header.dead_letter = {std::uint8_t{target->is_exchange}, std::uint8_t{target->key.has_value()},
                          std::uint8_t{target->may_drop}, stored(target->name),
                          stored(target->key.value_or(""))};
    stated |= dead_letter_stated;
  }
  if (options.label) {
    header.label_bytes = options.label->copy(header.label.data(), max_label_bytes);
    stated |= label_stated;
  }
  header.dead_end.store(end, release);
  for_each_word(options, header, options.dead_letter ? default_attempts : attempts,
                [&]<class T, class Word>(const std::optional<T>& option, Atomic<Word>& field,
                                         std::uint64_t bit, auto fallback) {
                  if constexpr (std::is_same_v<T, Timeout>) {
                    field.store(option.value_or(Timeout()).value_or(fallback).count(), release);
                  } else {
                    field.store(static_cast<Word>(option.value_or(fallback)), release);
                  }
                  stated |= option ? bit : 0;
                });
  const bool expires = options.ttl && options.ttl != forever;
  header.is_bounded.store(expires || options.max_messages || options.max_ready_bytes ? 1 : 0,
                          release);
  header.stated.store(stated, release);
}

QueueOptions read_options(const QueueHeader& header) {
  const std::uint64_t stated = header.stated.load(acquire);
  QueueOptions options;
  for_each_word(options, header, 0,
                [&]<class T>(std::optional<T>& option, const auto& field, std::uint64_t bit, auto) {
                  if ((stated & bit) == 0) {
                    return;
                  }
                  if constexpr (std::is_same_v<T, Timeout>) {
                    option = Duration(field.load(relaxed));
                  } else {
                    option = static_cast<T>(field.load(relaxed));
                  }
                });
  if ((stated & dead_letter_stated) != 0) {
    const StoredDeadLetter& from = header.dead_letter;
    DeadLetter& target = options.dead_letter.emplace(text_of(from.name));
    target.is_exchange = from.is_exchange != 0;
    target.key = from.has_key != 0 ? std::optional(text_of(from.key)) : std::nullopt;
    target.may_drop = from.may_drop != 0;
  }
  if ((stated & label_stated) != 0) {
    options.label =
        std::string_view(header.label.data(), max_label_bytes).substr(0, header.label_bytes);
  }
  return options;
}

}  // namespace warren::shm
