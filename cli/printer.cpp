#include "printer.hpp"

#include <climits>

#include "descriptor.hpp"
#include "message_json.hpp"
#include "table.hpp"
#include "text/display.hpp"

namespace warren::cli {
namespace {

void release_unsettled(std::span<Delivery> messages) {
  for (Delivery& message : messages) {
    if (message) {
      message.release();
    }
  }
}

}  // namespace

// A pipe takes PIPE_BUF bytes whole or not at all, so neither a signal nor another consumer that
// shares the pipe can tear a line.
Printer::Printer(Format format, bool keyed)
    : format_(format),
      keyed_(keyed),
      terminal_(output_is_terminal()),
      write_limit_(output_is_pipe() ? PIPE_BUF : 65536) {}

void Printer::print(std::string_view body) {
  buffer_.clear();
  append(body);
  write_output(buffer_);
}

std::size_t Printer::print(std::span<Delivery> messages) {
  try {
    const std::size_t acked = write_and_ack(messages);
    release_unsettled(messages.subspan(acked));
    return acked;
  } catch (...) {
    release_unsettled(messages);
    throw;
  }
}

void Printer::append(std::string_view body) {
  if (terminal_ && format_ != Format::raw) {
    buffer_ += printable(body);
  } else {
    buffer_ += body;
  }
  if (format_ == Format::null) {
    buffer_ += '\0';
  } else if (format_ == Format::text && !body.ends_with('\n')) {
    buffer_ += '\n';
  }
}

void Printer::append(const Delivery& message) {
  if (format_ == Format::json) {
    buffer_ += to_json_line(message);
  } else {
    if (keyed_ && format_ == Format::text) {
      buffer_.append(message.key().empty() ? "" : label(message.key())).push_back('\t');
    }
    append(message.text());
  }
}

std::size_t Printer::write_and_ack(std::span<Delivery> messages) {
  std::size_t acked = 0;
  // Writes the buffer's first `size` bytes, which hold the unacked messages before `end`.
  const auto flush = [&](std::size_t size, std::size_t end) {
    if (!write_output(std::string_view(buffer_).substr(0, size))) {
      return false;
    }
    buffer_.erase(0, size);
    while (acked < end) {
      messages[acked++].ack();
    }
    return true;
  };

  buffer_.clear();
  for (std::size_t i = 0; i < messages.size(); ++i) {
    const std::size_t before = buffer_.size();
    append(messages[i]);
    if (buffer_.size() > write_limit_ && !flush(before, i)) {
      return acked;
    }
  }
  flush(buffer_.size(), messages.size());
  return acked;
}

}  // namespace warren::cli
