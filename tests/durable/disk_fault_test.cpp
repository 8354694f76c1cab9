#include <sys/mount.h>

#include "durable/journal_bytes.hpp"
#include "hazards/privilege.hpp"

namespace warren::test {
namespace {

bool confirms(const Client& mq) {
  try {
    mq.confirm();
    return true;
  } catch (const Error& error) {
    EXPECT_EQ(error.code(), Errc::storage) << error.what();
    return false;
  }
}

class FailingDisk : public HostTest {
 public:
  FailingDisk() {
    jobs.publish("before");
    mq.confirm();
  }

  Queue jobs = mq.queue("jobs", durable);
};

TEST_F(FailingDisk, FailsEachConfirmWithTheCauseUntilItIsMended) {
  host.disk().fail(Disk::calls(DiskCall::Kind::write), ENOSPC);
  jobs.publish("meanwhile");
  EXPECT_ERROR(mq.confirm(), Errc::storage, "No space left", "--data");
  EXPECT_ERROR(mq.confirm(), Errc::storage, "No space left");
  std::optional<Errc> outcome;
  mq.confirm_async(forever, [&](const std::optional<Error>& failure) {
    outcome = failure ? failure->code() : Errc::ok;
  });
  ASSERT_TRUE(eventually([&] { return mq.poll() != 0; }));
  EXPECT_EQ(outcome, Errc::storage);
  EXPECT_TRUE(host.has_logged(host.journal().string()));
  EXPECT_EQ(stored_bodies(host.synced_journal(), "jobs"), Texts{"before"});

  auto consumer = jobs.consumer();
  EXPECT_EQ(take(consumer, 1), Texts{"before"}) << "delivery goes on";
  mq.queue("declared meanwhile", durable).publish("too");
  host.disk().mend();
  confirm_and_reboot();
  EXPECT_EQ(bodies_of("jobs"), Texts{"meanwhile"});
  EXPECT_EQ(bodies_of("declared meanwhile"), Texts{"too"});
}

TEST_F(FailingDisk, HasAllWrittenAgainAfterOneFailedSync) {
  Texts sent{"before"};
  for (const std::string& text : numbers(1, 3)) {
    host.disk().fail(Disk::calls(DiskCall::Kind::sync), EIO, 1);
    jobs.publish(sent.emplace_back(text));
    ASSERT_TRUE(eventually([&] { return confirms(mq); }));
    ASSERT_EQ(std::to_string(host.disk().failures()), text);
    EXPECT_EQ(stored_bodies(host.synced_journal(), "jobs"), sent);
  }
}

TEST_F(FailingDisk, IsTriedAgainWithNoConfirm) {
  host.disk().fail(Disk::any_call, EIO, 1);
  jobs.publish("after");
  EXPECT_TRUE(eventually([&] { return stored_bodies(host.synced_journal(), "jobs").size() == 2; }));
  EXPECT_TRUE(eventually([&] { return host.has_logged("being written again"); }));
}

TEST_F(FailingDisk, WhoseJournalIsDeletedConfirmsNothingUntilThereIsAnother) {
  Texts sent{"before"};
  for (const std::filesystem::path& path : {host.journal(), host.data()}) {
    std::filesystem::remove_all(path);
    jobs.publish(sent.emplace_back(path));
    ASSERT_TRUE(eventually([&] { return confirms(mq); }));
    EXPECT_EQ(stored_bodies(read_file(host.journal()), "jobs"), sent);
  }
  mq = host.reboot();
  EXPECT_EQ(bodies_of("jobs"), sent);
}

TEST(FirstJournal, IsNeverConfirmedFalselyWhicheverCallFails) {
  for (std::size_t spared = 0;; ++spared) {
    SCOPED_TRACE(spared);
    Host host;
    // The default directory is made by the journal's thread, so its calls are among these.
    host.environment["WARREN_DATA"] = "";
    Client mq = host.boot();
    host.disk().fail([left = spared](const DiskCall&) mutable { return left-- == 0; }, EIO);
    mq.queue("jobs", durable).publish("1");
    ASSERT_TRUE(eventually([&] { return confirms(mq); }));
    const bool failed = host.disk().failures() != 0;
    ASSERT_EQ(bodies_in(host.reboot().existing_queue("jobs")), Texts{"1"});
    if (!failed) {
      EXPECT_GT(spared, 15U);
      break;
    }
  }
}

TEST(FullDisk, KeepsWhatWasConfirmedAndRecoversOnceTheBacklogIsAcked) {
  if (!can_mount_tmpfs()) {
    GTEST_SKIP() << "a private tmpfs cannot be mounted here";
  }
  Child([] {
    mount_private_tmpfs(64 * mib);
    const char* small = "/dev/shm/small";
    std::filesystem::create_directory(small);
    ASSERT_EQ(::mount("tmpfs", small, "tmpfs", 0, "size=4m,mode=700"), 0);
    Host host;
    host.environment["WARREN_DATA"] = small;
    Client mq = host.boot();
    const Queue jobs = mq.queue("jobs", durable);
    Texts sent;
    do {
      jobs.publish(sent.emplace_back(noise(100 * kib, sent.size())));
    } while (confirms(mq));
    EXPECT_GT(sent.size(), 20U);
    EXPECT_ERROR(mq.confirm(), Errc::storage, "No space left");
    sent.pop_back();

    mq = host.reboot();
    EXPECT_ERROR(mq.confirm(), Errc::storage, "No space left");
    EXPECT_TRUE(drain(mq.queue("jobs")) == sent);
    mq.queue("jobs").publish("room again");
    ASSERT_TRUE(eventually([&] { return confirms(mq); }));
    EXPECT_EQ(bodies_in(host.reboot().queue("jobs")), Texts{"room again"});
  }).join();
}

using SlowDisk = FailingDisk;

TEST_F(SlowDisk, StallsNeitherDeliveryNorDeclaresNorReaping) {
  const Queue small = mq.queue("small", {.durable = true, .max_bytes = mib});
  mq.confirm();
  Child holder([&](const Channel& test) {
    const Client own = host.connect();
    const Queue replies = own.private_queue();
    const Delivery held = own.queue("jobs").consumer().try_receive();
    test.send(held.text());
    hang();
  });
  ASSERT_EQ(holder.receive(), "before");
  // The journal stops in the middle of a queue, where it has a block pinned.
  host.daemon().suspend();
  host.disk().hold([](const DiskCall& call) { return call.bytes > 200 * kib; });
  publish_all(small, Texts(400, noise(kib)));
  host.daemon().resume();
  ASSERT_TRUE(eventually([&] { return host.disk().held().has_value(); }));

  auto stream = small.consumer();
  for (int lap = 0; lap < 10; ++lap) {
    take(stream, 400);
    publish_all(small, Texts(400, noise(kib, lap)));
  }
  mq.queue("new", durable).bind(mq.fanout("news")).publish("1");
  mq.queue("brief", durable).remove();
  holder.kill();
  auto consumer = jobs.consumer();
  next(consumer).reject();
  EXPECT_TRUE(
      eventually([&] { return queue_names(mq) == Texts{"jobs", "jobs.dead", "new", "small"}; }));
  ASSERT_TRUE(eventually([&] { return jobs.stats().dead_lettered == 1; }));
  EXPECT_TRUE(host.disk().held());

  host.disk().release();
  confirm_and_reboot();
  EXPECT_EQ(queue_names(mq), (Texts{"jobs", "jobs.dead", "new", "small"}));
  EXPECT_EQ(bodies_of("jobs.dead"), Texts{"before"});
  EXPECT_TRUE(bodies_of("small") == Texts(400, noise(kib, 9)));
}

}  // namespace
}  // namespace warren::test
