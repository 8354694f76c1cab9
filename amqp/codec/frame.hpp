#pragma once

//  0      1         3        7
//  +------+---------+--------+- - - - -+------+
//  | type | channel |  size  | payload | 0xCE |
//  +------+---------+--------+- - - - -+------+
//
// A message is a method frame, a header frame, and as many body frames as its size needs.

#include <optional>

#include "amqp/codec/fields.hpp"

namespace warren::amqp {

/// What a client sends first.
inline constexpr std::string_view protocol_header{"AMQP\0\0\x09\x01", 8};
inline constexpr std::size_t frame_header_bytes = 7;
inline constexpr std::size_t frame_overhead = frame_header_bytes + 1;
inline constexpr char frame_end = '\xce';

enum class FrameType : std::uint8_t { method = 1, header = 2, body = 3, heartbeat = 8 };

struct Frame {
  FrameType type;
  std::uint16_t channel;
  std::string_view payload;

  /// `no_method` unless it is a method frame.
  MethodId method() const {
    return type == FrameType::method ? Reader(payload).number<MethodId>() : no_method;
  }
  template <class Method>
  Method as() const {
    return decode<Method>(payload.substr(sizeof(MethodId)));
  }
};

/// Takes the first frame off `input`, if all of it is there. Like RabbitMQ, it allows a payload of
/// `frame_max`, since some clients leave the overhead out of their count.
inline std::optional<Frame> take_frame(std::string_view& input, std::size_t frame_max) {
  if (input.size() < frame_header_bytes) {
    return std::nullopt;
  }
  const FrameType type{load<std::uint8_t>(input.data())};
  const std::size_t size = load<std::uint32_t>(input.data() + 3);
  if ((type < FrameType::method || type > FrameType::body) && type != FrameType::heartbeat) {
    refuse(Reply::frame_error, "type {}: unknown_frame", static_cast<int>(type));
  }
  if (size > frame_max) {
    refuse(Reply::frame_error, "type {}: {{frame_too_large,{},{}}}", static_cast<int>(type), size,
           frame_max - frame_overhead);
  }
  if (input.size() < size + frame_overhead) {
    return std::nullopt;
  }
  if (input[frame_header_bytes + size] != frame_end) {
    refuse(Reply::frame_error, "type {}: invalid_frame_end_marker", static_cast<int>(type));
  }
  const Frame frame{type, load<std::uint16_t>(input.data() + 1),
                    input.substr(frame_header_bytes, size)};
  input.remove_prefix(size + frame_overhead);
  return frame;
}

/// Writes a frame whose payload is what `fill` appends.
template <std::invocable Fill>
void put_frame(Buffer& out, FrameType type, std::uint16_t channel, const Fill& fill) {
  put_field(out, type);
  put(out, channel);
  put_sized(out, fill);
  *out.extend(1) = frame_end;
}

inline void put_frame(Buffer& out, const Frame& frame) {
  put_frame(out, frame.type, frame.channel, [&] { out.append(frame.payload); });
}

template <class Method>
void put_method(Buffer& out, std::uint16_t channel, const Method& method) {
  put_frame(out, FrameType::method, channel, [&] { encode(out, method); });
}

/// A header frame's payload.
struct ContentHeader {
  std::uint16_t class_id;
  std::uint64_t body_bytes;
  /// As `Properties::decode` takes them.
  std::string_view properties;

  static ContentHeader decode(std::string_view payload) {
    Reader in(payload);
    const auto class_id = in.number<std::uint16_t>();
    in.number<std::uint16_t>();  // The weight, which has no use.
    return {class_id, in.number<std::uint64_t>(), in.rest()};
  }
};

/// Writes the frames that follow a message's method. `put_properties` appends those.
template <class PutProperties>
void put_content(Buffer& out, std::uint16_t channel, std::size_t frame_max,
                 const PutProperties& put_properties, std::string_view body) {
  put_frame(out, FrameType::header, channel, [&] {
    put(out, basic_class);
    put(out, std::uint16_t{0});
    put(out, std::uint64_t{body.size()});
    put_properties();
  });
  const std::size_t part = frame_max - frame_overhead;
  if (body.size() > part) {
    out.room(body.size() + (body.size() / part + 1) * frame_overhead);
  }
  for (std::size_t sent = 0; sent < body.size(); sent += part) {
    put_frame(out, {FrameType::body, channel, body.substr(sent, part)});
  }
}

}  // namespace warren::amqp
