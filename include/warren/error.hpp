#pragma once

#include <cstddef>
#include <cstdint>
#include <stdexcept>
#include <string>
#include <string_view>

namespace warren {

enum class Errc : std::uint8_t {
  ok,
  invalid_argument,  ///< A name, key, option or size that can never be right.
  invalid_state,     ///< An empty, settled or moved-from handle, or one inherited through fork.
  no_broker,         ///< No daemon answered in time, or the broker's directory was discarded.
  timeout,           ///< A call had no reply, or a confirm no outcome, by its deadline.
  full,              ///< A queue, the broker's memory limit or the tmpfs has no room.
  too_large,         ///< A message that its queue can never hold.
  not_found,         ///< The queue or exchange does not exist, or was deleted.
  conflict,          ///< A declaration differs from an earlier one.
  unroutable,        ///< A mandatory message reached no queue.
  remote,            ///< The responder threw, or could not deliver its reply.
  handler,           ///< A handler threw; seen only by `on_error`.
  denied,            ///< The directory's permissions, or another client's exclusive queue.
  limit,             ///< Too many clients, queues, consumers or bindings.
  version,           ///< The other side has another layout version.
  corrupt,           ///< Shared memory holds something that warren did not write.
  system,            ///< A system call failed.
  storage,           ///< The journal's disk is full or failing, or the journal is damaged.
};

/// The enumerator's name, such as "not_found".
std::string_view to_string(Errc code) noexcept;

/// What every failing call throws. `what()` names the object, the cause and the remedy.
class Error : public std::runtime_error {
 public:
  Error(Errc code, const std::string& what, std::size_t accepted = 0)
      : std::runtime_error(what), code_(code), accepted_(accepted) {}

  Errc code() const noexcept { return code_; }

  /// How many leading messages of a `publish_batch` were published before it failed.
  std::size_t accepted() const noexcept { return accepted_; }

 private:
  Errc code_;
  std::size_t accepted_;
};

}  // namespace warren
