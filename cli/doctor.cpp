#include <fmt/format.h>
#include <linux/magic.h>
#include <linux/membarrier.h>
#include <pwd.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <array>
#include <fstream>
#include <warren/inspector.hpp>

#include "descriptor.hpp"
#include "logind.hpp"
#include "process.hpp"
#include "report.hpp"
#include "table.hpp"
#include "text/display.hpp"
#include "text/quantity.hpp"
#include "verbs.hpp"

namespace warren::cli {
namespace {

enum class Verdict : std::uint8_t { ok, warn, fail };

struct Finding {
  Verdict verdict;
  std::string check;
  std::string detail;
  std::string fix{};
};

/// The file system that holds `path`, or that will.
struct statfs file_system_of(std::filesystem::path path) {
  struct statfs status{};
  while (::statfs(path.c_str(), &status) != 0 && path.has_relative_path()) {
    path = path.parent_path();
  }
  return status;
}

rlimit limit_on(int resource) {
  rlimit limit{};
  ::getrlimit(resource, &limit);
  return limit;
}

rlim_t soft_limit(int resource) { return limit_on(resource).rlim_cur; }

/// Such as `"a", "b" and 7 more`.
std::string some_of(const std::vector<std::string>& items) {
  const std::size_t shown = std::min<std::size_t>(items.size(), 3);
  return fmt::format("{}{}", fmt::join(std::span(items).first(shown), ", "),
                     shown < items.size() ? fmt::format(" and {} more", items.size() - shown) : "");
}

class Doctor {
 public:
  explicit Doctor(const Invocation& args) : args_(args), dir_(args.dir()) {
    check_kernel();
    check_directory();
    check_tmpfs();
    check_limits();
    check_logind();
    if (broker_) {
      check_daemon();
      check_queues();
    }
  }

  const std::vector<Finding>& findings() const noexcept { return findings_; }

 private:
  /// Adds the finding if it `holds`, and returns that.
  bool find(bool holds, Finding finding) {
    if (holds) {
      findings_.push_back(std::move(finding));
    }
    return holds;
  }

  /// Says that all is well, unless the check has found something.
  void pass(const std::string& check, const std::string& detail) {
    find(std::ranges::count(findings_, check, &Finding::check) == 0, {Verdict::ok, check, detail});
  }

  /// The library's errors give the cause, and then the remedy.
  void failed(const std::string& check, const Error& error) {
    const std::string_view text = error.what();
    const std::size_t end = std::min(text.find("; "), text.size());
    findings_.push_back({Verdict::fail, check, std::string(text.substr(0, end)),
                         std::string(text.substr(std::min(end + 2, text.size())))});
  }

  void check_kernel() {
    utsname system{};
    ::uname(&system);
    const std::string name = fmt::format("Linux {}", system.release);
    // For no bytes, this only checks that the advice is known.
    find(
        ::madvise(nullptr, 0, MADV_POPULATE_WRITE) != 0,
        {Verdict::fail, "kernel", name + " has no MADV_POPULATE_WRITE", "use Linux 5.14 or later"});
    const long barriers = ::syscall(SYS_membarrier, MEMBARRIER_CMD_QUERY, 0, 0);
    find(barriers < 0 || (barriers & MEMBARRIER_CMD_GLOBAL_EXPEDITED) == 0,
         {Verdict::warn, "kernel", name + " refuses membarrier, so streams are slower",
          "allow membarrier in the seccomp profile"});
    pass("kernel", name);
  }

  void check_directory() {
    try {
      broker_ = Inspector(dir_).look();
    } catch (const Error& error) {
      failed(error.code() == Errc::no_broker ? "daemon"
             : error.code() == Errc::version ? "versions"
             : error.code() == Errc::denied  ? "permissions"
                                             : "directory",
             error);
    }
    if (struct stat status{}; ::stat(dir_.c_str(), &status) == 0) {
      owner_ = status.st_uid;
      pass("permissions",
           fmt::format("{} admits user {}{}", label(dir_.native()), owner_,
                       (status.st_mode & S_IXGRP) != 0 ? fmt::format(" and group {}", status.st_gid)
                                                       : " alone"));
    }
  }

