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
  return root_at(routes_.find(0, Word(exchange)).child);
}

std::optional<Automaton::Root> Automaton::root_at(RouteOffset node) const noexcept {
  // Pairs with AutomatonWriter::declare.
  const RouteOffset declaration = node == 0 ? 0 : routes_.node(node).number.load(acquire);
  if (declaration == 0) {
    return std::nullopt;
  }
  return Root{routes_.at<Declaration>(declaration), node};
}

ExchangeDefinition Automaton::definition(const Root& root) const {
  const auto option = [](Declaration::Flag flag) {
    return flag == Declaration::Flag::unset ? std::nullopt
                                            : std::optional(flag == Declaration::Flag::on);
  };
  ExchangeDefinition defined{
      root.type, {option(root.durable), option(root.auto_delete), option(root.internal)}};
  if (root.alternate != 0) {
    defined.options.alternate = routes_.node(root.alternate).word();
  }
  return defined;
}

[[gnu::flatten]] std::span<const QueueId> Automaton::match(
    const Root& root, std::string_view key, std::span<const std::string_view> more_keys,
    std::span<const Header> headers) {
  queues_.clear();
  onward_.clear();
  lists_ = 0;
  has_read_headers_ = false;
  const Subject subject{key, more_keys, headers};
  visit(root, subject);
  if (!onward_.empty()) [[unlikely]] {
    visit_onward(root, subject);
  }
  if (lists_ > 1 && queues_.size() > 1) {
    std::ranges::sort(queues_);
    queues_.erase(std::unique(queues_.begin(), queues_.end()), queues_.end());
  }
  return queues_;
}

void Automaton::visit(const Root& root, const Subject& subject) {
  earlier_queues_ = queues_.size();
  const std::size_t earlier_exchanges = onward_.size();
  if (root.type == ExchangeType::fanout) {
    collect(root.node);
    lists_ += 2;  // A queue may be bound with several keys, all of which lead here.
  } else if (root.type == ExchangeType::headers) {
    match_headers(root.node, subject.headers);
  } else {
    for (std::size_t index = 0; index <= subject.more_keys.size(); ++index) {
      match_key(root, index == 0 ? subject.key : subject.more_keys[index - 1]);
    }
  }
  const bool took_alternate =
      root.alternate != 0 && onward_.size() == earlier_exchanges && take_alternate(root);
  if (trace_) [[unlikely]] {
    trace_->steps.push_back({routes_.node(root.node).word(), root, took_alternate});
  }
}

bool Automaton::take_alternate(const Root& root) {
  if (std::ranges::any_of(std::span(queues_).subspan(earlier_queues_),
                          [&](QueueId queue) { return !exists_ || exists_(queue); })) {
    return false;
  }
  onward_.push_back(root.alternate);
  return true;
}

void Automaton::visit_onward(const Root& first, const Subject& subject) {
  const auto is_first_visit = [&, journey = ++journey_](const Root& root) {
    visited_.resize(std::max<std::size_t>(visited_.size(), root.counter + 1));
    return std::exchange(visited_[root.counter], journey) != journey;
  };
  is_first_visit(first);
  for (std::size_t next = 0; next < onward_.size();) {
    if (const auto root = root_at(onward_[next++]); root && is_first_visit(*root)) {
      visit(*root, subject);
    }
  }
}

Automaton::Trace Automaton::explain(const Root& root, std::string_view key,
                                    std::span<const std::string_view> more_keys,
                                    std::span<const Header> headers) {
  trace_.emplace();
  match(root, key, more_keys, headers);
  Trace trace = std::exchange(trace_, std::nullopt).value_or(Trace());
  std::ranges::sort(trace.nodes);
  return trace;
}

bool Automaton::has_matched(const Trace& trace, const Root& root, const Pattern& pattern) const {
  bool matched = false;
  for_each_leaf(
      root.node, root.type, pattern,
      [&](RouteOffset parent, std::string_view word) {
        return parent == 0 ? 0 : routes_.find(parent, Word(word)).child;
      },
      [&](RouteOffset parent, bool is_hash) {
        const Node& node = routes_.node(parent);
        return parent == 0 ? 0 : (is_hash ? node.hash : node.star).load(acquire);
      },
      [&](RouteOffset leaf) { matched |= std::ranges::binary_search(trace.nodes, leaf); });
  return matched;
}

void Automaton::match_key(const Root& root, std::string_view key) {
  if (root.type == ExchangeType::topic) {
    match_topic(root.node, key);
  } else if (const RouteOffset node = routes_.find(root.node, Word(key)).child; node != 0) {
    collect(node);
  }
}

void Automaton::match_headers(RouteOffset root, std::span<const Header> headers) {
  if (!std::exchange(has_read_headers_, true)) {
    headers_.clear();
    for (const Header& header : headers) {
      headers_.push_back(&header);
    }
    std::ranges::sort(headers_, {}, [](const Header* at) { return std::pair(at->name, at); });
    headers_.erase(std::ranges::unique(headers_, {}, &Header::name).begin(), headers_.end());
  }
  const auto enter = [&](RouteOffset node) {
    if (node != 0) {
      next_states_.push_back(node);
    }
  };
  // A state stays in the set, since a binding need not name every header.
  states_.assign(1, root);
  for (const Header* header : headers_) {
    const Word name(header->name);
    std::optional<std::pair<Word, Word>> value;
    next_states_.clear();
    for (const RouteOffset from : states_) {
      const bool may_lead_on = (routes_.node(from).words.load(relaxed) & name.bit()) != 0;
      const RouteOffset named = may_lead_on ? routes_.find(from, name).child : 0;
      if (named == 0) {
        continue;
      }
      if (!value) {
        const Comparable comparable(*header);
        value.emplace(comparable.kind, comparable.text);
      }
      enter(routes_.node(named).star.load(acquire));
      const RouteOffset kind = routes_.find(named, value->first).child;
      enter(kind == 0 ? 0 : routes_.find(kind, value->second).child);
    }
    states_.insert(states_.end(), next_states_.begin(), next_states_.end());
  }
  for (const RouteOffset state : states_) {
    collect(state);
  }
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
  if (trace_) [[unlikely]] {
    trace_->nodes.push_back(node);
  }
  for (; offset != 0; offset = routes_.at<Target>(offset).next.load(acquire)) {
    const std::uint64_t destination = routes_.at<Target>(offset).destination;
    if (destination < Target::may_repeat) [[likely]] {
      if (queues_.size() == earlier_queues_ || queues_.back() != QueueId(destination)) {
        queues_.push_back(QueueId(destination));
      }
    } else if ((destination & Target::is_exchange) != 0) {
      onward_.push_back(static_cast<RouteOffset>(destination));
    } else {
      queues_.push_back(QueueId(destination - Target::may_repeat));
      ++lists_;
    }
  }
}

}  // namespace warren::shm
