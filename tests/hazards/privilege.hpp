#pragma once

#include <sys/types.h>

#include <cstddef>
#include <vector>

namespace warren::test {

/// A user that needs no account.
struct User {
  uid_t uid;
  /// Beside a primary group with the user's own number.
  std::vector<gid_t> groups{};
};

/// These say whether a child of this process may do what the functions below do.
bool can_become(const User& user);
bool can_mount_tmpfs();
bool can_unshare_pids();

/// For the body of a `Child`: gives up all privileges.
void become(const User& user);
/// For the body of a `Child`: stays the same user, but subject to its limits.
void drop_capabilities();
/// For the body of a `Child`: covers /dev/shm with a new tmpfs, in a mount namespace of its own.
void mount_private_tmpfs(std::size_t bytes);
/// For the body of a `Child`: its next child is PID 1 of a new namespace.
void unshare_pids();

}  // namespace warren::test
