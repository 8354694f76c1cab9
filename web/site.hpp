#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <warren/inspector.hpp>

namespace warren::web {

struct Document {
  const char* content_type;
  std::string body;
};

/// What the server has at each path. None of it holds a message's body or properties.
class Site {
 public:
  explicit Site(const std::filesystem::path& dir) : inspector_(dir) {}

  std::optional<Document> get(std::string_view path);

 private:
  Inspector inspector_;
};

}  // namespace warren::web
