#include "daemon/journal/contents.hpp"
#include "durable/journal_bytes.hpp"

namespace warren::test {
namespace {

/// A host that is off, and a journal with each of three messages in a frame of its own.
class DamagedJournal : public ::testing::Test {
 public:
  DamagedJournal() {
    const Client mq = host.boot();
    const Queue jobs = mq.queue("jobs", durable);
    mq.confirm();
    for (const std::string& body : sent) {
      jobs.publish(body);
      mq.confirm();
    }
    host.daemon().signal(SIGTERM);
    host.daemon().join();
    whole = host.synced_journal();
    whole.resize(frames_of(whole).back().end);
  }

  std::string flipped_at(std::size_t offset) const {
    std::string bytes = whole;
    bytes.at(offset) ^= 0x20;
    return bytes;
  }
  void put_on_disk(const std::string& journal) { host.lose_power(Host::image_with(journal)); }
  /// Salvages, and loses the power once the journal is replaced.
  Client salvage(const std::string& journal) {
    put_on_disk(journal);
    host.boot({"--salvage"}).confirm();
    EXPECT_TRUE(host.has_logged("journal.damaged-1"));
    Client mq = host.reboot();
    EXPECT_EQ(read_file(host.data() / "journal.damaged-1"), journal);
    return mq;
  }

  const Texts sent{"first message", "second message", "third message"};
  Host host;
  std::string whole;
};

TEST_F(DamagedJournal, HasATailThatIsTornAtAnyByteCutOff) {
  const FrameSpan tail = frame_with(whole, sent[2]);
  for (std::size_t end = tail.start; end < tail.end; ++end) {
    SCOPED_TRACE(end);
    const std::array tears{whole.substr(0, end), whole.substr(0, end) + std::string(4096, '\0'),
                           whole.substr(0, end) + std::string(4096, '\xff')};
    for (const std::string& torn : tears) {
      ASSERT_EQ(stored_bodies(torn, "jobs"), (Texts{sent[0], sent[1]}));
    }
    put_on_disk(tears.at(end % tears.size()));
    const Client mq = host.boot();
    mq.existing_queue("jobs").publish("after the tear");
    mq.confirm();
    ASSERT_EQ(bodies_in(host.reboot().queue("jobs")), (Texts{sent[0], sent[1], "after the tear"}));
  }
}

TEST_F(DamagedJournal, IsNoticedAtEveryByteThatWasSynced) {
  std::vector<FrameSpan> parts = frames_of(whole);
  parts.back() = {0, parts[0].start};  // The file's header, for the empty frame that ends it.
  for (const FrameSpan& part : parts) {
    for (std::size_t offset = part.start; offset < part.end; ++offset) {
      const bool in_version = offset >= 8 && offset < 12;
      EXPECT_ERROR(stored_bodies(flipped_at(offset), "jobs"),
                   in_version ? Errc::version : Errc::storage,
                   in_version ? "version" : "offset " + std::to_string(part.start) + ",")
          << offset;
    }
  }
}

TEST_F(DamagedJournal, IsReportedWithItsFileAndOffsetAndLeftAsItIs) {
  const FrameSpan middle = frame_with(whole, sent[1]);
  const std::vector<std::pair<std::string, std::size_t>> cases{
      {flipped_at(middle.end - 1), middle.start},
      {flipped_at(20), 0},
      {whole.substr(0, 60), 48},
      {"", 0},
      {"some other program's file", 0}};
  for (const auto& [damaged, offset] : cases) {
    put_on_disk(damaged);
    for (int attempt = 0; attempt < 2; ++attempt) {
      EXPECT_TRUE(host.refuses(
          {}, {host.journal(), "offset " + std::to_string(offset) + ",", "warrend --salvage"}));
    }
    EXPECT_EQ(read_file(host.journal()), damaged);
  }
}

TEST_F(DamagedJournal, IsSalvagedOnBothSidesOfTheDamage) {
  const Client mq = salvage(flipped_at(frame_with(whole, sent[1]).start + 16));
  EXPECT_EQ(bodies_in(mq.existing_queue("jobs")), (Texts{sent[0], sent[2]}));
}

TEST_F(DamagedJournal, IsSalvagedWholeIfOnlyItsHeaderIsLost) {
  for (const std::string& damaged : {std::string(48, '\0') + whole.substr(48), flipped_at(8)}) {
    EXPECT_EQ(bodies_in(salvage(damaged).existing_queue("jobs")), sent);
  }
}

TEST_F(DamagedJournal, GivesMessagesWhoseDeclarationIsLostAQueueOfTheirOwn) {
  const Client mq = salvage(flipped_at(whole.find("jobs")));
  const Texts names = queue_names(mq);
  ASSERT_EQ(names.size(), 1U);
  EXPECT_TRUE(names[0].starts_with("salvaged-"));
  EXPECT_EQ(bodies_in(mq.queue(names[0])), sent);
}

TEST_F(DamagedJournal, IsReplacedBySalvageEvenIfNothingIsLeft) {
  EXPECT_EQ(queue_names(salvage("nothing that can be read")), Texts());
}

TEST_F(DamagedJournal, NeverHasAnEarlierDamagedOneOverwritten) {
  Image image = Host::image_with(flipped_at(20));
  image["state/warren/journal.damaged-1"] = "earlier";
  host.lose_power(image);
  host.boot({"--salvage"}).confirm();
  EXPECT_EQ(read_file(host.data() / "journal.damaged-1"), "earlier");
  EXPECT_EQ(read_file(host.data() / "journal.damaged-2"), flipped_at(20));
}

TEST_F(DamagedJournal, OfANewerFormatIsRefusedUntouchedEvenBySalvage) {
  journal::FileHeader header{};
  whole.copy(reinterpret_cast<char*>(&header), sizeof header);
  header.version = journal::format_version + 1;
  header.checksum = header.sum();
  const std::string newer =
      whole.replace(0, sizeof header, reinterpret_cast<char*>(&header), sizeof header);
  put_on_disk(newer);
  for (const Texts& flags : {Texts(), Texts{"--salvage"}, Texts{"--reset"}}) {
    EXPECT_TRUE(host.refuses(flags, {host.journal(), "version 2", "version 1", "newer"}));
  }
  EXPECT_EQ(read_file(host.journal()), newer);
}

}  // namespace
}  // namespace warren::test
