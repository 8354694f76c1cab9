#pragma once

#include <optional>

#include "amqp/peer.hpp"

namespace warren::amqp {

/// A message as it was published. It owns nothing.
struct Publication {
  std::string_view exchange;
  std::string_view key;
  bool mandatory;
  /// Still encoded.
  std::string_view properties;
  std::string_view body;
};

/// Puts a channel's messages together from their frames. A body of one frame is not copied, and a
/// longer one takes memory only as it arrives.
class Assembly {
 public:
  explicit Assembly(Peer& peer) : peer_(peer), charge_(peer.content_bytes) {}

  /// Whether the next frame must be part of a message.
  bool is_begun() const noexcept { return expected_ != FrameType::method; }
  void begin(const BasicPublish& method);
  /// The message, if this frame completes it. It lasts until `clear`, and no longer than the frame.
  std::optional<Publication> add(const Frame& frame);
  void clear();

 private:
  void add_header(std::string_view payload);
  void skip_oversized(std::size_t bytes);
  Publication complete(std::string_view body);

  Peer& peer_;
  FrameType expected_ = FrameType::method;
  /// The exchange, the key and the properties.
  Buffer head_;
  std::size_t exchange_bytes_ = 0;
  std::size_t key_bytes_ = 0;
  bool mandatory_ = false;
  std::size_t body_bytes_ = 0;
  /// How much has come of a body that is too large to keep.
  std::size_t skipped_bytes_ = 0;
  Buffer body_;
  Charge charge_;
};

/// Refuses if the connection holds more in unfinished messages and transactions than it may.
void check_content_bytes(const Peer& peer);

}  // namespace warren::amqp
