#include "amqp/assembly.hpp"

namespace warren::amqp {

namespace {
/// What an idle channel may keep without being charged for it.
constexpr std::size_t kept_head_bytes = 2048;
}  // namespace

void check_content_bytes(const Peer& peer) {
  if (peer.content_bytes.is_exceeded()) {
    refuse(Reply::resource_error,
           "unfinished messages and open transactions take more than {} bytes on this connection, "
           "or {} on all; commit sooner, or send less at once",
           peer.content_bytes.limit(), peer.host().content_bytes.limit());
  }
}

void Assembly::begin(const BasicPublish& method) {
  if (method.immediate) {
    refuse(Reply::not_implemented, "immediate=true");
  }
  head_.append(method.exchange);
  head_.append(method.key);
  exchange_bytes_ = method.exchange.size();
  key_bytes_ = method.key.size();
  mandatory_ = method.mandatory;
  expected_ = FrameType::header;
}

std::optional<Publication> Assembly::add(const Frame& frame) {
  if (frame.type != expected_) {
    refuse(Reply::unexpected_frame, "{}",
           expected_ == FrameType::header
               ? "expected content header for class 60, got non content header frame instead"
               : "expected content body, got non content body frame instead");
  }
  if (frame.type == FrameType::header) {
    add_header(frame.payload);
  } else if (body_bytes_ > peer_.host().options.limits.message_bytes) {
    skip_oversized(frame.payload.size());
  } else if (body_.empty() && frame.payload.size() == body_bytes_) {
    return complete(frame.payload);
  } else if (frame.payload.size() > body_bytes_ - body_.size()) {
    refuse(Reply::frame_error, "a body is longer than the {} bytes of its header", body_bytes_);
  } else {
    body_.append(frame.payload);
  }
  if (body_.size() == body_bytes_) {
    return complete(body_.view());
  }
  if (!body_.empty() || head_.size() > kept_head_bytes) {
    charge_.set(head_.size() + body_.size());
    check_content_bytes(peer_);
  }
  return std::nullopt;
}

void Assembly::add_header(std::string_view payload) {
  const auto header = ContentHeader::decode(payload);
  if (header.class_id != basic_class) {
    refuse(Reply::unexpected_frame,
           "expected content header for class 60, got one for class {} instead", header.class_id);
  }
  head_.append(header.properties);
  body_bytes_ = header.body_bytes;
  expected_ = FrameType::body;
}

void Assembly::skip_oversized(std::size_t bytes) {
  // Some clients hang if their channel closes while they are still writing a body.
  skipped_bytes_ += bytes;
  if (skipped_bytes_ >= body_bytes_) {
    refuse(Reply::precondition_failed, "message size {} is larger than configured max size {}",
           body_bytes_, peer_.host().options.limits.message_bytes);
  }
}

Publication Assembly::complete(std::string_view body) {
  expected_ = FrameType::method;
  const std::string_view head = head_.view();
  return {head.substr(0, exchange_bytes_), head.substr(exchange_bytes_, key_bytes_), mandatory_,
          head.substr(exchange_bytes_ + key_bytes_), body};
}

void Assembly::clear() {
  head_.clear(kept_head_bytes);
  body_.clear(0);
  charge_.set(0);
}

}  // namespace warren::amqp
