#include <sys/stat.h>

#include <fstream>
#include <warren/broker.hpp>

#include "durable/host.hpp"
#include "hazards/privilege.hpp"

namespace warren::test {
namespace {

unsigned mode_of(const std::filesystem::path& path) {
  return static_cast<unsigned>(std::filesystem::status(path).permissions());
}

void confirm_one(const Client& mq, std::string_view body) {
  mq.queue("jobs", durable).publish(body);
  mq.confirm();
}

TEST(DataDirectory, IsForItsOwnerAloneWhateverTheUmask) {
  Host host;
  const mode_t before = ::umask(0);
  const Client mq = host.boot();
  ::umask(before);
  confirm_one(mq, "1");
  EXPECT_EQ(mq.status().data, host.data());
  EXPECT_EQ(mode_of(host.data()), 0700U);
  for (const auto& entry : std::filesystem::directory_iterator(host.data())) {
    EXPECT_EQ(mode_of(entry.path()), 0600U) << entry.path();
  }
}

TEST(DataDirectory, ThatTheUserMadeIsClosedToOthersAndHasItsNameSynced) {
  Host host;
  std::filesystem::create_directories(host.data());
  ::chmod(host.data().c_str(), 0777);
  EXPECT_TRUE(host.refuses({}, {host.data(), "chmod 700"}));
  ::chmod(host.data().c_str(), 0755);
  confirm_one(host.boot(), "1");
  EXPECT_EQ(mode_of(host.data()), 0700U);
  EXPECT_EQ(bodies_in(host.reboot().queue("jobs")), Texts{"1"});
}

TEST(DataDirectory, ThatCannotBeMadeStopsTheDaemonAtOnce) {
  Host host(Image{{"state", "a file"}});
  EXPECT_TRUE(host.refuses({}, {host.data(), "Not a directory", "--data"}));
}

TEST(DataDirectory, IsByDefaultTheBrokersOwnUnderTheStateHomeAndMadeWhenNeeded) {
  for (const bool xdg : {true, false}) {
    Host host;
    const auto state = host.disk_root() / (xdg ? "xdg" : "home/.local/state");
    host.environment["WARREN_DATA"] = "";
    host.environment["XDG_STATE_HOME"] = xdg ? state : "";
    const Client mq = host.boot();
    const std::filesystem::path data = mq.status().data;
    EXPECT_EQ(data.parent_path(), state / "warren");
    EXPECT_TRUE(data.filename().string().ends_with(host.dir().parent_path().filename().string() +
                                                   "+broker"));
    EXPECT_TRUE(std::filesystem::is_empty(host.disk_root()));
    confirm_one(mq, "1");
    EXPECT_EQ(mode_of(data), 0700U);
    EXPECT_EQ(bodies_in(host.reboot().queue("jobs")), Texts{"1"});
  }
}

TEST(DataDirectory, IsNamedByTheFlagBeforeTheEnvironment) {
  Host host;
  const std::string chosen = host.disk_root() / "chosen";
  confirm_one(host.boot({"--data", chosen}), "1");
  EXPECT_FALSE(std::filesystem::exists(host.data()));
  host.lose_power();
  EXPECT_EQ(bodies_in(host.boot({"--data", chosen}).queue("jobs")), Texts{"1"});
}

TEST(DataDirectory, AdmitsOneDaemon) {
  Host first;
  const Client mq = first.boot();
  Host second;
  second.environment["WARREN_DATA"] = first.data();
  EXPECT_TRUE(second.refuses({}, {"another daemon", first.data(), "--data"}));
  confirm_one(mq, "1");
}

TEST(DataDirectory, WithAnotherBrokersJournalIsLeftAlone) {
  Host theirs;
  confirm_one(theirs.boot(), "theirs");
  theirs.daemon().kill();
  const std::string journal = read_file(theirs.journal());

  Host ours;
  confirm_one(ours.boot(), "ours");
  ours.environment["WARREN_DATA"] = theirs.data();
  EXPECT_TRUE(ours.refuses({}, {theirs.journal(), "not that of the broker", "--reset"}));
  EXPECT_EQ(read_file(theirs.journal()), journal);

  ours.environment["WARREN_DATA"] = ours.data();
  EXPECT_EQ(bodies_in(ours.boot().queue("jobs")), Texts{"ours"});
  ours.environment["WARREN_DATA"] = theirs.data();
  EXPECT_EQ(bodies_in(ours.boot({"--reset"}).queue("jobs")), Texts{"theirs"});
}

TEST(DataDirectory, WithABackupPutBackUnderALiveBrokerIsLeftAlone) {
  Host host;
  confirm_one(host.boot(), "backed up");
  const std::string backup = host.synced_journal();
  const Client mq = host.reboot();
  mq.queue("jobs").purge();
  mq.confirm();
  host.daemon().kill();
  std::ofstream(host.journal()) << backup;
  EXPECT_TRUE(host.refuses({}, {"not that of the broker", "--reset"}));
  EXPECT_EQ(bodies_in(host.boot({"--reset"}).queue("jobs")), Texts{"backed up"});
}

TEST(DataDirectory, OutlastsATemporaryBrokerIfItIsNamed) {
  const ScratchDir data;
  confirm_one(Broker::temporary({.data = data.path()}).connect(), "1");
  const Broker broker = Broker::temporary({.data = data.path()});
  EXPECT_EQ(bodies_in(broker.connect().queue("jobs")), Texts{"1"});
}

class LargeBacklog : public HostTest {
 public:
  LargeBacklog() {
    publish_all(mq.queue("jobs", durable), sent);
    mq.confirm();
    host.lose_power();
  }

  const Texts sent = Texts(60, noise(100 * kib));
};

TEST_F(LargeBacklog, ThatIsOverTheMemoryLimitIsReportedAndKept) {
  const std::string journal = read_file(host.journal());
  EXPECT_TRUE(host.refuses({"--memory", "2MiB"}, {"does not fit", "jobs", "--memory"}));
  EXPECT_TRUE(read_file(host.journal()) == journal);
  EXPECT_TRUE(bodies_in(host.boot().queue("jobs")) == sent);
}

TEST_F(LargeBacklog, ThatDoesNotFitTheTmpfsIsReportedAndKept) {
  if (!can_mount_tmpfs()) {
    GTEST_SKIP() << "a private tmpfs cannot be mounted here";
  }
  const Image image = host.disk().synced();
  Child([&] {
    // The disk is on this tmpfs too, which leaves about a third of what the backlog needs.
    mount_private_tmpfs(9 * mib);
    Host small(image);
    EXPECT_TRUE(small.refuses({"--memory", "1GiB"}, {"does not fit", "enlarge the tmpfs"}));
    EXPECT_TRUE(read_file(small.journal()) == image.at(Host::journal_name));
  }).join();
}

}  // namespace
}  // namespace warren::test
