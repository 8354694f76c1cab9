#pragma once

// What a message carries besides its body: fields, each a tag, a length byte and that much text,
// and then a zero. A header's name is such a field, followed by a 32-bit length and the value.
// The priority, if there is one, is the first field, where shm/ reads it. Headers are the last.

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <vector>
#include <warren/bytes.hpp>
#include <warren/options.hpp>

namespace warren::detail {

enum class Field : std::uint8_t {
  end,
  exchange,
  key,
  correlation_id,
  reply_to,
  content_type,
  more_key,
  header = 0x20,  ///< Plus its `HeaderType`.
  priority = 0x7f,
};

/// Marks a reply whose body is the reason that the call failed.
inline constexpr Header failure_header{"x-warren-error", "remote"};

/// The headers that say why a message is a dead letter.
inline constexpr std::string_view dead_prefix = "x-dead-";

inline bool has_properties(const PublishOptions& options) noexcept {
  return (options.correlation_id.size() | options.reply_to.size() | options.content_type.size() |
          options.more_keys.size()) != 0 ||
         !options.headers.empty() || options.priority;
}

/// What else changes in the envelope of a message that moves.
struct Readdressing {
  std::optional<std::string_view> exchange{};
  /// Takes the place of all its keys.
  std::optional<std::string_view> key{};
  /// The names of headers to leave out.
  std::span<const std::string_view> without{};
};

/// Builds envelopes in a buffer that it reuses. Each result lasts until the next.
class EnvelopeWriter {
 public:
  /// The key comes last, just before the final zero.
  Bytes route(std::string_view exchange, std::string_view key);
  /// The fields of `route`, which may be empty, and then the properties.
  Bytes properties(Bytes route, const PublishOptions& options);
  /// For a message that leaves queue `from`: its envelope, with `death` for any headers that said
  /// why it was a dead letter, and for any of the same names.
  Bytes moved(std::span<const std::byte> envelope, std::string_view from, const Headers& death,
              const Readdressing& changes = {});

 private:
  /// Makes room for so many bytes and the final zero.
  std::byte* start(std::size_t bytes);
  Bytes finish(std::byte* at) noexcept;

  std::vector<std::byte> bytes_;
};

class EnvelopeReader {
 public:
  explicit EnvelopeReader(std::span<const std::byte> bytes) noexcept
      : rest_(reinterpret_cast<const char*>(bytes.data()), bytes.size()) {}

  std::optional<std::string_view> find(Field wanted) noexcept;
  std::optional<std::string_view> header(std::string_view name) noexcept;
  Headers headers();
  std::optional<std::uint8_t> priority() noexcept;
  std::vector<std::string_view> more_keys();
  /// The fields and the final zero, without the padding after them.
  std::string_view trimmed() noexcept;

 private:
  friend class EnvelopeWriter;

  /// Reads a field into `current_`: the text as its name, and a header's value and type. Every
  /// header is a `Field::header`.
  Field next() noexcept;
  std::string_view take(std::size_t bytes) noexcept;

  std::string_view rest_;
  Header current_;
};

}  // namespace warren::detail
