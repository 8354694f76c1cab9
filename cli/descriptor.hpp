#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace warren::cli {

/// Owns a file descriptor.
class Descriptor {
 public:
  /// Takes what the system call `origin` returned, and throws if that is a failure.
  Descriptor(int fd, const char* origin);
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  ~Descriptor() { close(); }

  int get() const noexcept { return fd_; }
  void close() noexcept;

 private:
  int fd_;
};

/// Throws what `errno` says, as "cannot <action>: <cause>".
[[noreturn]] void fail(std::string_view action);

/// Keeps the broker's files from taking the number of a standard stream that is closed. Using such
/// a stream still fails.
void reserve_standard_streams();

/// Waits for input and appends what has come, up to one block. False at the end of the input.
bool read_some(int fd, std::string& buffer, std::string_view source);
/// The same, but also false once a stop signal has come.
bool read_unless_stopped(int fd, std::string& buffer, std::string_view source);
void read_to_end(int fd, std::string& buffer, std::string_view source);

/// False if a stop signal cut the write short. A pipe with no reader counts as one.
bool write_all(int fd, std::string_view bytes, std::string_view target);
bool write_output(std::string_view bytes);

bool output_is_pipe();
/// Empty unless `fd` is a regular file.
std::optional<std::uint64_t> size_of_file(int fd);

}  // namespace warren::cli
