#pragma once

#include <cstddef>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>

namespace warren::cli {

/// Cuts a stream into messages at a separator. With a newline as the separator, the CR of a CRLF
/// belongs to no message. Nor does a UTF-8 byte order mark at the start of a line, where files that
/// were joined have theirs.
class LineSplitter {
 public:
  explicit LineSplitter(char separator) noexcept : separator_(separator) {}

  /// Where input is appended.
  std::string& buffer() noexcept { return buffer_; }

  /// Calls `emit(std::string_view)` for each complete line in the buffer, and removes it.
  template <class Emit>
  void split(Emit& emit) {
    const std::string_view text = buffer_;
    std::size_t begin = 0;
    for (std::size_t end = text.find(separator_, searched_); end != std::string_view::npos;
         end = text.find(separator_, begin)) {
      emit(without_cr(without_mark(text.substr(begin, end - begin))));
      begin = end + 1;
    }
    buffer_.erase(0, begin);
    searched_ = buffer_.size();
  }

  /// At the end of the input, the last line needs no separator.
  template <class Emit>
  void finish(Emit& emit) {
    split(emit);
    if (first_ && separator_ == '\n' && without_cr(buffer_).find('\r') != std::string_view::npos) {
      throw std::runtime_error(
          "the input's lines end in CR alone; pipe it through `tr '\\r' '\\n'`");
    }
    if (const std::string_view last = without_mark(buffer_); !last.empty()) {
      emit(without_cr(last));
    }
  }

 private:
  std::string_view without_mark(std::string_view line) {
    if (separator_ != '\n') {
      return line;
    }
    if (std::exchange(first_, false) &&
        (line.starts_with("\xff\xfe") || line.starts_with("\xfe\xff"))) {
      throw std::runtime_error(
          "the input is UTF-16, which cannot be split into lines; pipe it through `iconv -f "
          "UTF-16 -t UTF-8`");
    }
    constexpr std::string_view mark = "\xef\xbb\xbf";
    return line.substr(line.starts_with(mark) ? mark.size() : 0);
  }

  std::string_view without_cr(std::string_view line) const noexcept {
    line.remove_suffix(separator_ == '\n' && line.ends_with('\r') ? 1 : 0);
    return line;
  }

  char separator_;
  bool first_ = true;
  std::string buffer_;
  /// This much of the buffer holds no separator, so a long line is scanned once.
  std::size_t searched_ = 0;
};

}  // namespace warren::cli
