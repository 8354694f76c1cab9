#include <algorithm>
#include <array>
#include <fstream>
#include <map>
#include <random>
#include <set>

#include "api/embedded_test.hpp"
#include "api/naive_topic.hpp"

namespace warren::test {
namespace {

struct Case {
  std::string pattern;
  std::string key;
  bool matches = false;
};

/// Fields may be empty or end in a space, so nothing is trimmed.
std::vector<Case> recorded_cases() {
  std::ifstream file(TOPIC_CASES_PATH);
  std::vector<Case> cases;
  Case row;
  for (std::string verdict; std::getline(file, row.pattern, '\t') &&
                            std::getline(file, row.key, '\t') && std::getline(file, verdict);) {
    row.matches = verdict.starts_with('1');
    cases.push_back(row);
  }
  EXPECT_EQ(cases.size(), 2990U);
  return cases;
}

std::string repeated(std::string_view words, int times) {
  std::string text(words);
  for (int i = 1; i < times; ++i) {
    text.append(".").append(words);
  }
  return text;
}

class Topics : public EmbeddedTest {
 public:
  std::string random_words(std::size_t most) {
    static constexpr std::array words{"a", "b", "c", "a", "b", "", "ab", "*", "*", "#", "#", "a*"};
    std::string text;
    for (auto left = random() % (most + 1); left > 0; --left) {
      text.append(words.at(random() % words.size())).append(left > 1 ? "." : "");
    }
    return text;
  }

  Exchange topics = mq.topic("topics");
  std::mt19937 random{1};
};

TEST_F(Topics, EachPatternAloneAgreesWithRabbitMq) {
  const auto queue = mq.queue("q");
  for (const auto& [pattern, key, matches] : recorded_cases()) {
    queue.bind(topics, pattern);
    EXPECT_EQ(topics.publish(key, "x"), matches ? 1U : 0U) << pattern << " / " << key;
    EXPECT_EQ(topic_matches(pattern, key), matches) << pattern << " / " << key;
    queue.unbind(topics, pattern);
  }
}

TEST_F(Topics, AllPatternsTogetherAgreeWithRabbitMq) {
  const auto cases = recorded_cases();
  std::map<std::string, Queue> queues;
  for (const auto& row : cases) {
    if (!queues.contains(row.pattern)) {
      queues.emplace(row.pattern, topics.subscribe(row.pattern));
    }
  }
  for (const auto& [pattern, key, matches] : cases) {
    EXPECT_EQ(std::ranges::count(topics.route(key), queues.at(pattern).name()), matches ? 1 : 0)
        << pattern << " / " << key;
  }
}

TEST_F(Topics, AgreeWithANaiveMatcherWhileBindingsComeAndGo) {
  std::set<std::pair<std::string, std::string>> bindings;  // queue, pattern
  auto publisher = topics.publisher();
  std::map<std::string, Queue> queues;
  for (const auto& name : numbers(0, 29)) {
    queues.emplace(name, mq.queue(name));
  }
  std::map<std::string, std::uint64_t> sent;
  for (int step = 0; step < 2400; ++step) {
    // The table swells and empties by turns, so that its file both grows and is compacted.
    const bool swelling = step / 200 % 2 == 0;
    if (bindings.empty() || random() % 10 < (swelling ? 7U : 2U)) {
      const auto& [name, pattern] =
          *bindings.emplace(std::to_string(random() % queues.size()), random_words(5)).first;
      queues.at(name).bind(topics, pattern);
    } else {
      const auto chosen = std::next(bindings.begin(), static_cast<int>(random() % bindings.size()));
      queues.at(chosen->first).unbind(topics, chosen->second);
      bindings.erase(chosen);
    }
    for (const std::size_t most_words : {2, 7}) {
      const auto key = random_words(most_words);
      Texts expected;
      for (const auto& [name, pattern] : bindings) {
        if ((expected.empty() || expected.back() != name) && topic_matches(pattern, key)) {
          expected.push_back(name);
          ++sent[name];
        }
      }
      ASSERT_EQ(topics.route(key), expected) << "step " << step << ", key " << key;
      ASSERT_EQ(publisher.publish(key, "x"), expected.size()) << "step " << step << ", key " << key;
    }
  }
  for (const auto& [name, queue] : queues) {
    EXPECT_EQ(queue.stats().ready, sent[name]) << name;
  }
}

// A matcher that backtracks, or that determinises without a budget, never finishes these.
TEST_F(Topics, CrossingWildcardsMatchInBoundedTime) {
  const auto key = repeated("a", 128);
  mq.queue("hashes").bind(topics, repeated("#", 128));
  mq.queue("stars").bind(topics, repeated("*", 128));
  mq.queue("mixed").bind(topics, repeated("#.a", 64));
  mq.queue("never")
      .bind(topics, repeated("#.a", 63) + ".b")
      .bind(topics, repeated("#", 127) + ".b");
  for (const auto& word : numbers(1, 1000)) {
    mq.queue("numbers").bind(topics, "#." + word + ".#");
  }
  EXPECT_EQ(topics.route(key), (Texts{"hashes", "mixed", "stars"}));
  EXPECT_EQ(topics.route(std::string(255, '.')), Texts{"hashes"});
  EXPECT_EQ(topics.publish("1.2.3.500.1000", "x"), 2U);
}

TEST_F(Topics, APublisherStaysRightOverMoreKeysThanItCaches) {
  const auto sevens = topics.subscribe("*.7");
  auto publisher = topics.publisher();
  for (int i = 0; i < 40'000; ++i) {
    const auto key = std::to_string(i % 20'000 / 10) + "." + std::to_string(i % 10);
    ASSERT_EQ(publisher.publish(key, "x"), i % 10 == 7 ? 1U : 0U) << key;
  }
  EXPECT_EQ(sevens.stats().ready, 4000U);
}

}  // namespace
}  // namespace warren::test
