#pragma once

// The journal's format, version 1. Later releases must read it, so nothing here follows a shared
// layout or the control protocol. docs/durability.md describes it in full.
//
//   +-------------+---------+---------+--     --+-------+
//   | file header | frame   | frame   |   ...   | zeros |
//   +-------------+---------+---------+--     --+-------+
//
// A frame is a header and then entries, each a tag byte and its fields. Numbers are LEB128, and
// text is a number of bytes and then the bytes.

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <warren/info.hpp>

#include "shm/limits.hpp"

namespace warren::journal {

inline constexpr std::uint32_t format_version = 1;
inline constexpr std::array<char, 8> magic{'w', 'a', 'r', 'r', 'e', 'n', 'j', 'l'};
/// Each frame starts at a multiple of this.
inline constexpr std::uint64_t frame_alignment = 8;

struct FileHeader {
  std::array<char, 8> magic;
  std::uint32_t version;
  std::uint32_t reserved;
  /// Random. It starts each frame, so neither a payload nor an older file can pass for one.
  std::uint64_t salt;
  /// Of the broker that wrote the file.
  std::uint64_t instance;
  /// How much was on disk before the file got its name.
  std::uint64_t synced;
  std::uint64_t checksum;

  std::uint64_t sum() const noexcept;
};
static_assert(sizeof(FileHeader) == 48);

struct FrameHeader {
  std::uint64_t salt;
  std::uint64_t checksum;
  std::uint64_t entry_bytes;
  /// How much of the file was on disk when this was written. A bad frame below that is damage, and
  /// one above it is a torn tail.
  std::uint64_t synced;
};
static_assert(sizeof(FrameHeader) == 32);

/// For a frame, from its header to the end of its entries, that stands at `offset`.
std::uint64_t frame_sum(std::string_view frame, std::uint64_t salt, std::uint64_t offset) noexcept;

enum class Tag : std::uint8_t {
  declare = 1,  ///< queue, name, count of options, and each option's name and value
  remove,       ///< queue
  bind,         ///< queue, exchange, its type, key, arguments
  unbind,       ///< the same
  run,          ///< queue, lane, first number, turn: the messages that follow are numbered from it
  message,      ///< parts, expiry if flagged, envelope if flagged, body
  acks,         ///< queue, lane, first number, count
  declare_exchange,  ///< name, type, and options as for a queue
  remove_exchange,   ///< name
  bind_exchange,     ///< the destination's name, and then as for `bind`
  unbind_exchange,   ///< the same
};

/// The flags of a message.
struct Parts {
  static constexpr std::uint8_t envelope = 1;
  /// Microseconds on the wall clock since 1970, so that it runs on while the host is down.
  static constexpr std::uint8_t expiry = 2;
  static constexpr std::uint8_t line_aligned = 4;
};

struct StoredBinding {
  std::string exchange;
  std::string key;
  ExchangeType type = ExchangeType::direct;
  std::string arguments{};

  auto operator<=>(const StoredBinding&) const = default;
};

/// An entry that is not about messages.
struct Change {
  Tag tag = Tag::declare;
  shm::QueueId queue{};
  std::string name{};
  QueueOptions options{};
  StoredBinding binding{};
  ExchangeDefinition definition{};

  bool is_of_exchange() const noexcept { return tag >= Tag::declare_exchange; }
};

}  // namespace warren::journal
