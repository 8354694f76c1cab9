#pragma once

// The definition of routing, written for clarity alone, and random changes to hold a broker to it.

#include <functional>
#include <map>
#include <random>
#include <set>
#include <warren/warren.hpp>

#include "api/messages.hpp"

namespace warren::test {

struct NaiveRouter {
  struct Subject {
    std::string exchange;
    Texts keys;
    Table headers;
  };
  struct Way {
    std::set<std::string> queues;
    std::vector<Binding> bindings;
  };

  Way route(const Subject& message) const;
  void bind(const Binding& binding);
  /// Removes the bindings for which `goes` holds, and the auto-delete exchanges that this empties.
  void unbind_if(const std::function<bool(const Binding&)>& goes);
  void remove(const std::string& name, Binding::Kind kind);
  void reboot();

  std::map<std::string, ExchangeDefinition> exchanges;
  std::map<std::string, bool> is_durable_queue;
  std::vector<Binding> bindings;
};

/// Makes the same random changes to a broker and to a naive router.
class Rewiring {
 public:
  explicit Rewiring(unsigned seed) : random_(seed) {}

  NaiveRouter& model() noexcept { return model_; }
  void change(const Client& mq);
  /// Empty if there is no exchange.
  std::optional<NaiveRouter::Subject> any_message();
  void expect_listings(const Client& mq) const;

 private:
  std::size_t below(std::size_t bound) { return random_() % bound; }
  std::string any_name(char letter) { return letter + std::to_string(below(6)); }
  std::string any_key(const Texts& words);
  Table any_headers();
  void declare(const Client& mq);
  void bind(const Client& mq);

  std::mt19937 random_;
  NaiveRouter model_;
};

/// A line for each, sorted.
Texts lines_of(const std::vector<Binding>& bindings);

}  // namespace warren::test
