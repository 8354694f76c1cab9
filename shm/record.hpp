#pragma once

// A record takes whole cache lines of a block, so a header and a 48-byte body share one.
//
//   0        8        16
//   +--------+--------+----------------+- - - - - -+- - - - - -+- - - - - -+
//   | state  | shape  | body, or where | call, if  | expiry, if| envelope, |
//   |        |        | its extent is  | flagged   | flagged   | if flagged|
//   +--------+--------+----------------+- - - - - -+- - - - - -+- - - - - -+
//                     ^ at 64 for a    ^ 8-aligned
//                       small loan

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <span>

#include "shm/atomic.hpp"
#include "shm/clock.hpp"
#include "shm/processor.hpp"

namespace warren::shm {

constexpr std::uint64_t low_bits(unsigned count) noexcept {
  return (std::uint64_t{1} << count) - 1;
}

/// Milliseconds on the monotonic clock, in the 41 bits that a state has for them.
enum class Due : std::uint64_t { now = 0, none = low_bits(41) };

inline Due due_at(Time time) noexcept {
  return Due(std::chrono::floor<std::chrono::milliseconds>(time.time_since_epoch()).count());
}
inline Time time_of(Due due) noexcept {
  return due == Due::none ? never : Time(std::chrono::milliseconds(static_cast<long>(due)));
}

/// unwritten -> fresh -> held -> done, or held -> returned -> held, or held -> dead -> done. A
/// producer writes `fresh` and `seal`; claims are by compare-and-swap; only the holder, or the
/// daemon after the holder's death, changes `held` and `spent`; only the daemon changes `dead`.
enum class Phase : std::uint8_t {
  unwritten,  ///< The end of the lane so far.
  fresh,      ///< Never claimed.
  held,
  spent,     ///< Will not come back, but its holder still reads it or is freeing its extent.
  returned,  ///< Requeued, and claimable from its due time.
  done,
  seal,  ///< The end of the block; `shape` holds the link to the next, if there is one yet.
  dead,  ///< Waiting for the daemon to copy it to the dead letters.
};

/// Why a record is dead.
enum class Cause : std::uint8_t { max_attempts, rejected, expired, overflow };

///   bits 0-2 phase | 3-8 flags | 9-22 failures | 23-63 by phase:
///   held, spent: 23-34 holder's slot, 40-63 claim number
///   returned:    due time
///   dead:        23-24 cause, 25 the daemon has begun to copy it, 26-63 note's chunk plus one
struct State {
  static constexpr std::uint64_t in_extent = 1 << 3;
  static constexpr std::uint64_t line_aligned = 1 << 4;
  static constexpr std::uint64_t has_call = 1 << 5;
  static constexpr std::uint64_t has_envelope = 1 << 6;
  static constexpr std::uint64_t redelivered = 1 << 7;
  static constexpr std::uint64_t expires = 1 << 8;
  static constexpr std::uint64_t copied = 1 << 25;
  static constexpr unsigned claim_bits = 24;

  std::uint64_t bits;

  static constexpr State of(Phase phase, std::uint64_t flags = 0) noexcept {
    return {static_cast<std::uint64_t>(phase) | flags};
  }
  constexpr Phase phase() const noexcept { return Phase(bits & 7); }
  constexpr bool has(std::uint64_t flag) const noexcept { return (bits & flag) != 0; }
  constexpr unsigned failures() const noexcept { return bits >> 9 & low_bits(14); }
  constexpr std::uint32_t holder() const noexcept { return bits >> 23 & low_bits(12); }
  constexpr std::uint32_t claim() const noexcept { return bits >> 40; }
  constexpr Due due() const noexcept { return Due(bits >> 23); }
  constexpr Cause cause() const noexcept { return Cause(bits >> 23 & 3); }
  constexpr std::uint64_t note() const noexcept { return bits >> 26; }
  constexpr bool is_fresh_without(std::uint64_t flags) const noexcept {
    return (bits & (flags | 7)) == of(Phase::fresh).bits;
  }
  /// Whether it will never be delivered again.
  constexpr bool is_over() const noexcept {
    return phase() == Phase::done || phase() == Phase::spent;
  }
  constexpr bool is_line_aligned() const noexcept { return has(line_aligned | in_extent); }
  constexpr bool is_held_by(std::uint32_t slot) const noexcept {
    return (phase() == Phase::held || phase() == Phase::spent) && holder() == slot;
  }

  /// The part of a claimed state that is the same for all of one slot's claims.
  static constexpr State holding(Phase phase, std::uint32_t slot) noexcept {
    return of(phase, std::uint64_t{slot} << 23);
  }
  constexpr State claimed(State holding, std::uint64_t claim) const noexcept {
    return {(bits & low_bits(23) & ~std::uint64_t{7}) | holding.bits | claim << 40};
  }
  constexpr State in_phase(Phase phase) const noexcept { return of(phase, bits >> 3 << 3); }
  constexpr State failed() const noexcept {
    return {bits + (failures() < low_bits(14) ? 1 << 9 : 0)};
  }
  constexpr State returned(Due due) const noexcept {
    return given_up(Phase::returned, redelivered | static_cast<std::uint64_t>(due) << 23);
  }
  constexpr State dead(Cause why, std::uint64_t note) const noexcept {
    return given_up(Phase::dead, static_cast<std::uint64_t>(why) << 23 | note << 26);
  }
  constexpr State given_up(Phase phase, std::uint64_t more) const noexcept {
    return of(phase, (bits & low_bits(23)) >> 3 << 3 | more);
  }
};

///   bits 0-13 inline body bytes | 14-25 lines | 26-63 turn
struct Shape {
  static constexpr std::size_t max_body_bytes = low_bits(14);

