#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

namespace warren::shm {

/// Changes with any shared layout or control message. Both sides must have the same.
inline constexpr std::uint32_t layout_version = 1;

inline constexpr std::size_t max_name_bytes = 255;
inline constexpr std::size_t max_properties_bytes = std::size_t{128} << 10;
inline constexpr std::size_t max_headers = 16384;
/// Those with their framing, a key, and what a dead letter gains.
inline constexpr std::size_t max_envelope_bytes = std::size_t{230} << 10;
inline constexpr std::uint64_t min_queue_bytes = std::uint64_t{4} << 10;
inline constexpr std::uint64_t default_queue_bytes = std::uint64_t{256} << 20;
inline constexpr std::uint64_t max_queue_bytes = std::uint64_t{64} << 30;
inline constexpr std::size_t max_queues = 32768;
inline constexpr std::size_t max_durable_queues = 16384;  ///< The journal keeps each one mapped.
inline constexpr std::size_t default_attempts = 20;
inline constexpr std::size_t attempts_limit = 10'000;
inline constexpr std::size_t max_label_bytes = 1024;
inline constexpr std::size_t max_reason_bytes = 500;
inline constexpr std::size_t max_exchanges = 65535;
inline constexpr std::size_t max_bindings = 1'000'000;
inline constexpr std::size_t max_arguments_bytes = std::size_t{32} << 10;  ///< Of one binding.
inline constexpr std::size_t max_consumers = 1024;                         ///< On one queue.
inline constexpr std::size_t max_doorbells = 4096;  ///< Of one client; `run` has one.
inline constexpr std::uint32_t max_lanes = 64;
inline constexpr int max_kept_lanes = 8;

/// Starts the names that only `Client::private_queue` creates.
inline constexpr std::string_view private_prefix = "warren.private.";

/// A queue's id, which is never reused.
enum class QueueId : std::uint64_t {};

/// What a client writes in shared memory to say that it holds something. A seat goes to a new
/// client only after the last one's holdings are reaped.
enum class Seat : std::uint32_t { none = 0, daemon = 1, first_client = 2 };
inline constexpr std::uint32_t seat_count = 4096;
inline constexpr std::size_t max_clients = seat_count - 2;

/// A client's id, which is never reused: a serial number above its seat.
enum class ClientId : std::uint64_t {};

template <class Id>
constexpr auto raw(Id id) noexcept {
  return static_cast<__underlying_type(Id)>(id);
}

constexpr Seat seat_of(ClientId client) noexcept { return Seat(raw(client) % seat_count); }

}  // namespace warren::shm
