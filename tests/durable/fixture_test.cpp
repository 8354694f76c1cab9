// tests/data/journal-v1 is what `write_everything` left in the first release. Every later release
// must find the same in it, so neither the file nor `expect_everything` may change.

#include <fstream>

#include "durable/journal_bytes.hpp"

namespace warren::test {
namespace {

const QueueOptions every_option{.durable = true,
                                .exclusive = false,
                                .auto_delete = false,
                                .overflow = Overflow::reject,
                                .max_bytes = 4 * mib,
                                .max_messages = 1000,
                                .ttl = std::chrono::years(90),
                                .max_attempts = 5,
                                .retry_delay = 1500ms,
                                .dead_letter = "failed",
                                .preallocate = true};
const QueueOptions other_values{.durable = true,
                                .auto_delete = true,
                                .overflow = Overflow::drop_oldest,
                                .ttl = forever,
                                .max_attempts = 0,
                                .dead_letter = DeadLetter::exchange("news")};
const QueueOptions blocking{.durable = true, .overflow = Overflow::block};
const QueueOptions skipping{
    .durable = true, .overflow = Overflow::skip, .dead_letter = DeadLetter::none()};
const QueueOptions ranked{.durable = true,
                          .overflow = Overflow::dead_letter,
                          .dead_letter =
                              [] {
                                DeadLetter target = DeadLetter::exchange("logs", "dead");
                                target.may_drop = true;
                                return target;
                              }(),
                          .max_priority = 5,
                          .single_active = true,
                          .expires = std::chrono::years(9),
                          .max_ready_bytes = mib,
                          .label = "a label"};
const ExchangeOptions every_exchange_option{
    .durable = true, .auto_delete = true, .internal = false, .alternate = "news"};
const Table arguments{{"int32", 6}, {"x-match", "any"}};

/// A header of each type, named for it.
Table every_type() {
  const std::vector<Value> scalars{"a",
                                   Value::bytes("\xff"),
                                   {},
                                   true,
                                   std::int8_t{4},
                                   std::int16_t{5},
                                   6,
                                   std::int64_t{-7},
                                   std::uint8_t{8},
                                   std::uint16_t{9},
                                   10U,
                                   std::uint64_t{11},
                                   1.2F,
                                   1.3,
                                   Decimal{140, 2},
                                   Value::timestamp(15)};
  Table headers;
  for (const Value& value : scalars) {
    headers.emplace_back(to_string(value.type()), value);
  }
  headers.emplace_back("array", Value::array(scalars));
  headers.emplace_back("table", Value::table(headers));
  return headers;
}

void write_routing(const Client& mq) {
  const Exchange front = mq.direct("front", every_exchange_option);
  const Exchange files = mq.headers("files").bind(front, "more").bind(front, "unbound");
  mq.queue("ranked", ranked).bind(files, "", arguments);
  mq.direct("removed", {.durable = true});
  mq.confirm();
  const std::array<std::string_view, 1> more{"more"};
  mq.queue("ranked").publish("low");
  front.publish("first", "high", {.headers = every_type(), .priority = 9, .more_keys = more});
  files.unbind(front, "unbound");
  mq.exchange("removed").remove();
}

void expect_routing(const Client& mq) {
  EXPECT_EQ(mq.find_exchange("front"),
            (ExchangeDefinition{ExchangeType::direct, every_exchange_option}));
  EXPECT_EQ(mq.find_exchange("files"), ExchangeDefinition{ExchangeType::headers});
  EXPECT_EQ(mq.find_exchange("removed"), std::nullopt);
  {
    const Delivery high = mq.queue("ranked").get();
    EXPECT_EQ(high.text(), "high");
    EXPECT_EQ(high.priority(), 9);
    EXPECT_EQ(high.more_keys(), std::vector<std::string_view>{"more"});
    EXPECT_TRUE(std::ranges::equal(high.headers(), Headers(every_type())));
  }
  EXPECT_EQ(drain(mq.queue("ranked")), (Texts{"high", "low"}));
}

/// Returns the journal, which has entries of every kind.
std::string write_everything(Host& host) {
  const Client mq = host.boot();
  const Queue jobs = mq.queue("jobs", every_option);
  const Queue plain = mq.queue("plain", blocking);
  const Queue brief = mq.queue("brief", skipping);
  const Queue deleted = mq.queue("deleted", durable);
  mq.queue("other", other_values).bind(mq.fanout("news"));
  jobs.bind(mq.topic("sites"), "*.org")
      .bind(mq.direct("logs"), "error")
      .bind(mq.direct("logs"), "info");
  publish_all(jobs, {"acked", "rejected"});
  deleted.publish("deleted");
  write_routing(mq);
  mq.confirm();

  mq.topic("sites").publish("example.org", "everything",
                            {.correlation_id = "id-7",
                             .reply_to = "replies",
                             .content_type = "text/plain",
                             .headers = {{"tenant", "acme"}, {"empty", ""}}});
  std::array publishers{plain.publisher(), plain.publisher()};
  publishers[0].publish("");
  lend(publishers[1], "lent");
  publishers[0].publish(noise(300));
  jobs.unbind(mq.direct("logs"), "info");
  deleted.remove();
  auto consumer = jobs.consumer();
  next(consumer).ack();
  next(consumer).reject("no such image");
  EXPECT_TRUE(eventually([&] { return jobs.stats().dead_lettered == 1; }));

  // It is held, so that it is still there to be written however soon it expires.
  Delivery expiring;
  for (auto ttl = 20ms; !expiring; ttl *= 2) {
    brief.publish("expired", {.ttl = ttl});
    expiring = brief.consumer().try_receive();
  }
  host.daemon().signal(SIGTERM);
  host.daemon().join();
  std::string journal = host.synced_journal();
  journal.resize(frames_of(journal).back().end + 64);
  return journal;
}

void expect_everything(const std::string& journal) {
  Host host(Host::image_with(journal));
  const Client mq = host.boot();
  std::map<std::string, QueueOptions> options;
  for (const QueueInfo& queue : mq.queues()) {
    options[queue.name] = queue.options;
  }
  EXPECT_EQ(options, (std::map<std::string, QueueOptions>{{"brief", skipping},
                                                          {"failed", durable},
                                                          {"jobs", every_option},
                                                          {"other", other_values},
                                                          {"plain", blocking},
                                                          {"ranked", ranked}}));
  EXPECT_EQ(mq.bindings(),
            (std::vector<Binding>{{"files", "ranked", "", Binding::Kind::queue, arguments},
                                  {"front", "files", "more", Binding::Kind::exchange},
                                  {"logs", "jobs", "error"},
                                  {"news", "other", ""},
                                  {"sites", "jobs", "*.org"}}));
  EXPECT_EQ(mq.exchange("logs").type(), ExchangeType::direct);
  EXPECT_EQ(mq.exchange("news").type(), ExchangeType::fanout);
  EXPECT_EQ(mq.exchange("sites").type(), ExchangeType::topic);
  expect_routing(mq);

  using Pairs = decltype(Message::headers);
  ASSERT_EQ(bodies_in(mq.queue("jobs")), Texts{"everything"});
  const Message job = mq.queue("jobs").peek(1).at(0);
  EXPECT_EQ((Texts{job.exchange, job.key, job.correlation_id, job.reply_to, job.content_type}),
            (Texts{"sites", "example.org", "id-7", "replies", "text/plain"}));
  EXPECT_EQ(job.headers, (Pairs{{"tenant", "acme"}, {"empty", ""}}));
  EXPECT_EQ(drain(mq.queue("jobs")), Texts{"everything"});

  const Pairs death = mq.queue("failed").peek(1).at(0).headers;
  EXPECT_EQ(std::ranges::count(death, Pairs::value_type{"x-dead-reason", "no such image"}), 1);
  EXPECT_EQ(drain(mq.queue("failed")), Texts{"rejected"});

  auto consumer = mq.queue("plain").consumer();
  EXPECT_EQ(take(consumer, 1), Texts{""});
  const Delivery lent = next(consumer);
  EXPECT_EQ(lent.text(), "lent");
  EXPECT_EQ(reinterpret_cast<std::uintptr_t>(lent.bytes().data()) % 64, 0U);
  EXPECT_EQ(drain(consumer), Texts{noise(300)});

  EXPECT_TRUE(eventually([&] { return mq.queue("brief").stats().expired == 1; }));
}

TEST(JournalFixture, OfTheFirstFormatOpensWhole) { expect_everything(read_file(JOURNAL_FIXTURE)); }

// For the fixture of a new format, name a file in WARREN_KEEP_JOURNAL.
TEST(JournalFixture, WrittenAfreshOpensTheSame) {
  Host host;
  const std::string journal = write_everything(host);
  expect_everything(journal);
  if (const char* path = std::getenv("WARREN_KEEP_JOURNAL")) {
    std::ofstream(path) << journal;
  }
}

}  // namespace
}  // namespace warren::test
