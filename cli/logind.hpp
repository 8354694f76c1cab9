#pragma once

#include <filesystem>

namespace warren::cli {

/// Whether the system under `root` runs systemd, and logind's settings there have it remove an
/// ordinary user's files from /dev/shm at that user's last logout.
bool logind_removes_ipc(const std::filesystem::path& root);

}  // namespace warren::cli