  void check_tmpfs() {
    constexpr std::uint64_t default_queue_bytes = 256 << 20;
    const struct statfs tmpfs = file_system_of(dir_);
    const std::uint64_t size = tmpfs.f_blocks * tmpfs.f_bsize;
    const std::uint64_t free = tmpfs.f_bavail * tmpfs.f_bsize;
    const std::string room = fmt::format("{} free of {}", format_size(free), format_size(size));
    const std::string enlarge =
        "enlarge it: `mount -o remount,size=2G` on its mount point, or --shm-size for a container";
    if (find(
            tmpfs.f_type != TMPFS_MAGIC,
            {Verdict::warn, "tmpfs", "the directory is not on a tmpfs, so messages wait for a disk",
             "choose a directory under /dev/shm or /run"})) {
      return;
    }
    if (size != 0) {
      find(size < default_queue_bytes,
           {Verdict::warn, "tmpfs", room + ", which one full queue would exceed", enlarge});
      find(broker_ ? free + broker_->memory_bytes < broker_->memory_limit : free < size / 10,
           {free == 0 ? Verdict::fail : Verdict::warn, "tmpfs",
            room + ", which is less than the broker may take",
            "remove other files, lower warrend's --memory, or " + enlarge});
    }
    pass("tmpfs", size == 0 ? "it has no size limit" : room);
  }

  void check_limits() {
    find(soft_limit(RLIMIT_AS) != RLIM_INFINITY,
         {Verdict::warn, "limits",
          fmt::format("address space is limited to {}, and each queue in use reserves over 512M",
                      format_size(soft_limit(RLIMIT_AS))),
          "`ulimit -v unlimited`, or LimitAS=infinity for a service"});
    find(soft_limit(RLIMIT_FSIZE) != RLIM_INFINITY,
         {Verdict::warn, "limits",
          fmt::format("files are limited to {}, and a queue's sparse file is over 12G",
                      format_size(soft_limit(RLIMIT_FSIZE))),
          "`ulimit -f unlimited`, or LimitFSIZE=infinity for a service"});
    // The daemon raises its own limit this far.
    const std::uint64_t files = limit_on(RLIMIT_NOFILE).rlim_max;
    const std::uint64_t files_needed = 256 + (broker_ ? broker_->clients.size() : 0);
    find(files < files_needed,
         {Verdict::warn, "limits",
          fmt::format("only {} files may be open, and a daemon needs one for each client", files),
          "`ulimit -n 8192`, or LimitNOFILE=8192 for a service"});
    std::uint64_t mappings = 0;
    std::ifstream("/proc/sys/vm/max_map_count") >> mappings;
    const std::uint64_t mappings_needed = 4096 + 2 * (broker_ ? broker_->queues.size() : 0);
    find(mappings != 0 && mappings < mappings_needed,
         {Verdict::warn, "limits",
          fmt::format("a process may have {} mappings, too few to use every queue", mappings),
          fmt::format("`sysctl vm.max_map_count={}`", 2 * mappings_needed)});
    pass("limits", fmt::format("{} open files, {} mappings", files, mappings));
  }

  void check_logind() {
    constexpr uid_t first_ordinary_user = 1000;
    const passwd* user = ::getpwuid(owner_);
    const std::string name = user != nullptr ? user->pw_name : std::to_string(owner_);
    std::error_code absent;
    find(owner_ >= first_ordinary_user &&
             std::filesystem::weakly_canonical(dir_, absent).native().starts_with("/dev/shm/") &&
             !std::filesystem::exists("/var/lib/systemd/linger/" + name, absent) &&
             logind_removes_ipc("/"),
         {Verdict::warn, "RemoveIPC",
          fmt::format("logind will delete the broker when {} last logs out", label(name)),
          fmt::format("`loginctl enable-linger {}`, set RemoveIPC=no in /etc/systemd/logind.conf, "
                      "or run warrend as a system user",
                      owner_)});
    pass("RemoveIPC", "logind will leave the directory alone");
  }

  void check_daemon() {
    if (find(!broker_->daemon_running,
             {Verdict::fail, "daemon", "none is running, so nobody can connect or be reaped",
              "start `warrend`, which takes over the queues as they are"})) {
      return;
    }
    try {
      const BrokerStatus daemon = connect(args_.connection).status();
      pass("daemon", fmt::format("pid {} answers", daemon.pid));
      find(
          daemon.version != version(),
          {Verdict::warn, "versions",
           fmt::format("the daemon is {} and this command is {}", label(daemon.version), version()),
           "restart warrend, which keeps the queues, or upgrade the older of the two"});
      pass("versions", fmt::format("the daemon and this command are {}", version()));
      const std::string memory =
          fmt::format("queues take {} of {}", format_size(daemon.memory_bytes),
                      format_size(daemon.memory_limit));
      find(daemon.memory_bytes > daemon.memory_limit / 10 * 8,
           {Verdict::warn, "memory", memory,
            "drain what `warren top --sort mem` shows, or raise warrend's --memory"});
      pass("memory", memory);
      check_journal(daemon.data);
    } catch (const Error& error) {
      failed("daemon", error);
    }
  }

