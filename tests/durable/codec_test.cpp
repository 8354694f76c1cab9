#include <gtest/gtest.h>
#include <rapidcheck.h>

#include "client/queue_options.hpp"
#include "daemon/journal/entries.hpp"
#include "support/fails_with.hpp"

namespace warren::journal {
namespace {

/// Of any length in bits, so that each length of the encoding comes up.
std::uint64_t any_number() {
  return *rc::gen::resize(100, rc::gen::arbitrary<std::uint64_t>()) >>
         *rc::gen::resize(100, rc::gen::inRange(0, 64));
}

std::string any_text() {
  return *rc::gen::container<std::string>(any_number() % (shm::max_name_bytes + 1),
                                          rc::gen::arbitrary<char>());
}

bool coin() { return any_number() % 2 == 1; }

Change any_change(Tag tag) {
  Change change{tag, shm::QueueId(any_number())};
  if (change.is_of_exchange()) {
    change = {.tag = tag, .name = any_text()};
  }
  if (tag == Tag::bind || tag == Tag::unbind || tag >= Tag::bind_exchange) {
    change.binding = {any_text(), any_text(), ExchangeType(any_number() % 4),
                      std::string(any_number() % shm::max_arguments_bytes, 'a')};
  } else if (tag == Tag::declare_exchange) {
    const auto flag = [] { return coin() ? std::optional(coin()) : std::nullopt; };
    change.definition = {
        ExchangeType(any_number() % 4),
        {flag(), flag(), flag(), coin() ? std::optional(any_text()) : std::nullopt}};
  } else if (tag == Tag::declare) {
    change.name = any_text();
    detail::for_each_option([&]<class T>(const char*, std::optional<T> QueueOptions::* member) {
      std::optional<T>& option = change.options.*member;
      if (coin()) {
        return;
      }
      if constexpr (std::is_same_v<T, DeadLetter>) {
        option = coin() ? DeadLetter(any_text()) : DeadLetter::exchange(any_text());
        option->key = coin() ? std::optional(any_text()) : std::nullopt;
        option->may_drop = coin();
      } else if constexpr (std::is_same_v<T, std::string>) {
        option = any_text() + any_text() + any_text() + any_text();
      } else if constexpr (std::is_same_v<T, Timeout>) {
        option = std::chrono::nanoseconds(any_number() >> 1);
      } else {
        option = static_cast<T>(any_number());
      }
    });
  }
  return change;
}

/// An entry of any kind but a run, which follows from the positions of the messages.
struct Entry {
  Change change{};
  Position position{};
  std::string envelope{};
  std::optional<std::uint64_t> expiry{};
  bool line_aligned = false;
  std::string body{};

  auto fields() const {
    return std::tie(change.tag, change.queue, change.name, change.options, change.binding,
                    change.definition, position, envelope, expiry, line_aligned, body);
  }
  bool operator==(const Entry& other) const { return fields() == other.fields(); }
};

std::vector<Entry> write_any(EntryWriter& writer) {
  std::vector<Entry> entries;
  Position position{shm::QueueId(1)};
  for (int left = *rc::gen::inRange(0, 30); left > 0; --left) {
    const Tag tag = *rc::gen::element(Tag::declare, Tag::remove, Tag::bind, Tag::unbind, Tag::acks,
                                      Tag::declare_exchange, Tag::remove_exchange,
                                      Tag::bind_exchange, Tag::unbind_exchange, Tag::message,
                                      Tag::message, Tag::message, Tag::message);
    if (coin()) {
      position = {shm::QueueId(any_number() | 1), any_number(), any_number(), any_number()};
    }
    if (tag == Tag::acks) {
      writer.add_acks(position, position.turn);
      entries.push_back({{tag}, position});
    } else if (tag != Tag::message) {
      writer.add(entries.emplace_back(any_change(tag)).change);
    } else {
      const Entry entry{{tag},
                        position,
                        coin() ? any_text() : "",
                        coin() ? std::optional(any_number()) : std::nullopt,
                        coin(),
                        any_text()};
      // A body may be freed while it is being copied, and then leaves no trace.
      const bool whole = any_number() % 4 != 1;
      writer.add(position, {entry.envelope, entry.expiry, entry.line_aligned}, entry.body.size(),
                 [&](std::byte* to) {
                   entry.body.copy(reinterpret_cast<char*>(to), entry.body.size());
                   return whole;
                 });
      entries.insert(entries.end(), whole ? 1 : 0, entry);
      ++position.number;
    }
  }
  return entries;
}

std::vector<Entry> read_all(std::string_view bytes) {
  std::vector<Entry> entries;
  Position next;
  for (EntryReader reader(bytes); !reader.rest().empty();) {
    if (const Tag tag = reader.tag(); tag == Tag::run) {
      next = reader.position();
    } else if (tag == Tag::message) {
      const StoredMessage message = reader.message();
      entries.push_back({{tag},
                         next,
                         std::string(message.envelope),
                         message.expiry,
                         message.line_aligned,
                         std::string(message.body)});
      ++next.number;
    } else {
      entries.push_back(tag == Tag::acks ? Entry{{tag}, reader.position()}
                                         : Entry{reader.change(tag)});
      next = {};
    }
  }
  return entries;
}

std::string bytes_in(EntryWriter& writer) {
  const std::span<char> frame = writer.frame(0).subspan(sizeof(FrameHeader));
  return {frame.data(), frame.size()};
}

void check_property(void (*property)()) {
  rc::detail::TestParams seeded;
  seeded.seed = GTEST_FLAG_GET(random_seed);
  const auto result = rc::detail::checkTestable(property, rc::detail::TestMetadata(), seeded);
  std::ostringstream report;
  rc::detail::printResultMessage(result, report);
  EXPECT_TRUE(result.is<rc::detail::SuccessResult>()) << report.str();
}

TEST(EntryCodec, ReadsBackWhatItWrote) {
  check_property([] {
    EntryWriter writer;
    write_any(writer);
    writer.clear();
    std::vector<Entry> entries = write_any(writer);
    EntryWriter more;
    const std::vector<Entry> later = write_any(more);
    entries.insert(entries.end(), later.begin(), later.end());
    writer.add(more);
    RC_ASSERT(static_cast<bool>(read_all(bytes_in(writer)) == entries));
  });
}

TEST(EntryCodec, ReadsNoPartOfAnEntryAsAWholeOne) {
  check_property([] {
    EntryWriter writer;
    std::vector<Entry> entries = write_any(writer);
    RC_PRE(!entries.empty());
    std::vector<Entry> read;
    try {
      read = read_all(bytes_in(writer).substr(0, any_number() % writer.size()));
    } catch (const Error& error) {
      RC_ASSERT(error.code() == Errc::storage);
    }
    RC_ASSERT(read.size() < entries.size());
    entries.resize(read.size());
    RC_ASSERT(static_cast<bool>(read == entries));
  });
}

TEST(EntryCodec, RefusesUnknownTagsAndOptionsAndEndlessNumbers) {
  using namespace std::string_literals;
  for (const std::string& bytes :
       {"\0"s, "\14"s, "\1\1\1q\1\3new\1"s, "\2" + std::string(11, '\x80')}) {
    EXPECT_ERROR(read_all(bytes), Errc::storage, "malformed");
  }
}

}  // namespace
}  // namespace warren::journal