  std::uint64_t bits;

  static constexpr Shape of(std::size_t body, std::size_t stride, std::uint64_t turn) noexcept {
    return {body | stride / line_bytes << 14 | turn << 26};
  }
  constexpr std::size_t body_bytes() const noexcept { return bits & max_body_bytes; }
  constexpr std::size_t stride() const noexcept { return (bits >> 14 & low_bits(12)) * line_bytes; }
  constexpr bool is_one_line() const noexcept { return (bits & low_bits(12) << 14) == 1 << 14; }
  /// Turns wrap, so they compare by their difference.
  constexpr bool is_before(Shape other) const noexcept {
    return static_cast<std::int64_t>((bits & ~low_bits(26)) - (other.bits & ~low_bits(26))) < 0;
  }
};

/// Stands for the body of a record that is `in_extent`.
struct ExtentRef {
  std::uint64_t bytes;
  std::uint64_t word;  ///< The extent's descriptor word while this record has it.
  std::uint64_t chunk;
  std::uint64_t buffer;  ///< The shared buffer that has the body in the extent's place, or 0.
};

/// What a request carries so that it can be answered without reading its envelope. A reply carries
/// it back with no queue.
struct Call {
  static constexpr std::uint64_t id_mask = low_bits(36);

  std::uint64_t high;  ///< 52 bits of deadline in microseconds, then the id's top 12.
  std::uint64_t low;   ///< 40 bits of reply queue, then the id's low 24.

  static Call of(std::uint64_t queue, std::uint64_t id, Time deadline) noexcept {
    const auto micros =
        std::min<std::uint64_t>(deadline.time_since_epoch().count() / 1000, low_bits(52));
    return {micros << 12 | (id & id_mask) >> 24, queue << 24 | (id & low_bits(24))};
  }
  Call answer() const noexcept { return {high & low_bits(12), low & low_bits(24)}; }
  std::uint64_t queue() const noexcept { return low >> 24; }
  std::uint64_t id() const noexcept { return (high & low_bits(12)) << 24 | (low & low_bits(24)); }
  Time deadline() const noexcept {
    return Time(std::chrono::microseconds(static_cast<long>(high >> 12)));
  }
};

struct Record {
  Atomic<std::uint64_t> state;
  /// Written by the producer before `state`, and constant from then on.
  Atomic<std::uint64_t> shape;

  static constexpr std::size_t body_offset(State flags) noexcept {
    return flags.has(State::line_aligned) ? line_bytes : sizeof(Record);
  }
  static constexpr std::size_t call_offset(State flags, std::size_t body_bytes) noexcept {
    return body_offset(flags) + round_up(body_bytes, 8);
  }
  static constexpr std::size_t expiry_offset(State flags, std::size_t body_bytes) noexcept {
    return call_offset(flags, body_bytes) + (flags.has(State::has_call) ? sizeof(Call) : 0);
  }
  static constexpr std::size_t envelope_offset(State flags, std::size_t body_bytes) noexcept {
    return expiry_offset(flags, body_bytes) + (flags.has(State::expires) ? sizeof(Time) : 0);
  }

  State load_state() const noexcept { return {state.load(acquire)}; }
  Shape load_shape() const noexcept { return {shape.load(relaxed)}; }
  std::byte* bytes() noexcept { return reinterpret_cast<std::byte*>(this); }
  Record* after(std::size_t stride) noexcept { return reinterpret_cast<Record*>(bytes() + stride); }
  ExtentRef& extent() noexcept { return *reinterpret_cast<ExtentRef*>(bytes() + sizeof(Record)); }
  Call& call(State flags) noexcept {
    return *reinterpret_cast<Call*>(bytes() + call_offset(flags, load_shape().body_bytes()));
  }
  Time expiry(State flags, Shape size) noexcept {
    return flags.has(State::expires) && holds_its_parts(flags, size)
               ? *reinterpret_cast<Time*>(bytes() + expiry_offset(flags, size.body_bytes()))
               : never;
  }
  /// The envelope and the padding after it.
  std::span<const std::byte> envelope(State flags, Shape size) noexcept {
    if (!flags.has(State::has_envelope) || !holds_its_parts(flags, size)) {
      return {};
    }
    const std::size_t offset = envelope_offset(flags, size.body_bytes());
    return {bytes() + offset, size.stride() - offset};
  }
  /// An envelope that has a priority starts with this tag, a 1 and the priority.
  static constexpr std::byte priority_tag{0x7f};
  std::uint8_t priority(State flags, Shape size) noexcept {
    const auto fields = envelope(flags, size);
    return fields.size() > 2 && fields[0] == priority_tag ? std::uint8_t(fields[2]) : 0;
  }
  /// The size of its body.
  std::int64_t weight(State flags) noexcept {
    return static_cast<std::int64_t>(flags.has(State::in_extent) ? extent().bytes & low_bits(40)
                                                                 : load_shape().body_bytes());
  }
  static constexpr bool holds_its_parts(State flags, Shape size) noexcept {
    return envelope_offset(flags, size.body_bytes()) <= size.stride();
  }
};
static_assert(sizeof(Record) == 16);

}  // namespace warren::shm