  void check_journal(const std::string& data) {
    std::uint64_t backlog = 0;
    bool used = false;
    for (const QueueInfo& queue : broker_->queues) {
      used |= queue.options.durable == true;
      backlog += queue.options.durable == true ? queue.stats.bytes : 0;
    }
    const struct statfs disk = file_system_of(data);
    const std::uint64_t free = disk.f_bavail * disk.f_bsize;
    const std::string room = fmt::format("{} has {} free", label(data), format_size(free));
    find(
        used && disk.f_type == TMPFS_MAGIC,
        {Verdict::warn, "journal", label(data) + " is on a tmpfs, so a reboot loses durable queues",
         "give warrend a --data directory on a disk"});
    find(used && free < 2 * backlog + (64 << 20),
         {Verdict::warn, "journal", room + ", which compaction may soon need",
          "make room on that disk"});
    pass("journal", used ? room : "no queue is durable");
  }

  void check_queues() {
    const auto report = [&](const std::vector<std::string>& items, Verdict verdict,
                            const std::string& what, const std::string& fix) {
      find(!items.empty(), {verdict, "queues", what + ": " + some_of(items), fix});
    };
    std::vector<std::string> damaged;
    std::ranges::transform(broker_->damaged, std::back_inserter(damaged), in_quotes);
    report(damaged, Verdict::fail, "damaged", "`warren queue delete` each, and declare it again");

    std::vector<std::string> stopped;
    for (const ClientInfo& client : broker_->clients) {
      if (!client.holdings.empty() && state_of(client) == "stopped") {
        stopped.push_back(fmt::format("{} (pid {}) on {}", in_quotes(client.name), client.pid,
                                      in_quotes(client.holdings[0].queue)));
      }
    }
    report(stopped, Verdict::warn, "stopped consumers",
           "`kill -CONT` each, or kill it to requeue what it holds");

    std::vector<std::string> unread;
    for (const QueueInfo& queue : broker_->queues) {
      if (queue.stats.ready > 0 && queue.stats.consumers == 0) {
        unread.push_back(fmt::format("{} in {}", queue.stats.ready, in_quotes(queue.name)));
      }
    }
    report(unread, Verdict::warn, "messages with no consumer",
           "start a consumer, or look with `warren queue peek`");
    pass("queues", counted(broker_->queues.size(), "queue") + ", none damaged or unattended");
  }

  const Invocation& args_;
  std::filesystem::path dir_;
  uid_t owner_ = ::geteuid();
  std::optional<Snapshot> broker_;
  std::vector<Finding> findings_;
};

void doctor(const Invocation& args) {
  constexpr std::array verdicts{"ok", "warn", "fail"};
  constexpr std::array styles{Style::good, Style::warning, Style::alarm};
  const Doctor examination(args);
  Json list = Json::array();
  std::string text;
  std::size_t failures = 0;
  for (const auto& [verdict, check, detail, fix] : examination.findings()) {
    const auto index = static_cast<std::size_t>(verdict);
    failures += verdict == Verdict::fail ? 1 : 0;
    list.push_back(
        {{"verdict", verdicts.at(index)}, {"check", check}, {"detail", detail}, {"fix", fix}});
    text += painted({{fmt::format("{:6}", verdicts.at(index)), styles.at(index)},
                     {fmt::format("{:13}", check), Style::heading},
                     {detail}});
    if (!fix.empty()) {
      text += painted({{fmt::format("{:19}fix: {}", "", fix), Style::accent}});
    }
  }
  write_output(args.format == Format::json ? json_line(list) : text);
  if (failures > 0) {
    throw std::runtime_error(counted(failures, "check") + " failed");
  }
}

}  // namespace

void add_doctor(const Verb& program) {
  program.add("doctor", "Check this host and the broker, and print the fix for each fault", doctor)
      .connects()
      .explain("It changes nothing. The exit code is 1 if a check fails, and 0 for a warning.")
      .examples({"warren doctor"})
      .json();
}

}  // namespace warren::cli
