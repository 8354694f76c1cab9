// What a message carries, and the ways to publish one.

#include <algorithm>
#include <array>
#include <cstdint>
#include <map>

#include "api/embedded_test.hpp"

namespace warren::test {
namespace {

using namespace std::chrono_literals;

bool aligned(const void* data, std::size_t alignment) {
  return reinterpret_cast<std::uintptr_t>(data) % alignment == 0;
}

/// Acks the next message, which must be ready, aligned and equal to `body`.
::testing::AssertionResult delivers(Consumer& consumer, std::string_view body) {
  auto delivery = consumer.try_receive();
  if (!delivery || delivery.text() != body || !aligned(delivery.bytes().data(), 16)) {
    return ::testing::AssertionFailure() << "missing, changed or unaligned: " << body.size();
  }
  delivery.ack();
  return ::testing::AssertionSuccess();
}

class Messages : public EmbeddedTest {
 public:
  Queue jobs = mq.queue("jobs");
  Publisher publisher = jobs.publisher();
  Consumer consumer = jobs.consumer();
};

TEST_F(Messages, EverySmallSizeArrivesWhole) {
  const auto text = noise(5000);
  for (std::size_t size = 0; size <= text.size(); ++size) {
    publisher.publish({text.data(), size});
  }
  for (std::size_t size = 0; size <= text.size(); ++size) {
    ASSERT_TRUE(delivers(consumer, {text.data(), size}));
  }
}

TEST_F(Messages, SizesAroundEachPowerOfTwoArriveWholeToBeyond64MiB) {
  const auto text = noise(65 * mib);
  for (std::size_t power = 4 * kib; power <= 64 * mib; power *= 2) {
    const std::size_t reach = power <= 256 * kib ? 130 : 1;
    for (auto size = power - reach; size <= power + reach; ++size) {
      const std::string_view body(text.data() + (size % 97), size);
      size % 2 == 0 ? jobs.publish(body) : lend(publisher, body);
      ASSERT_TRUE(delivers(consumer, body));
    }
  }
  jobs.publish(text);
  EXPECT_TRUE(delivers(consumer, text));
}

// Each round starts further on by a changing step, so records end at every offset of a block.
TEST_F(Messages, TheEmptyTheLargestAndOneMoreBehaveAtEachOffset) {
  for (const std::size_t largest : {4 * kib, std::size_t{5001}, 64 * kib}) {
    const auto queue = mq.private_queue({.overflow = Overflow::reject, .max_bytes = largest});
    auto writer = queue.publisher();
    auto reader = queue.consumer();
    const auto text = noise(largest + 1);
    for (std::size_t round = 0; round < 3000; ++round) {
      for (const std::size_t size : {round % 1031, std::size_t{0}, round % 4 == 0 ? largest : 1}) {
        ASSERT_EQ(writer.try_publish({text.data(), size}), Errc::ok) << size << " of " << largest;
        ASSERT_TRUE(delivers(reader, {text.data(), size}));
      }
      ASSERT_EQ(writer.try_publish(text), Errc::too_large);
    }
    EXPECT_ERROR(queue.publish(text), Errc::too_large, queue.name(), "max_bytes");
    EXPECT_ERROR(writer.loan(largest + 1), Errc::too_large, "max_bytes");
  }
}

TEST_F(Messages, TheDefaultLargestBodyIs256MiB) {
  EXPECT_ERROR(publisher.loan((256 * mib) + 1), Errc::too_large, "jobs", "max_bytes");
  EXPECT_ERROR(publisher.loan(SIZE_MAX), Errc::too_large, "jobs", "max_bytes");
  EXPECT_EQ(publisher.loan(256 * mib).bytes().size(), 256 * mib);
}

TEST_F(Messages, MixedSizesKeepTheirOrder) {
  Texts bodies;
  for (std::size_t i = 0; i < 300; ++i) {
    bodies.push_back(noise((i * i * 7919) % (std::size_t{1} << (i % 21)), i));
  }
  publish_all(jobs, bodies);
  EXPECT_TRUE(drain(consumer) == bodies);
}

TEST_F(Messages, AnyContiguousBytesAreABody) {
  const char* const pointer = "ab";
  for (const Bytes body : {Bytes("ab"), Bytes(pointer), Bytes("abc", 2)}) {
    jobs.publish(body);
  }
  jobs.publish(std::string("ab"));
  jobs.publish(std::vector<unsigned char>{'a', 'b'});
  jobs.publish(std::array{std::byte{'a'}, std::byte{'b'}});
  EXPECT_EQ(drain(consumer), Texts(6, "ab"));
  jobs.publish("a\0b");
  jobs.publish({});
  EXPECT_EQ(drain(consumer), (Texts{{"a\0b", 3}, ""}));
}

TEST_F(Messages, AStructIsReadInPlaceAndOnlyAsItsOwnSize) {
  struct alignas(16) Tick {
    double price;
    int size;
  };
  jobs.publish(bytes_of(Tick{1.5, 7}), {.content_type = "odd"});
  const auto delivery = next(consumer);
  EXPECT_EQ(delivery.as<Tick>().size, 7);
  EXPECT_EQ(static_cast<const void*>(&delivery.as<Tick>()), delivery.bytes().data());
  EXPECT_ERROR(delivery.as<int>(), Errc::invalid_argument, "16", "4");
}

TEST_F(Messages, PropertiesAreEmptyUnlessSet) {
  jobs.publish("x");
  const auto delivery = next(consumer);
  EXPECT_EQ(delivery.key(), "jobs");
  EXPECT_EQ(delivery.queue(), "jobs");
  EXPECT_EQ(delivery.exchange(), "");
  EXPECT_EQ(delivery.correlation_id(), "");
  EXPECT_EQ(delivery.reply_to(), "");
  EXPECT_EQ(delivery.content_type(), "");
  EXPECT_EQ(delivery.header("trace"), std::nullopt);
  EXPECT_TRUE(delivery.headers().empty());
}

TEST_F(Messages, PropertiesTravelWithEveryKindOfPublish) {
  const auto logs = mq.topic("logs");
  jobs.bind(logs, "#");
  const std::string_view binary("\0\xff", 2);
  const PublishOptions options{.correlation_id = "7",
                               .reply_to = "replies",
                               .content_type = "text/plain",
                               .headers = {{"trace", binary}, {"empty", ""}}};
  auto keyed = logs.publisher("app.error");
  for (const auto& body : {std::string(), noise(33), noise(3 * mib)}) {
    logs.publish("app.error", body, options);
    keyed.publish(body, options);
    lend(keyed, body, options);
    keyed.publish_batch(std::array{Bytes(body)}, options);
    for (int way = 0; way < 4; ++way) {
      auto got = next(consumer);
      EXPECT_TRUE(got.text() == body && aligned(got.bytes().data(), 16));
      EXPECT_EQ((std::array{got.exchange(), got.key(), got.queue(), got.correlation_id(),
                            got.reply_to(), got.content_type()}),
                (std::array<std::string_view, 6>{"logs", "app.error", "jobs", "7", "replies",
                                                 "text/plain"}));
      EXPECT_EQ(got.header("trace"), binary);
      EXPECT_EQ(got.header("empty"), "");
      EXPECT_EQ(got.header("Trace"), std::nullopt);
      EXPECT_TRUE(std::ranges::equal(got.headers(), options.headers));
      got.ack();
    }
  }
}

TEST_F(Messages, HeadersComeFromAnyRangeOfPairs) {
  std::map<std::string, std::string> headers;
  for (const auto& number : numbers(1, 500)) {
    headers["name " + number] = number;
  }
  jobs.publish("x", {.headers = headers});
  const auto delivery = next(consumer);
  EXPECT_TRUE(std::ranges::equal(delivery.headers(), Headers(headers)));
  EXPECT_EQ(delivery.header("name 499"), "499");
}

TEST_F(Messages, PropertiesAndHeadersTakeAtMost128KiB) {
  const auto value = noise((128 * kib) - 3);
  EXPECT_ERROR(jobs.publish("x", {.content_type = "1", .headers = {{"big", value}}}),
               Errc::too_large, "headers", "128 KiB");
  const PublishOptions most{.headers = {{"big", value}}};
  EXPECT_ERROR(mq.queue("small", {.max_bytes = 4 * kib}).publish("x", most), Errc::too_large,
               "small", "max_bytes");
  jobs.publish("x", most);
  const auto delivery = next(consumer);
  EXPECT_TRUE(delivery.header("big") == value);
  EXPECT_FALSE(consumer.try_receive());
}

TEST_F(Messages, TheLargestBodyStillHasRoomForItsKeyAndProperties) {
  const std::string longest(255, 'a');
  const auto logs = mq.direct(longest);
  auto reader = logs.subscribe(longest, {.max_bytes = 4 * kib}).consumer();
  logs.publish(longest, noise(4 * kib), {longest, longest, longest});
  EXPECT_TRUE(delivers(reader, noise(4 * kib)));
}

TEST_F(Messages, AMessageTakes16384Headers) {
  PublishOptions options{.headers = std::vector<Header>(16'384, {"name", "four"})};
  jobs.publish("x", options);
  const auto delivery = next(consumer);
  EXPECT_TRUE(std::ranges::equal(delivery.headers(), options.headers));
  options.headers.push_back({"", ""});
  EXPECT_ERROR(jobs.publish("x", options), Errc::too_large, "headers", "16384");
}

using Loans = Messages;

TEST_F(Loans, AreAlignedAndPublishOnlyWhatWasUsed) {
  for (const std::size_t size : {std::size_t{3}, std::size_t{100}, mib}) {
    auto loan = publisher.loan(size);
    ASSERT_EQ(loan.bytes().size(), size);
    EXPECT_TRUE(aligned(loan.bytes().data(), 64));
    std::ranges::fill(loan.bytes(), std::byte{'a'});
    EXPECT_FALSE(consumer.try_receive());
    EXPECT_EQ(std::move(loan).publish(2), 1U);
    auto delivery = next(consumer);
    EXPECT_EQ(delivery.text(), "aa");
    EXPECT_TRUE(aligned(delivery.bytes().data(), 64));
    delivery.ack();
  }
  publisher.loan(0).publish();
  EXPECT_TRUE(delivers(consumer, ""));
}

TEST_F(Loans, HoldUpNothingAndTakeTheirPlaceWhenPublished) {
  auto first = publisher.loan(1);
  auto second = publisher.loan(1);
  first.bytes()[0] = std::byte{'4'};
  second.bytes()[0] = std::byte{'2'};
  publisher.publish("1");
  EXPECT_EQ(drain(consumer), Texts{"1"});
  std::move(second).publish();
  jobs.publish("3");
  publisher = {};
  std::move(first).publish();
  EXPECT_EQ(drain(consumer), numbers(2, 4));
}

TEST_F(Loans, GiveTheirRoomBackWhenDropped) {
  const auto small = mq.queue("small", {.overflow = Overflow::reject, .max_bytes = mib});
  auto lender = small.publisher();
  for (int round = 0; round < 3; ++round) {
    std::vector<Loan> loans;
    while (auto loan = lender.try_loan(200 * kib)) {
      loans.push_back(std::move(loan));
      ASSERT_LT(loans.size(), 20U);
    }
    EXPECT_GE(loans.size(), 2U);
    EXPECT_ERROR(lender.loan(200 * kib), Errc::full, "small");
  }
  EXPECT_EQ(small.stats().published, 0U);
}

// NOLINTBEGIN(bugprone-use-after-move): a loan that is refused stays whole
TEST_F(Loans, SurviveARefusedPublish) {
  const auto one = mq.queue("one", {.max_messages = 1});
  auto loan = one.publisher().loan(1);
  loan.bytes()[0] = std::byte{'2'};
  one.publish("1");
  EXPECT_ERROR(std::move(loan).publish(2), Errc::invalid_argument);
  EXPECT_ERROR(std::move(loan).publish(1, {.timeout = 0s}), Errc::full, "one");
  EXPECT_EQ(drain(one), Texts{"1"});
  std::move(loan).publish();
  EXPECT_FALSE(loan);
  EXPECT_ERROR(std::move(loan).publish(), Errc::invalid_state);
  EXPECT_EQ(drain(one), Texts{"2"});
}
// NOLINTEND(bugprone-use-after-move)

TEST_F(Loans, ReachTheQueuesBoundWhenTheyArePublished) {
  const auto news = mq.fanout("news");
  auto lender = news.publisher();
  EXPECT_EQ(lend(lender, "unheard"), 0U);
  jobs.bind(news);
  auto loan = lender.loan(mib);
  std::ranges::fill(loan.bytes(), std::byte{'a'});
  jobs.unbind(news);
  std::array subscribers{news.subscribe().consumer(), news.subscribe().consumer()};
  EXPECT_EQ(std::move(loan).publish(), 2U);
  EXPECT_EQ(lend(lender, "both"), 2U);
  for (auto& subscriber : subscribers) {
    EXPECT_TRUE(delivers(subscriber, std::string(mib, 'a')));
    EXPECT_TRUE(delivers(subscriber, "both"));
  }
  EXPECT_FALSE(consumer.try_receive());
}

using Batches = Messages;

TEST_F(Batches, GoInAndComeOutInOrder) {
  const auto texts = numbers(1, 10'000);
  const std::vector<Bytes> bodies(texts.begin(), texts.end());
  EXPECT_EQ(publisher.publish_batch({}), 0U);
  EXPECT_EQ(publisher.publish_batch(bodies), texts.size());
  EXPECT_EQ(consumer.try_receive(std::span<Delivery>()), 0U);
  Texts seen;
  std::array<Delivery, 64> batch;
  while (const auto count = consumer.try_receive(batch)) {
    for (auto& delivery : std::span(batch).first(count)) {
      seen.emplace_back(delivery.text());
      delivery.ack();
    }
  }
  EXPECT_EQ(seen, texts);
}

TEST_F(Batches, SayHowManyWentBeforeAFailure) {
  const auto logs = mq.direct("logs");
  const auto small = logs.subscribe("key", {.overflow = Overflow::reject, .max_messages = 2});
  try {
    logs.publisher().publish_batch("key", std::array<Bytes, 3>{"1", "2", "3"});
    ADD_FAILURE() << "the batch cannot fit";
  } catch (const Error& error) {
    EXPECT_EQ(error.code(), Errc::full);
    EXPECT_EQ(error.accepted(), 2U);
  }
  EXPECT_EQ(drain(small), numbers(1, 2));
}

TEST_F(Messages, AQueuesPublisherTakesNoKey) {
  EXPECT_ERROR(publisher.publish("key", "x"), Errc::invalid_argument, "jobs", "key");
  EXPECT_FALSE(consumer.try_receive());
}

}  // namespace
}  // namespace warren::test
