#include <bit>
#include <random>
#include <set>

#include "amqp/codec/mapping.hpp"
#include "amqp/ledger.hpp"
#include "amqp/listener_test.hpp"

namespace warren::amqp {
namespace {

using namespace std::literals;

/// Makes values of every kind from a seed.
class Chance {
 public:
  explicit Chance(unsigned seed) : random_(seed) {}

  std::uint64_t below(std::uint64_t limit) { return random_() % limit; }
  std::uint64_t number() { return random_() >> below(64); }

  std::string text() {
    // Names that mean something to the mapping, and must come back as plain headers all the same.
    constexpr std::array tricky{"", "x-amqp-headers", "x-amqp-type", "x-amqp-timestamp", "7"};
    if (below(3) == 0) {
      return tricky.at(below(tricky.size()));
    }
    std::string bytes(below(8) == 0 ? max_short_string : below(12), '\0');
    std::ranges::generate(bytes, [&] { return static_cast<char>(random_()); });
    return bytes;
  }

  Table table(int depth = 0) {
    Table fields;
    for (std::size_t count = below(5); count > 0; --count) {
      std::string name = text();
      fields.emplace_back(std::move(name), value(depth));
    }
    return fields;
  }

  /// What it views lasts until the next.
  Properties properties() {
    texts_.clear();
    table_.truncate(0);
    Properties made;
    for (auto property :
         {&Properties::content_type, &Properties::content_encoding, &Properties::correlation_id,
          &Properties::reply_to, &Properties::message_id, &Properties::type, &Properties::app_id,
          &Properties::cluster_id}) {
      maybe(made.*property, std::string_view(texts_.emplace_back(text())));
    }
    maybe(made.user_id, "guest"sv);
    maybe(made.expiration, "+3600000"sv);
    maybe(made.delivery_mode, static_cast<std::uint8_t>(number()));
    maybe(made.priority, static_cast<std::uint8_t>(number()));
    maybe(made.timestamp, number());
    maybe(made.headers, put_table(table_, table()));
    return made;
  }

 private:
  template <class Property>
  void maybe(std::optional<Property>& property, Property given) {
    if (below(2) == 0) {
      property = given;
    }
  }

  Value value(int depth) {
    const std::uint64_t bits = below(2) == 0 ? number() : ~number();
    switch (below(depth < 3 ? 17 : 15)) {
      case 0:
        return text();
      case 1:
        return Value::bytes(text());
      case 2:
        return {};
      case 3:
        return bits % 2 == 0;
      case 4:
        return static_cast<std::int8_t>(bits);
      case 5:
        return static_cast<std::uint8_t>(bits);
      case 6:
        return static_cast<std::int16_t>(bits);
      case 7:
        return static_cast<std::uint16_t>(bits);
      case 8:
        return static_cast<std::int32_t>(bits);
      case 9:
        return static_cast<std::uint32_t>(bits);
      case 10:
        return static_cast<std::int64_t>(bits);
      case 11:
        return std::bit_cast<float>(static_cast<std::uint32_t>(bits));
      case 12:
        return std::bit_cast<double>(bits);
      case 13:
        return Value::timestamp(bits);
      case 14:
        return Decimal{static_cast<std::int32_t>(bits), static_cast<std::uint8_t>(number())};
      case 15:
        return Value::table(table(depth + 1));
      default:
        std::vector<Value> items(below(4));
        std::ranges::generate(items, [&] { return value(depth + 1); });
        return Value::array(items);
    }
  }

