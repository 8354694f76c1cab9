#include "durable/journal_bytes.hpp"

namespace warren::test {
namespace {

class Compaction : public HostTest {
 public:
  Compaction() {
    jobs.publish("old");
    old = next(consumer);
  }

  /// Has the journal write messages, and acks them. By default that calls for a compaction.
  void waste(std::size_t count = 1, std::size_t bytes = 3 * mib) {
    publish_all(jobs, Texts(count, noise(bytes)));
    mq.confirm();
    take(consumer, count);
  }
  std::size_t size() const { return std::filesystem::file_size(host.journal()); }

  Queue jobs = mq.queue("jobs", {.durable = true, .max_attempts = 7}).bind(mq.topic("sites"), "#");
  Consumer consumer = jobs.consumer();
  Delivery old;
};

TEST_F(Compaction, KeepsTheJournalSmallThoughOneOldMessageStays) {
  for (int mebibytes = 0; mebibytes < 60; ++mebibytes) {
    waste(64, 16 * kib);
    ASSERT_LT(size(), 24 * mib);
  }
  EXPECT_TRUE(eventually([&] { return size() < 2 * mib; })) << size();
  confirm_and_reboot();
  EXPECT_EQ(bodies_of("jobs"), Texts{"old"});
  EXPECT_EQ(mq.queues("jobs").at(0).options.max_attempts, 7U);
  EXPECT_EQ(mq.bindings(), (std::vector<Binding>{{"sites", "jobs", "#"}}));
}

TEST_F(Compaction, StillHearsOfTheAckOfAMessageThatItCarriedOver) {
  waste();
  ASSERT_TRUE(eventually([&] { return size() < mib; }));
  old.ack();
  confirm_and_reboot();
  EXPECT_EQ(bodies_of("jobs"), Texts());
}

TEST_F(Compaction, FollowsTheDeletionOfABacklog) {
  const Queue doomed = mq.queue("doomed", durable);
  doomed.publish(noise(3 * mib));
  mq.confirm();
  ASSERT_GT(size(), 3 * mib);
  doomed.remove();
  EXPECT_TRUE(eventually([&] { return size() < mib; }));
}

TEST_F(Compaction, ThatFailsLeavesConfirmsWorking) {
  mq.confirm();
  host.disk().fail(Disk::calls(DiskCall::Kind::sync, "spare"), ENOSPC);
  waste();
  ASSERT_TRUE(eventually([&] { return host.has_logged("cannot compact"); }));
  jobs.publish("new");
  confirm_and_reboot();
  EXPECT_EQ(bodies_of("jobs"), (Texts{"old", "new"}));
}

TEST_F(Compaction, WhoseRenameIsNotSyncedConfirmsNothingInTheNewFile) {
  mq.confirm();
  host.disk().fail(Disk::calls(DiskCall::Kind::sync_directory), EIO);
  waste();
  ASSERT_TRUE(eventually([&] { return host.disk().failures() != 0; }));
  jobs.publish("new");
  EXPECT_ERROR(mq.confirm(), Errc::storage, "Input/output error");
  host.disk().mend();
  confirm_and_reboot();
  EXPECT_EQ(bodies_of("jobs"), (Texts{"old", "new"}));
}

}  // namespace
}  // namespace warren::test
