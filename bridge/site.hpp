#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

namespace warren::bridge {

/// Where a reply is to go, as its request said.
struct ReturnAddress {
  std::string_view reply_to;
  std::string_view correlation_id;
};

/// This broker among those that bridges join, and what it writes on the messages that cross.
class Site {
 public:
  /// Without a name, it has one that is the same at each start on this host and directory.
  /// `password` goes into the key of its seals.
  Site(std::string name, const std::filesystem::path& dir, std::string_view password);

  const std::string& name() const noexcept { return name_; }

  /// The name of the header on a message that has crossed to or from this site's `exchange` with
  /// this key. Under another key it is another message, even if it kept the headers of the first.
  std::string mark(std::string_view exchange, std::string_view key) const;

  /// A correlation id that holds the address, so that the bridge need remember no request. Empty if
  /// that would be too long. It is sealed, so that the far side can reply only where it was asked
  /// to.
  std::optional<std::string> wrap(const ReturnAddress& address) const;
  /// Empty unless `wrap` made it. The result views it.
  std::optional<ReturnAddress> unwrap(std::string_view correlation_id) const;

 private:
  std::string seal(std::string_view text) const;

  std::string name_;
  std::string key_;
};

}  // namespace warren::bridge
