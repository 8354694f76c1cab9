#include "hazards/privilege.hpp"

#include <grp.h>
#include <linux/capability.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <functional>
#include <string>
#include <system_error>

#include "support/child.hpp"

namespace warren::test {
namespace {

void check(int result, const char* call) {
  if (result != 0) {
    throw std::system_error(errno, std::generic_category(), call);
  }
}

bool succeeds_in_a_child(const std::function<void()>& action) { return Child(action).wait() == 0; }

}  // namespace

bool can_become(const User& user) {
  return succeeds_in_a_child([&] { become(user); });
}

bool can_mount_tmpfs() {
  return succeeds_in_a_child([] { mount_private_tmpfs(std::size_t{1} << 20); });
}

bool can_unshare_pids() { return succeeds_in_a_child(unshare_pids); }

void become(const User& user) {
  check(::setgroups(user.groups.size(), user.groups.data()), "setgroups");
  check(::setgid(user.uid), "setgid");
  check(::setuid(user.uid), "setuid");
  // A change of user clears both of these.
  ::prctl(PR_SET_DUMPABLE, 1);
  ::prctl(PR_SET_PDEATHSIG, SIGKILL);
}

void drop_capabilities() {
  __user_cap_header_struct self{.version = _LINUX_CAPABILITY_VERSION_3, .pid = 0};
  const std::array<__user_cap_data_struct, _LINUX_CAPABILITY_U32S_3> none{};
  check(static_cast<int>(::syscall(SYS_capset, &self, none.data())), "capset");
}

void mount_private_tmpfs(std::size_t bytes) {
  check(::unshare(CLONE_NEWNS), "unshare");
  check(::mount(nullptr, "/", nullptr, MS_REC | MS_PRIVATE, nullptr), "mount --make-rprivate");
  check(::mount("tmpfs", "/dev/shm", "tmpfs", 0, ("size=" + std::to_string(bytes)).c_str()),
        "mount");
}

void unshare_pids() { check(::unshare(CLONE_NEWPID), "unshare"); }

}  // namespace warren::test
