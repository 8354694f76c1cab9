#include "client/notation.hpp"

#include <algorithm>
#include <charconv>

#include "shm/fail.hpp"

namespace warren::detail {

namespace {

/// What follows a backslash, and what that stands for.
constexpr std::string_view escape_letters = "\"\\bfnrt";
constexpr std::string_view escaped_bytes = "\"\\\b\f\n\r\t";

[[noreturn]] void fail_too_deep() {
  fail(Errc::invalid_argument, "arrays and tables nest more than {} deep; flatten them",
       Value::max_depth);
}

void write_quoted(std::string& out, std::string_view bytes) {
  out += '"';
  for (const char c : bytes) {
    if (static_cast<unsigned char>(c) >= ' ' && c != '"' && c != '\\') {
      out += c;
    } else if (const std::size_t escape = escaped_bytes.find(c); escape != bytes.npos) {
      out.append({'\\', escape_letters[escape]});
    } else {
      out += text("\\u{:04x}", static_cast<unsigned char>(c));
    }
  }
  out += '"';
}

void write_item(std::string& out, const Value& value) {
  const HeaderType type = value.type();
  if (type == HeaderType::text) {
    write_quoted(out, value.text());
  } else if (type == HeaderType::none) {
    out += "null";
  } else if (type == HeaderType::boolean || type == HeaderType::int64 ||
             type == HeaderType::array || type == HeaderType::table ||
             (type == HeaderType::float64 && value.text().find('n') == std::string::npos)) {
    out += value.text();
  } else {
    out.append(to_string(type)) += '(';
    if (type == HeaderType::bytes) {
      write_quoted(out, value.text());
    } else {
      out += value.text();
    }
    out += ')';
  }
}

/// Closes what was written, and checks its depth, so that whatever is written can be read.
std::string closed(std::string out, char bracket) {
  std::size_t depth = 0;
  bool quoted = false;
  for (std::size_t at = 0; at < out.size(); ++at) {
    if (out[at] == '\\') {
      ++at;
    } else if (out[at] == '"') {
      quoted = !quoted;
    } else if (!quoted && (out[at] == ']' || out[at] == '}')) {
      --depth;
    } else if (!quoted && (out[at] == '[' || out[at] == '{') && ++depth > Value::max_depth) {
      fail_too_deep();
    }
  }
  out += bracket;
  return out;
}

// NOLINTBEGIN(misc-no-recursion): bounded by Value::max_depth
class NotationReader {
 public:
  explicit NotationReader(std::string_view all) noexcept : rest_(all) {}

  std::vector<Value> array() {
    std::vector<Value> items;
    for (bool more = open('[', ']'); more; more = next(']')) {
      items.push_back(item());
    }
    return items;
  }

  Table table() {
    Table fields;
    for (bool more = open('{', '}'); more; more = next('}')) {
      std::string name = quoted();
      expect(':');
      fields.emplace_back(std::move(name), item());
    }
    return fields;
  }

 private:
  [[noreturn]] void refuse(std::string_view wanted) const {
    fail(Errc::invalid_argument, "an array or table is malformed: it needs {} at {:?}", wanted,
         rest_.substr(0, 32));
  }

  std::string_view take(std::size_t bytes) {
    const std::string_view taken = rest_.substr(0, bytes);
    rest_.remove_prefix(taken.size());
    return taken;
  }
  bool sees(char c) {
    take(rest_.find_first_not_of(" \t\r\n"));
    return rest_.starts_with(c);
  }
  bool accept(char c) { return sees(c) && !take(1).empty(); }
  void expect(char c) {
    if (!accept(c)) {
      refuse({&c, 1});
    }
  }
  std::string_view word() { return take(rest_.find_first_of(",()]} \t\r\n")); }

  /// These two return whether an item follows.
  bool open(char opening, char closing) {
    expect(opening);
    if (++depth_ > Value::max_depth) {
      fail_too_deep();
    }
    return !sees(closing) || next(closing);
  }
  bool next(char closing) {
    if (accept(',')) {
      return true;
    }
    expect(closing);
    if (--depth_ == 0 && (sees('\0') || !rest_.empty())) {
      refuse("to end");
    }
    return false;
  }

  char unescape() {
    if (const std::size_t escape = escape_letters.find(rest_.empty() ? 'u' : rest_[0]);
        escape != rest_.npos) {
      take(1);
      return escaped_bytes[escape];
    }
    unsigned code = 0;
    if (rest_.size() < 5 || rest_[0] != 'u' ||
        std::from_chars(&rest_[1], &rest_[4] + 1, code, 16).ptr != &rest_[4] + 1 || code >= 0x80) {
      refuse("the escape of an ASCII character");
    }
    take(5);
    return static_cast<char>(code);
  }

  std::string quoted() {
    expect('"');
    std::string bytes(take(rest_.find_first_of("\"\\")));
    while (rest_.starts_with('\\')) {
      take(1);
      bytes += unescape();
      bytes += take(rest_.find_first_of("\"\\"));
    }
    expect('"');
    return bytes;
  }

  Value named_item(std::string_view name) {
    auto type = HeaderType::bytes;
    while (to_string(type) != name) {
      type = static_cast<HeaderType>(static_cast<int>(type) + 1);
      if (type == HeaderType::array) {
        refuse("a type's name before the bracket");
      }
    }
    Value value = type == HeaderType::bytes ? Value::bytes(quoted()) : Value::parse(type, word());
    expect(')');
    return value;
  }

  Value item() {
    if (sees('"')) {
      return quoted();
    }
    if (sees('[')) {
      return Value::array(array());
    }
    if (sees('{')) {
      return Value::table(table());
    }
    const std::string_view bare = word();
    if (accept('(')) {
      return named_item(bare);
    }
    if (bare == "null") {
      return {};
    }
    if (bare == "true" || bare == "false") {
      return bare == "true";
    }
    return Value::parse(
        bare.find_first_of(".eE") == bare.npos ? HeaderType::int64 : HeaderType::float64, bare);
  }

  std::string_view rest_;
  std::size_t depth_ = 0;
};
// NOLINTEND(misc-no-recursion)

}  // namespace

std::string write_array(const std::vector<Value>& items) {
  std::string out = "[";
  for (const Value& item : items) {
    out.append(&item == items.data() ? "" : ",");
    write_item(out, item);
  }
  return closed(std::move(out), ']');
}

std::string write_table(const Table& fields) {
  std::string out = "{";
  for (const auto& [name, value] : fields) {
    out.append(out.size() == 1 ? "" : ",");
    write_quoted(out, name);
    write_item(out += ':', value);
  }
  return closed(std::move(out), '}');
}

std::vector<Value> read_array(std::string_view text) { return NotationReader(text).array(); }

Table read_table(std::string_view text) { return NotationReader(text).table(); }

}  // namespace warren::detail
