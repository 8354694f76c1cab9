#include <limits>
#include <random>

#include "api/embedded_test.hpp"

namespace warren::test {
namespace {

using TypedHeaders = EmbeddedTest;

Value nested(std::size_t depth) {
  Value value = "[{";
  for (std::size_t level = 0; level < depth; ++level) {
    value = level % 2 == 0 ? Value::array({value}) : Value::table({{"]\\", value}});
  }
  return value;
}

// NOLINTNEXTLINE(misc-no-recursion)
Value any_value(std::mt19937_64& random, int depth) {
  const auto any_bytes = [&] {
    std::string bytes(random() % 6, '\0');
    for (char& c : bytes) {
      c = random() % 2 == 0 ? "\"\\[]{}(),: \n"[random() % 13] : static_cast<char>(random());
    }
    return bytes;
  };
  const std::uint64_t bits = random() >> random() % 64;
  const std::vector<Value> scalars{any_bytes(),
                                   Value::bytes(any_bytes()),
                                   {},
                                   bits % 2 == 0,
                                   static_cast<std::int8_t>(bits),
                                   static_cast<std::int16_t>(bits),
                                   static_cast<std::int32_t>(bits),
                                   static_cast<std::int64_t>(-bits),
                                   static_cast<std::uint8_t>(bits),
                                   static_cast<std::uint16_t>(bits),
                                   static_cast<std::uint32_t>(bits),
                                   bits,
                                   std::bit_cast<float>(static_cast<std::uint32_t>(~bits)),
                                   std::bit_cast<double>(~bits),
                                   Decimal{static_cast<std::int32_t>(bits), 2},
                                   Value::timestamp(bits)};
  if (depth == 0 || random() % 3 == 0) {
    return scalars[random() % scalars.size()];
  }
  std::vector<Value> items;
  Table fields;
  for (std::size_t left = random() % 4; left > 0; --left) {
    fields.emplace_back(any_bytes(), items.emplace_back(any_value(random, depth - 1)));
  }
  EXPECT_EQ(Value::array(items).as_array(), items);
  EXPECT_EQ(Value::table(fields).as_table(), fields);
  return random() % 2 == 0 ? Value::array(items) : Value::table(fields);
}

TEST(Values, ReadAsNaturalText) {
  const std::vector<std::tuple<Value, HeaderType, std::string>> cases{
      {"a", HeaderType::text, "a"},
      {{}, HeaderType::none, ""},
      {true, HeaderType::boolean, "true"},
      {std::int8_t{-128}, HeaderType::int8, "-128"},
      {42, HeaderType::int32, "42"},
      {std::uint16_t{7}, HeaderType::uint16, "7"},
      {UINT64_MAX, HeaderType::uint64, "18446744073709551615"},
      {0.1F, HeaderType::float32, "0.1"},
      {-0.0, HeaderType::float64, "-0.0"},
      {1e30, HeaderType::float64, "1e+30"},
      {std::numeric_limits<double>::quiet_NaN(), HeaderType::float64, "nan"},
      {-std::numeric_limits<float>::infinity(), HeaderType::float32, "-inf"},
      {Decimal{150, 2}, HeaderType::decimal, "1.50"},
      {Decimal{-5, 3}, HeaderType::decimal, "-0.005"},
      {Value::timestamp(9), HeaderType::timestamp, "9"},
      {Value::array({"a\n\1", 1L, 2, 1.0, Value::bytes("b"), {}}), HeaderType::array,
       R"(["a\n\u0001",1,int32(2),1.0,bytes("b"),null])"},
      {Value::table({{"t", Value::table({})}, {"ok", false}}), HeaderType::table,
       R"({"t":{},"ok":false})"}};
  for (const auto& [value, type, text] : cases) {
    EXPECT_EQ(value.type(), type) << text;
    EXPECT_EQ(value.text(), text);
    EXPECT_EQ(Value::parse(type, text), value) << text;
  }
}

TEST(Values, LoseNoBitOfANumber) {
  std::mt19937_64 random(GTEST_FLAG_GET(random_seed));
  for (int round = 0; round < 5000; ++round) {
    // Shifts and complements bring up subnormals, infinities and NaNs.
    const std::uint64_t bits = (random() >> random() % 64) ^ (random() << 52 >> round % 12);
    const auto half = static_cast<std::uint32_t>(bits >> random() % 33);
    for (const std::uint64_t word : {bits, ~bits}) {
      ASSERT_EQ(std::bit_cast<std::uint64_t>(Value(std::bit_cast<double>(word)).as_double()), word);
      ASSERT_EQ(Value(word).as_uint(), word);
      ASSERT_EQ(Value(static_cast<std::int64_t>(word)).as_int(), static_cast<std::int64_t>(word));
    }
    for (const std::uint32_t word : {half, ~half, 1U << 31}) {
      ASSERT_EQ(std::bit_cast<std::uint32_t>(Value(std::bit_cast<float>(word)).as_float()), word);
      const Decimal decimal{static_cast<std::int32_t>(word), static_cast<std::uint8_t>(round)};
      ASSERT_EQ(Value(decimal).as_decimal(), decimal);
    }
  }
}

TEST(Values, OfAnyShapeReadBackAndTheirDamageIsAnError) {
  std::mt19937_64 random(GTEST_FLAG_GET(random_seed));
  for (int round = 0; round < 500 && !HasFailure(); ++round) {
    const Value value = any_value(random, 3);
    ASSERT_EQ(Value::parse(value.type(), value.text()), value);
    std::string damaged = value.text() + " ";
    damaged.erase(random() % damaged.size(), 1 + random() % 3);
    try {
      const Value read = Value::parse(value.type(), damaged);
      ASSERT_EQ(Value::parse(read.type(), read.text()), read) << damaged;
    } catch (const Error& error) {
      ASSERT_EQ(error.code(), Errc::invalid_argument) << damaged;
    }
  }
}

TEST(Values, ParseJsonAndRefuseWhatIsNotOfTheirType) {
  EXPECT_EQ(Value::parse(HeaderType::table, " { \"a\" : [ 1 , 2.50 ] }\r\n").text(),
            R"({"a":[1,2.5]})");
  const std::vector<std::pair<HeaderType, std::string>> wrong{
      {HeaderType::int8, "128"},      {HeaderType::uint8, "-1"},
      {HeaderType::int32, ""},        {HeaderType::int32, "1x"},
      {HeaderType::boolean, "yes"},   {HeaderType::none, "x"},
      {HeaderType::float32, "1e99"},  {HeaderType::decimal, "1.2.3"},
      {HeaderType::array, "[1,]"},    {HeaderType::array, "[,1]"},
      {HeaderType::array, "[1]x"},    {HeaderType::array, "[huge(1)]"},
      {HeaderType::array, "[\"a"},    {HeaderType::array, "[\"\\"},
      {HeaderType::array, "{}"},      {HeaderType::table, "{a:1}"},
      {HeaderType::table, "{\"a\"}"}, {HeaderType(99), ""}};
  for (const auto& value : wrong) {
    EXPECT_ERROR(Value::parse(value.first, value.second), Errc::invalid_argument) << value.second;
  }
  EXPECT_ERROR(Value("1").as_int(), Errc::invalid_argument, "text", "integer");
  EXPECT_ERROR(Value(UINT64_MAX).as_int(), Errc::invalid_argument, "int64");
  EXPECT_TRUE(Value(true).as_bool());
  EXPECT_FALSE(Value(false).as_bool());
}

TEST(Values, NestToTheLimitAndNoFurther) {
  const Value deepest = nested(Value::max_depth);
  EXPECT_EQ(Value::parse(deepest.type(), deepest.text()), deepest);
  EXPECT_ERROR(Value::array({deepest}), Errc::invalid_argument, "64 deep");
  EXPECT_ERROR(Value::parse(HeaderType::array, std::string(1'000'000, '[')), Errc::invalid_argument,
               "64 deep");
}

TEST_F(TypedHeaders, CrossWithThePriorityAndKeysThroughLoansPeeksAndMoves) {
  const Table headers{{"n", 42}, {"ok", true}, {"list", Value::array({"a", 1})}, {"text", "42"}};
  const std::vector<std::string_view> more{"second", ""};
  const Queue jobs = mq.queue("jobs").bind(mq.direct("logs"), "first");
  Publisher publisher = mq.direct("logs").publisher("first");
  const PublishOptions options{
      .reply_to = "r", .headers = headers, .priority = 0, .more_keys = more};
  publisher.publish("plain", options);
  lend(publisher, noise(40 * kib), options);

  const Queue moved = mq.queue("moved");
  for (const Queue& queue : {jobs, moved}) {
    ASSERT_EQ(queue.stats().ready, 2U);
    for (const Message& message : queue.peek(2)) {
      EXPECT_EQ(message.headers, headers);
      EXPECT_EQ(message.priority, 0);
      EXPECT_EQ(message.more_keys, (Texts{"second", ""}));
    }
    jobs.move_to(moved);
  }
  const Delivery delivery = moved.get();
  EXPECT_EQ((Texts{std::string(delivery.exchange()), std::string(delivery.key()),
                   std::string(delivery.reply_to())}),
            (Texts{"logs", "first", "r"}));
  EXPECT_EQ(delivery.header("n"), "42");
  EXPECT_EQ(delivery.header("ok"), "true");
  EXPECT_TRUE(std::ranges::equal(delivery.headers(), options.headers));
  EXPECT_EQ(delivery.priority(), 0);
  EXPECT_EQ(delivery.more_keys(), more);
}

TEST_F(TypedHeaders, AMessageWithoutThemHasNoPriorityOrFurtherKeys) {
  const Queue jobs = mq.queue("jobs");
  jobs.publish("x");
  jobs.publish("x", {.priority = 255});
  const Delivery plain = jobs.get();
  EXPECT_EQ(plain.priority(), std::nullopt);
  EXPECT_TRUE(plain.more_keys().empty());
  const Delivery ranked = jobs.get();
  EXPECT_EQ(ranked.priority(), 255);
  EXPECT_EQ(ranked.key(), "jobs");
}

TEST_F(TypedHeaders, ThatAreWrittenWronglyAreRefused) {
  const Queue jobs = mq.queue("jobs");
  const auto publish = [&](const char* text) {
    jobs.publish("x", {.headers = {{"count", text, HeaderType::int32}}});
  };
  EXPECT_ERROR(publish("many"), Errc::invalid_argument, "count", "many", "int32");
  EXPECT_ERROR(publish("007"), Errc::invalid_argument, "count", "\"7\"");
  publish("7");
  EXPECT_EQ(jobs.stats().ready, 1U);
}

}  // namespace
}  // namespace warren::test