  std::mt19937_64 random_;
  std::deque<std::string> texts_;
  Buffer table_;
};

std::string encoded(const Properties& properties) {
  Buffer out;
  properties.encode(out);
  return std::string(out.view());
}

/// So many tables, each the only field of the one before.
std::string nested_tables(std::size_t depth) {
  Buffer out;
  constexpr std::size_t field_bytes = 6;
  for (std::size_t inner = depth; inner-- > 0;) {
    out.append("\0F"sv);
    put(out, static_cast<std::uint32_t>(inner * field_bytes));
  }
  return std::string(out.view());
}

TEST(AmqpCodec, WritesMethodsAsTheSpecificationDoes) {
  const QueueDeclare declare{0, "q", false, true, false, true, true, {"\1at\1"sv}};
  const std::string bytes = frame_of(258, declare);
  EXPECT_EQ(bytes,
            "\1\1\2\0\0\0\x11"
            "\0\x32\0\x0a"
            "\0\0\1q\x1a"
            "\0\0\0\4\1at\1\xce"sv);
  std::string_view input = bytes;
  EXPECT_EQ(frame_of(258, take_frame(input, 4096)->as<QueueDeclare>()), bytes);
  EXPECT_TRUE(input.empty());
  EXPECT_EQ(encoded({.content_type = "t", .delivery_mode = 2, .cluster_id = ""}),
            "\x90\4\1t\2\0"sv);
}

TEST(AmqpCodec, WaitsForTheWholeOfAFrame) {
  const std::string bytes = frame_of(1, BasicAck{7, true});
  for (std::size_t size = 0; size < bytes.size(); ++size) {
    std::string_view input(bytes.data(), size);
    EXPECT_FALSE(take_frame(input, 4096));
    EXPECT_EQ(input.size(), size);
  }
}

TEST(AmqpCodec, ReadsBackTablesAndProperties) {
  for (unsigned seed = 0; seed < 500; ++seed) {
    Chance chance(seed);
    const Table table = chance.table();
    Buffer out;
    ASSERT_TRUE(put_table(out, table).decode() == table) << seed;
    const Properties properties = chance.properties();
    const std::string bytes = encoded(properties);
    ASSERT_TRUE(Properties::decode(bytes) == properties) << seed;
    ASSERT_THROW(Properties::decode(bytes.substr(0, chance.below(bytes.size()))), ProtocolError);
    ASSERT_THROW(Properties::decode(bytes + '\0'), ProtocolError);
  }
}

TEST(AmqpCodec, BoundsNesting) {
  EXPECT_EQ(FieldTable{nested_tables(Value::max_depth)}.decode().size(), 1U);
  EXPECT_THROW(FieldTable{nested_tables(Value::max_depth + 1)}.decode(), ProtocolError);
  EXPECT_THROW(FieldTable{nested_tables(20'000)}.decode(), ProtocolError);
}

TEST(AmqpCodec, CutsAReplyTextBetweenCharacters) {
  std::string name;
  while (name.size() < 300) {
    name += "€";
  }
  const std::string text = ProtocolError(Reply::not_found, "a" + name).what();
  EXPECT_LE(text.size(), max_short_string);
  EXPECT_TRUE(text.starts_with("NOT_FOUND - a€") && text.ends_with("€...")) << text;
}

TEST(AmqpLedger, AgreesWithASet) {
  struct Entry {
    std::uint64_t tag;
    std::unique_ptr<int> delivery;
  };
  Chance chance(1);
  Ledger<Entry> ledger;
  std::set<std::uint64_t> model;
  for (std::uint64_t last = 1; last < 20'000; last += 1 + chance.below(2)) {
    ledger.add({last, std::make_unique<int>()});
    model.insert(last);
    const std::uint64_t tag =
        chance.below(200) == 0 ? 0 : last + 1 - chance.below(std::min<std::uint64_t>(last, 12));
    const bool multiple = chance.below(10) == 0;
    std::vector<Entry> taken;
    const bool is_known = model.contains(tag) || (tag == 0 && multiple);
    ASSERT_EQ(ledger.take(tag, multiple, taken), is_known) << last;
    if (!is_known) {
      continue;
    }
    const auto first = multiple ? model.begin() : model.find(tag);
    const auto end = tag == 0 ? model.end() : model.upper_bound(tag);
    ASSERT_TRUE(std::ranges::equal(taken, std::ranges::subrange(first, end), {}, &Entry::tag))
        << last;
    if (chance.below(8) == 0) {
      ledger.restore(std::move(taken));
    } else {
      model.erase(first, end);
    }
    ASSERT_EQ(ledger.empty() ? 0 : ledger.oldest().tag, model.empty() ? 0 : *model.begin());
  }
}

using AmqpMapping = ListenerTest;

TEST_F(AmqpMapping, LosesNothingOnTheWayThroughAQueue) {
  mq.queue("q");
  WirePeer peer = open();
  consume(peer, "q");
  for (unsigned seed = 0; seed < 500; ++seed) {
    Chance chance(seed);
    const Properties properties = chance.properties();
    const std::string body(seed % 50 == 0 ? 131064 * (seed / 50) + seed / 100 : seed, 'b');
    peer.write(publish_frames(1, "q", body, properties));
    peer.send(1, BasicAck{peer.expect<BasicDeliver>().tag, false});
    ASSERT_TRUE(peer.body() == body) << seed;
    ASSERT_EQ(peer.properties(), encoded(properties)) << seed;
  }
}

TEST_F(AmqpMapping, DeliversNativeHeadersThatAmqpCannotHoldAsText) {
  const std::string too_long(256, 'x');
  mq.queue("q").publish("", {.headers = {{"big", "18446744073709551615", HeaderType::uint64},

                                         {"x-amqp-message-id", too_long},
                                         {"x-amqp-delivery-mode", "2"}}});
  WirePeer peer = open();
  peer.call<BasicGetOk>(1, BasicGet{0, "q", true});
  peer.body();
  const auto properties = Properties::decode(peer.properties());
  EXPECT_EQ(properties.delivery_mode, 2);
  EXPECT_TRUE(properties.headers->decode() ==
              Table({{"big", "18446744073709551615"}, {"x-amqp-message-id", too_long}}));
}

TEST_F(AmqpMapping, CarriesTheDeepestTable) {
  mq.queue("q");
  WirePeer peer = open();
  const std::string table = nested_tables(Value::max_depth);
  const Properties properties{.headers = FieldTable{table}};
  peer.write(publish_frames(1, "q", "", properties));
  peer.call<BasicGetOk>(1, BasicGet{0, "q", true});
  peer.body();
  EXPECT_EQ(peer.properties(), encoded(properties));
}

}  // namespace
}  // namespace warren::amqp
