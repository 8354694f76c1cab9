#include "config/users.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>
#include <toml++/toml.h>

#include <cstdlib>
#include <filesystem>
#include <sstream>
#include <stdexcept>
#include <vector>

#include "config/file.hpp"
#include "config/source.hpp"
#include "shm/fail.hpp"
#include "shm/file.hpp"
#include "text/display.hpp"

namespace warren::config {
namespace {

/// Each with its line end.
using Lines = std::vector<std::string>;

Lines lines_of(std::string_view content) {
  Lines lines;
  while (!content.empty()) {
    const std::size_t length = std::min(content.find('\n'), content.size() - 1) + 1;
    lines.emplace_back(content.substr(0, length));
    content.remove_prefix(length);
  }
  return lines;
}

std::string& line_with(const toml::node& node, Lines& lines) {
  return lines.at(node.source().begin.line - 1);
}

void append_user(const std::string& name, const toml::table& user, Lines& lines) {
  const std::string_view end = !lines.empty() && lines.front().ends_with("\r\n") ? "\r\n" : "\n";
  if (!lines.empty() && !lines.back().ends_with('\n')) {
    lines.back() += end;
  }
  if (!lines.empty() && lines.back() != end) {
    lines.emplace_back(end);
  }
  const toml::table document{{"users", toml::table{{name, user}}}};
  std::ostringstream section;
  section << toml::toml_formatter(document, toml::format_flags::allow_unicode_strings);
  for (const std::string& line : lines_of(section.view())) {
    lines.push_back(line.substr(0, line.find('\n')).append(end));
  }
}

/// Whether `content` is TOML with the same meaning as `wanted`.
bool reads_as(const std::string& content, const toml::table& wanted) {
  try {
    toml::table document = toml::parse(content);
    document.emplace<toml::table>("users");
    return document == wanted;
  } catch (const toml::parse_error&) {
    return false;
  }
}

/// toml++ would drop the comments, so this changes lines, and then has it check their meaning.
std::optional<std::string> with_user(const std::string& content, const std::string& name,
                                     const std::optional<amqp::PasswordHash>& hash) {
  Lines lines = lines_of(content);
  toml::table document = toml::parse(content);
  toml::table& users = *document.emplace<toml::table>("users").first->second.as_table();
  const toml::node* const old_hash = users[name][password_key].node();
  if (hash) {
    const toml::table user{{password_key, hash->text()}};
    if (old_hash == nullptr) {
      append_user(name, user, lines);
    } else {
      std::string& line = line_with(*old_hash, lines);
      const auto& old_text = old_hash->ref<std::string>();
      line.replace(std::min(line.find(old_text), line.size()), old_text.size(), hash->text());
    }
    users.insert_or_assign(name, user);
  } else if (old_hash != nullptr) {
    line_with(*old_hash, lines).clear();
    line_with(users.at(name), lines).clear();
    users.erase(name);
  }
  std::string changed;
  for (const std::string& line : lines) {
    changed += line;
  }
  return reads_as(changed, document) ? std::optional(changed) : std::nullopt;
}

/// A reader, or a crash, finds the old file or the new one.
void replace_file(const std::filesystem::path& path, std::string_view content,
                  const struct stat& like) {
  std::string draft = path.native() + ".XXXXXX";
  const shm::File file(::mkostemp(draft.data(), O_CLOEXEC));
  if (!file || !file.write_at(content, 0) || ::fchown(file.fd(), like.st_uid, like.st_gid) != 0 ||
      ::fchmod(file.fd(), like.st_mode & (S_IRWXU | S_IRWXG)) != 0 || ::fsync(file.fd()) != 0 ||
      ::rename(draft.c_str(), path.c_str()) != 0) {
    const std::string cause = std::generic_category().message(errno);
    if (file) {
      ::unlink(draft.c_str());
    }
    fail(Errc::system, "cannot replace {}: {}; it is unchanged", in_quotes(path.native()), cause);
  }
}

}  // namespace

void check_user_name(std::string_view name) {
  if (name.empty() || name.size() > 255 || printable(name, "\"\\") != name) {
    throw std::invalid_argument("a user's name takes 1 to 255 bytes of printable UTF-8");
  }
  if (name == amqp::guest) {
    throw std::invalid_argument("guest is built in, for local processes; choose another name");
  }
}

bool write_user(const std::string& path, const std::string& name,
                const std::optional<amqp::PasswordHash>& hash) {
  const auto target = std::filesystem::weakly_canonical(std::filesystem::absolute(path));
  // The file is about to be replaced, so commands take turns by its folder.
  const shm::File folder(::open(target.parent_path().c_str(), O_DIRECTORY | O_CLOEXEC));
  if (!folder || ::flock(folder.fd(), LOCK_EX) != 0) {
    fail_errno("cannot open the folder of {:?}", path);
  }
  std::string content;
  struct stat status{};
  if (::stat(target.c_str(), &status) != 0 && errno == ENOENT) {
    status.st_uid = static_cast<uid_t>(-1);
    status.st_gid = static_cast<gid_t>(-1);
    status.st_mode = S_IRUSR | S_IWUSR;
  } else if (status.st_mode != 0 && !S_ISREG(status.st_mode)) {
    fail(Errc::invalid_argument, "{} is not a file; name warrend's configuration", in_quotes(path));
  } else {
    read_file(target);
    content = read_text(target);
  }
  const std::optional<std::string> changed = with_user(content, name, hash);
  if (!changed) {
    fail(Errc::invalid_argument,
         "cannot change {} in place; write each user under a heading such as [users.NAME]",
         in_quotes(path));
  }
  replace_file(target, *changed, status);
  if (::fsync(folder.fd()) != 0) {
    fail_errno("cannot write the folder of {:?} to disk", path);
  }
  return (status.st_mode & S_IROTH) != 0;
}

}  // namespace warren::config
