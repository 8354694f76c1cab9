#include "text/display.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <boost/locale/utf.hpp>
#include <clocale>
#include <cwchar>

namespace warren {
namespace {

struct Extent {
  std::size_t bytes = 0;
  std::size_t width = 0;
};

/// The longest start of `text` that fits in `limit` columns.
Extent longest_start(std::string_view text, std::size_t limit) {
  // Output is UTF-8 whatever the user's locale is.
  static const locale_t utf8 = ::newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
  const locale_t previous = ::uselocale(utf8);
  Extent extent;
  while (extent.bytes < text.size()) {
    std::mbstate_t state{};
    wchar_t character = L'?';
    const std::string_view rest = text.substr(extent.bytes);
    const std::size_t bytes = std::mbrtowc(&character, rest.data(), rest.size(), &state);
    const int width = ::wcwidth(character);
    const std::size_t wider = extent.width + (width < 0 ? 1 : width);
    if (wider > limit) {
      break;
    }
    extent = {extent.bytes + (bytes == 0 || bytes > rest.size() ? 1 : bytes), wider};
  }
  ::uselocale(previous);
  return extent;
}

}  // namespace

std::string in_quotes(std::string_view text) { return fmt::format("{:?}", text); }

std::string printable(std::string_view text, std::string_view spared) {
  std::string result;
  while (!text.empty()) {
    const std::size_t end = std::min(text.find_first_of(spared), text.size());
    const std::string escaped = in_quotes(text.substr(0, end));
    const std::string_view kept = text.substr(end, 1);
    result.append(escaped, 1, escaped.size() - 2).append(kept);
    text.remove_prefix(end + kept.size());
  }
  return result;
}

std::string label(std::string_view name) {
  std::string escaped = in_quotes(name);
  const bool plain = !name.empty() && escaped.size() == name.size() + 2 &&  //
                     !name.starts_with(' ') && !name.ends_with(' ');
  return plain ? std::string(name) : escaped;
}

std::size_t width_of(std::string_view text) { return longest_start(text, SIZE_MAX).width; }

std::string clipped(std::string_view text, std::size_t width) {
  if (longest_start(text, width).bytes == text.size()) {
    return std::string(text);
  }
  return width == 0 ? "" : std::string(text.substr(0, longest_start(text, width - 1).bytes)) + "…";
}

std::string upper_case(std::string text) {
  for (char& c : text) {
    c = c >= 'a' && c <= 'z' ? static_cast<char>(c - 'a' + 'A') : c;
  }
  return text;
}

std::string counted(std::uint64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

bool is_utf8(std::string_view text) {
  namespace utf = boost::locale::utf;
  for (auto next = text.begin(); next != text.end();) {
    if (!utf::is_valid_codepoint(utf::utf_traits<char>::decode(next, text.end()))) {
      return false;
    }
  }
  return true;
}

}  // namespace warren
