#include "shm/automaton.hpp"

#include <algorithm>
#include <warren/error.hpp>

namespace warren::shm {

std::optional<Automaton::Root> Automaton::find(std::string_view exchange) {
  // Read before the file is opened, so that the file is at least this new.
  const std::uint64_t edition = board_.broker().routes_edition.load(acquire);
  if (edition_ != edition) {
    Mapping newest;
    try {
      newest = Mapping(board_.directory().routes(), Mapping::Access::read);
    } catch (const Error& error) {
      if (error.code() == Errc::not_found) {
        board_.fail_retired();
      }
      throw;
    }
    board_.check_current();
    file_ = std::move(newest);
    routes_ = RoutesView(file_.data());
    edition_ = edition;
  }
  const RouteOffset root = routes_.find(0, Word(exchange)).child;
  const unsigned type = root == 0 ? 0 : routes_.node(root).type.load(acquire);
  if (type == 0) {
    return std::nullopt;
  }
  return Root{root, ExchangeType(type - 1), routes_.node(root).number.load(relaxed)};
}

[[gnu::flatten]] std::span<const QueueId> Automaton::match(Root root, std::string_view key) {
  queues_.clear();
  lists_ = 0;
  switch (root.type) {
    case ExchangeType::fanout:
      collect(root.node);
      lists_ = 2;  // A queue may be bound with several keys, all of which lead here.
      break;
    case ExchangeType::direct:
      if (const RouteOffset node = routes_.find(root.node, Word(key)).child; node != 0) {
        collect(node);
      }
      break;
    case ExchangeType::headers:
      break;
    case ExchangeType::topic:
      match_topic(root.node, key);
      break;
  }
  if (lists_ > 1 && queues_.size() > 1) {
    std::ranges::sort(queues_);
    queues_.erase(std::unique(queues_.begin(), queues_.end()), queues_.end());
  }
  return queues_;
}

std::vector<Automaton::Match> Automaton::explain(Root root, std::string_view key) {
  trace_.emplace();
  match(root, key);
  const auto trace = *std::exchange(trace_, std::nullopt);
  std::vector<Match> matches;
  for (auto [node, queue] : trace) {
    std::string& pattern = matches.emplace_back(Match{queue, {}}).key;
    // From the last word to the first, each written backwards.
    for (RouteOffset above = 0; node != root.node; node = above) {
      above = routes_.node(node).parent;
      const Node& parent = routes_.node(above);
      const std::string_view word = parent.star.load(acquire) == node   ? "*"
                                    : parent.hash.load(acquire) == node ? "#"
                                                                        : routes_.node(node).word();
      pattern.append(word.rbegin(), word.rend()).append(above == root.node ? 0 : 1, '.');
    }
    std::ranges::reverse(pattern);
  }
  return matches;
}

void Automaton::match_topic(RouteOffset root, std::string_view key) {
  states_.assign(1, root);
  enter_hash(routes_.node(root));
  for_each_word(key, [&](std::string_view text) {
    const Word word(text);
    states_.insert(states_.end(), hashes_.begin(), hashes_.end());
    // Whether a state leads on is hard to predict, so the loads start first and few branch on them.
    for (const RouteOffset from : states_) {
      routes_.prefetch_edge(from, word);
    }
    next_states_.resize(2 * states_.size(), boost::container::default_init);
    RouteOffset* next = next_states_.data();
    for (const RouteOffset from : states_) {
      const Node& node = routes_.node(from);
      *next = node.star.load(acquire);
      __builtin_prefetch(&routes_.node(*next));
      next += *next != 0 ? 1 : 0;
      if ((node.words.load(relaxed) & word.bit()) != 0) {
        *next = routes_.find(from, word).child;
        next += *next != 0 ? 1 : 0;
      }
    }
    next_states_.resize(next - next_states_.data());
    states_.swap(next_states_);
    for (const RouteOffset state : states_) {
      enter_hash(routes_.node(state));
    }
  });
  for (const RouteOffset state : states_) {
    collect(state);
  }
  for (const RouteOffset state : hashes_) {
    collect(state);
    in_hashes_[routes_.node(state).number.load(relaxed)] = 0;
  }
  hashes_.clear();
}

void Automaton::enter_hash(const Node& node) {
  // `#` may take no word, so reaching a node reaches the `#` after it.
  for (RouteOffset hash = node.hash.load(acquire); hash != 0;
       hash = routes_.node(hash).hash.load(acquire)) {
    const std::uint32_t number = routes_.node(hash).number.load(relaxed);
    if (number >= in_hashes_.size()) {
      in_hashes_.resize(2 * std::size_t{number} + 64);
    }
    if (std::exchange(in_hashes_[number], 1) != 0) {
      return;
    }
    hashes_.push_back(hash);
  }
}

void Automaton::collect(RouteOffset node) {
  RouteOffset offset = routes_.node(node).targets.load(acquire);
  lists_ += offset != 0 ? 1 : 0;
  for (; offset != 0; offset = routes_.at<Target>(offset).next.load(acquire)) {
    const QueueId queue = routes_.at<Target>(offset).queue;
    if (queues_.empty() || queues_.back() != queue) {
      queues_.push_back(queue);
    }
    if (trace_) [[unlikely]] {
      trace_->emplace_back(node, queue);
    }
  }
}

}  // namespace warren::shm
