#include "client/queue_options.hpp"

#include "client/protocol.hpp"
#include "shm/clock.hpp"
#include "shm/fail.hpp"

namespace warren::detail {

namespace {

template <class... Args>
void require(bool holds, std::string_view queue, fmt::format_string<const Args&...> format,
             const Args&... args) {
  if (!holds) {
    fail(Errc::invalid_argument, "queue {:?}: {}", queue, text(format, args...));
  }
}

void check_room(std::string_view queue, const QueueOptions& options) {
  const std::size_t bytes = options.max_bytes.value_or(shm::default_queue_bytes);
  require(bytes >= shm::min_queue_bytes && bytes <= shm::max_queue_bytes, queue,
          "max_bytes is {}; set it between {} and {}", bytes, size_text(shm::min_queue_bytes),
          size_text(shm::max_queue_bytes));
  require(options.overflow <= Overflow::dead_letter, queue, "there is no such overflow policy");
}

void check_failures(std::string_view queue, const QueueOptions& options) {
  require(options.ttl != Timeout(), queue, "ttl is not a duration; set one, or leave it unset");
  require(options.max_attempts.value_or(0) <= shm::attempts_limit, queue,
          "max_attempts is {}; set it to at most {}, or to 0 to retry for ever",
          options.max_attempts.value_or(0), shm::attempts_limit);
  require(!options.retry_delay ||
              options.retry_delay->value_or(shm::Duration::max()) <= shm::max_retry_delay,
          queue, "retry_delay is not a duration of at most ten years; set one");
  if (const auto& target = options.dead_letter) {
    check_length("dead_letter name", target->name);
    check_length("dead_letter key", target->key.value_or(""));
    require(target->is_exchange || !target->key, queue,
            "dead_letter has a key, which only an exchange takes; name one, or leave the key out");
    require(target->is_exchange || is_nowhere(*target) || target->name != queue, queue,
            "dead_letter names the queue itself; name another, or set max_attempts to 0");
  } else {
    require(!queue.starts_with(shm::private_prefix) || options.max_attempts.value_or(0) == 0, queue,
            "a private queue has no dead letters of its own; with max_attempts, set dead_letter");
  }
}

}  // namespace

void check_options(std::string_view queue, const QueueOptions& options) {
  require(options.durable != true || options.exclusive != true, queue,
          "a private or exclusive queue goes with its client, so it cannot be durable; declare a "
          "named queue that is not exclusive");
  require(options.max_priority.value_or(0) <= UINT8_MAX, queue,
          "max_priority is {}; set it to at most {}", options.max_priority.value_or(0), UINT8_MAX);
  require(!options.expires || options.expires->value_or({}).count() > 0, queue,
          "expires is 0, so the queue would go at once; raise it, or leave it unset");
  require(options.label.value_or("").size() <= shm::max_label_bytes, queue,
          "label is too long; shorten it to at most {} bytes", shm::max_label_bytes);
  check_room(queue, options);
  check_failures(queue, options);
}

std::string own_dead_letters(std::string_view queue) {
  constexpr std::string_view suffix = ".dead";
  std::size_t bytes = std::min(queue.size(), shm::max_name_bytes - suffix.size());
  // A name that is cut to fit keeps whole UTF-8 characters, and differs from the queue's own.
  while (bytes < queue.size() && bytes > 0 &&
         ((queue[bytes] & 0xc0) == 0x80 || queue.substr(bytes) == suffix)) {
    --bytes;
  }
  return text("{}{}", queue.substr(0, bytes), suffix);
}

}  // namespace warren::detail
