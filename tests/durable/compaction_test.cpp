#include "durable/journal_bytes.hpp"

namespace warren::test {
namespace {

class Compaction : public HostTest {
 public:
  Compaction() {
    jobs.publish("old");
    old = next(consumer);
  }

  /// Has the journal write this much, and acks it all.
  void churn(std::size_t mebibytes) {
    const std::string body = noise(16 * kib);
    for (; mebibytes > 0; --mebibytes) {
      publish_all(jobs, Texts(64, body));
      mq.confirm();
      take(consumer, 64);
      largest = std::max(largest, size());
    }
  }
  std::size_t size() const { return std::filesystem::file_size(host.journal()); }

  Queue jobs = mq.queue("jobs", {.durable = true, .max_attempts = 7}).bind(mq.topic("sites"), "#");
  Consumer consumer = jobs.consumer();
  Delivery old;
  std::size_t largest = 0;
};

TEST_F(Compaction, KeepsTheJournalSmallThoughOneOldMessageStays) {
  churn(60);
  EXPECT_LT(largest, 24 * mib);
  EXPECT_TRUE(eventually([&] { return size() < 2 * mib; })) << size();
  confirm_and_reboot();
  EXPECT_EQ(bodies_of("jobs"), Texts{"old"});
  EXPECT_EQ(mq.queues("jobs").at(0).options.max_attempts, 7U);
  EXPECT_EQ(mq.bindings(), (std::vector<Binding>{{"sites", "jobs", "#"}}));
}

TEST_F(Compaction, StillHearsOfTheAckOfAMessageThatItCarriedOver) {
  churn(3);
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
  churn(3);
  ASSERT_TRUE(eventually([&] { return host.has_logged("cannot compact"); }));
  jobs.publish("new");
  confirm_and_reboot();
  EXPECT_EQ(bodies_of("jobs"), (Texts{"old", "new"}));
}

TEST_F(Compaction, WhoseRenameIsNotSyncedConfirmsNothingInTheNewFile) {
  mq.confirm();
  host.disk().fail(Disk::calls(DiskCall::Kind::sync_directory), EIO);
  jobs.publish(noise(2 * mib));
  mq.confirm();
  take(consumer, 1);
  ASSERT_TRUE(eventually([&] { return host.disk().failures() != 0; }));
  jobs.publish("new");
  EXPECT_ERROR(mq.confirm(), Errc::storage, "Input/output error");
  host.disk().mend();
  confirm_and_reboot();
  EXPECT_EQ(bodies_of("jobs"), (Texts{"old", "new"}));
}

}  // namespace
}  // namespace warren::test
