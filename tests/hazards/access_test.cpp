#include <grp.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include <optional>
#include <string>
#include <warren/broker.hpp>

#include "crash/footprint.hpp"
#include "hazards/backlog.hpp"
#include "hazards/privilege.hpp"
#include "support/daemon_test.hpp"

namespace warren::test {
namespace {

namespace fs = std::filesystem;

constexpr gid_t team = 61000;
const User root{.uid = 0};
const User owner{.uid = 61001, .groups = {team}};
const User member{.uid = 61002, .groups = {team}};
const User stranger{.uid = 61003};

// The daemons are embedded, since other users may be unable to reach the built `warrend`.
class Access : public ::testing::Test {
 public:
  void SetUp() override {
    if (!can_become(owner)) {
      GTEST_SKIP() << "acting as other users needs CAP_SETUID and CAP_SETGID";
    }
    open_to_all(scratch.path());
  }

  static void open_to_all(const fs::path& parent) {
    fs::permissions(parent, fs::perms::all | fs::perms::sticky_bit);
  }

  static std::function<void(const Channel&)> acting_as(
      const User& user, const std::function<void(const Channel&)>& body) {
    return [user, body](const Channel& test) {
      become(user);
      ::umask(077);
      body(test);
    };
  }

  static void as(const User& user, const std::function<void()>& body) {
    Child(acting_as(user, [&](const Channel& /*test*/) { body(); })).join();
  }

  void serve_as(const User& user, const std::string& group = {}) {
    daemon.emplace(acting_as(user, [&](const Channel& test) {
      const Broker broker({.dir = dir, .data = data, .group = group});
      test.send();
      hang();
    }));
    daemon->receive();
  }

  Client connect() const { return warren::connect({.dir = dir, .timeout = patience}); }

  // Between them, the two make every kind of file and use each other's.
  void expect_to_work_together(const User& first, const User& second) const {
    Child responder(acting_as(first, [&](const Channel& test) {
      const Client mq = connect();
      mq.queue("echo").serve([](Delivery& request) { return std::string(request.text()); });
      pollfd entry{.fd = mq.fd(), .events = POLLIN, .revents = 0};
      mq.poll();
      test.send();
      while (::poll(&entry, 1, -1) == 1) {
        mq.poll();
      }
    }));
    responder.receive();
    ASSERT_TRUE(eventually([&] { return responder.asleep(); }));
    as(second, [&] {
      const Client mq = connect();
      EXPECT_EQ(mq.queue("echo").call("hello"), "hello");
    });
    responder.kill();
    const std::string frame(mebibyte, 'x');
    as(first, [&] {
      const Client mq = connect();
      mq.queue("left").bind(mq.fanout("frames"));
      mq.queue("right").bind(mq.fanout("frames"));
      Publisher publisher = mq.fanout("frames").publisher();
      publish_loan(publisher, frame);
    });
    as(second, [&] {
      const Client mq = connect();
      EXPECT_TRUE(take(mq.queue("left")) == frame && take(mq.queue("right")) == frame);
      EXPECT_TRUE(eventually([&] { return mq.status().clients == 1; }));
    });
  }

  void expect_refused(const User& user) const {
    as(user, [&] { EXPECT_ERROR(connect(), Errc::denied, dir.string()); });
  }

  void expect_refused_by_daemon_and_client(const User& user) const {
    as(user, [&] { EXPECT_ERROR(Broker({.dir = dir, .data = data}), Errc::denied, dir.string()); });
    expect_refused(user);
  }

  ScratchDir scratch;
  fs::path dir = scratch.path() / "broker";
  fs::path data = scratch.path() / "data";
  std::optional<Child> daemon;
};

TEST_F(Access, IsTheOwnersAloneByDefault) {
  serve_as(owner);
  EXPECT_EQ(fs::status(dir).permissions(), fs::perms::owner_all);
  expect_to_work_together(owner, owner);
  expect_refused(member);
  expect_refused(stranger);
}

TEST_F(Access, ExtendsToOneGroupOnRequest) {
  serve_as(owner, std::to_string(team));
  expect_to_work_together(member, owner);
  expect_to_work_together(owner, member);
  expect_refused(stranger);
}

TEST_F(Access, FollowsTheGroupOfTheLatestDaemon) {
  serve_as(owner);
  const std::string frame(mebibyte, 'x');
  as(owner, [&] {
    const Client mq = connect();
    const Queue other = mq.fanout("all").subscribe();
    mq.queue("jobs").bind(mq.fanout("all")).publish("from before");
    Publisher publisher = mq.fanout("all").publisher();
    publish_loan(publisher, frame);
  });
  serve_as(owner, std::to_string(team));
  as(member, [&] {
    EXPECT_EQ(take(connect().queue("jobs")), "from before");
    EXPECT_TRUE(take(connect().queue("jobs")) == frame);
  });
  serve_as(owner);
  expect_refused(member);
}

TEST_F(Access, ByRootLeavesNoFileThatTheOwnerCannotUse) {
  serve_as(owner);
  expect_to_work_together(root, owner);
  expect_to_work_together(owner, root);
  serve_as(owner);
  expect_to_work_together(owner, owner);
  daemon.reset();
  as(owner, [&] { EXPECT_GT(fs::remove_all(dir), 0U); });
}

TEST_F(Access, ToADirectoryThatAnotherUserMadeFirstIsRefused) {
  as(stranger, [&] {
    fs::create_directory(dir);
    fs::permissions(dir, fs::perms::all);
  });
  expect_refused_by_daemon_and_client(owner);
  EXPECT_TRUE(fs::is_empty(dir));
}

TEST_F(Access, ThroughASymlinkThatAnotherUserMadeFirstIsRefused) {
  const fs::path target = scratch.path() / "target";
  as(owner, [&] { fs::create_directory(target); });
  as(stranger, [&] { fs::create_directory_symlink(target, dir); });
  expect_refused_by_daemon_and_client(owner);
  EXPECT_TRUE(fs::is_empty(target));
}

TEST_F(Access, IsGivenByWarrendsFlagToAGroupByNumberOrName) {
  const group* named = ::getgrnam("daemon");
  ASSERT_NE(named, nullptr) << "every Linux system has this group";
  const std::pair<std::string, gid_t> by_name{named->gr_name, named->gr_gid};
  for (const auto& flag : {std::pair(std::to_string(team), team), by_name}) {
    const Daemon warrend({"--group", flag.first});
    open_to_all(warrend.scratch());
    dir = warrend.dir();
    const Queue jobs = connect().queue("jobs");
    as({.uid = member.uid, .groups = {flag.second}},
       [&] { connect().queue("jobs").publish("in"); });
    EXPECT_EQ(take(jobs), "in");
    expect_refused(stranger);
  }
}

TEST(UnknownGroup, IsRefusedByName) {
  Daemon daemon({"--group", "no-such-group"});
  EXPECT_NE(daemon.process().wait(), 0);
  EXPECT_NE(daemon.log().find("no-such-group"), std::string::npos);
}

}  // namespace
}  // namespace warren::test
