#include "net/admission.hpp"

#include <arpa/inet.h>
#include <grp.h>
#include <linux/inet_diag.h>
#include <linux/netlink.h>
#include <linux/sock_diag.h>
#include <pwd.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <climits>
#include <cstring>
#include <system_error>
#include <vector>

namespace warren::net {
namespace {

void copy_end(const sockaddr& from, __be32* address, __be16& port) {
  if (from.sa_family == AF_INET) {
    const auto& end = reinterpret_cast<const sockaddr_in&>(from);
    address[0] = end.sin_addr.s_addr;
    port = end.sin_port;
  } else {
    const auto& end = reinterpret_cast<const sockaddr_in6&>(from);
    std::memcpy(address, &end.sin6_addr, sizeof end.sin6_addr);
    port = end.sin6_port;
  }
}

bool is_member(uid_t user, gid_t group) {
  std::vector<char> buffer(std::size_t{1} << 16);
  passwd entry{};
  passwd* found = nullptr;
  if (::getpwuid_r(user, &entry, buffer.data(), buffer.size(), &found) != 0 || found == nullptr) {
    return false;
  }
  int count = NGROUPS_MAX;
  std::vector<gid_t> groups(count);
  return ::getgrouplist(entry.pw_name, entry.pw_gid, groups.data(), &count) >= 0 &&
         std::count(groups.begin(), groups.begin() + count, group) != 0;
}

}  // namespace

std::optional<uid_t> user_at_far_end(const sockaddr& near, const sockaddr& far) {
  struct {
    nlmsghdr header;
    inet_diag_req_v2 body;
  } request{};
  request.header.nlmsg_len = sizeof request;
  request.header.nlmsg_type = SOCK_DIAG_BY_FAMILY;
  request.header.nlmsg_flags = NLM_F_REQUEST;
  request.body.sdiag_family = far.sa_family;
  request.body.sdiag_protocol = IPPROTO_TCP;
  inet_diag_sockid& id = request.body.id;
  copy_end(far, id.idiag_src, id.idiag_sport);
  copy_end(near, id.idiag_dst, id.idiag_dport);
  id.idiag_cookie[0] = id.idiag_cookie[1] = INET_DIAG_NOCOOKIE;

  struct {
    nlmsghdr header;
    inet_diag_msg body;
  } answer{};
  const int kernel = ::socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, NETLINK_SOCK_DIAG);
  const bool answered = kernel >= 0 && ::send(kernel, &request, sizeof request, 0) > 0 &&
                        ::recv(kernel, &answer, sizeof answer, MSG_DONTWAIT) > 0;
  const int error = errno;
  if (kernel >= 0) {
    ::close(kernel);
  }
  if (!answered) {
    throw std::system_error(error, std::generic_category(), "cannot ask the kernel who connected");
  }
  // With no such connection the kernel offers a listener on the same port, which has no far port.
  // A socket that its owner has closed has no inode, and may be reported as root's.
  if (answer.header.nlmsg_type != SOCK_DIAG_BY_FAMILY ||
      answer.body.id.idiag_dport != id.idiag_dport || answer.body.idiag_inode == 0) {
    return {};
  }
  return answer.body.idiag_uid;
}

bool admits(const std::filesystem::path& dir, uid_t user) {
  struct stat status{};
  return ::stat(dir.c_str(), &status) == 0 &&
         (user == 0 || user == status.st_uid ||
          ((status.st_mode & S_IXGRP) != 0 && is_member(user, status.st_gid)));
}

}  // namespace warren::net
