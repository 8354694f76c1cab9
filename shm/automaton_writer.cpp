#include "shm/automaton_writer.hpp"

#include <fcntl.h>

#include <boost/container/small_vector.hpp>

#include "shm/fail.hpp"

namespace warren::shm {

namespace {

/// A quarter of the file is edges. A node takes four times the bytes of its edge or more, so the
/// table is never over three quarters full.
constexpr std::uint64_t edge_bytes(std::uint64_t file_bytes) { return file_bytes / 4; }

/// A key of dots alone has the most words.
constexpr std::uint64_t max_change_bytes = (max_name_bytes + 3) * (sizeof(Node) + 8);
/// The shortest argument, `"":0,`, takes three nodes and a target.
constexpr std::uint64_t bytes_per_argument_byte = (3 * (sizeof(Node) + 8) + sizeof(Target)) / 5 + 1;

}  // namespace

AutomatonWriter::AutomatonWriter(Board& board, std::uint64_t bytes)
    : board_(board),
      file_(board.directory(), board.directory().routes(), NewFile::Writers::daemon),
      used_(sizeof(RoutesHeader) + edge_bytes(bytes)) {
  if (bytes > std::uint64_t{1} << 32) {
    fail(Errc::limit, "the bindings' keys need over 4 GiB of routes; unbind some");
  }
  errno = ::posix_fallocate(file_.file().fd(), 0, static_cast<off_t>(bytes));
  if (errno != 0) {
    fail_errno("cannot make {} of routes", size_text(bytes));
  }
  file_.write(object_bytes(RoutesHeader{Stamp::current(), edge_bytes(bytes) / 8 - 1, 0}));
  mapping_ = Mapping(file_.file(), Mapping::Access::write, file_.draft_path());
  routes_ = RoutesView(mapping_.data());
}

bool AutomatonWriter::has_room(std::size_t argument_bytes) const noexcept {
  return used_ + max_change_bytes + argument_bytes * bytes_per_argument_byte <= bytes();
}

bool AutomatonWriter::is_half_empty(std::size_t argument_bytes) const noexcept {
  return has_room(argument_bytes) && 2 * (bytes() - used_) >= bytes() - edge_bytes(bytes());
}

void AutomatonWriter::publish() {
  file_.publish();
  board_.broker().routes_edition.fetch_add(1, acq_rel);
  announce();
}

RouteOffset AutomatonWriter::allocate(std::size_t bytes) noexcept {
  return std::exchange(used_, used_ + round_up(bytes, 8));
}

RouteOffset AutomatonWriter::add_node(RouteOffset parent, std::string_view word) noexcept {
  const RouteOffset offset = allocate(sizeof(Node) + word.size());
  Node& node = routes_.node(offset);
  node.parent = parent;
  node.word_bytes = word.copy(reinterpret_cast<char*>(&node + 1), word.size());
  return offset;
}

RouteOffset AutomatonWriter::child(RouteOffset parent, std::string_view text) noexcept {
  const Word word(text);
  auto [edge, tag, found] = routes_.find(parent, word);
  if (found == 0) {
    found = add_node(parent, text);
    edge->store(tag | found, release);
    if (parent != 0) {
      routes_.node(parent).words.fetch_or(word.bit(), release);
    }
  }
  return found;
}

RouteOffset AutomatonWriter::wildcard(RouteOffset parent, bool is_hash) noexcept {
  Atomic<RouteOffset>& link = is_hash ? routes_.node(parent).hash : routes_.node(parent).star;
  if (link.load(relaxed) == 0) {
    const RouteOffset node = add_node(parent, {});
    routes_.node(node).number.store(is_hash ? hash_nodes_++ : 0, relaxed);
    link.store(node, release);
  }
  return link.load(relaxed);
}

void AutomatonWriter::declare(std::string_view exchange, const ExchangeDefinition& definition,
                              std::uint32_t counter) {
  using Flag = Declaration::Flag;
  const auto flag = [](std::optional<bool> option) {
    return !option ? Flag::unset : *option ? Flag::on : Flag::off;
  };
  const auto& [durable, auto_delete, internal, alternate] = definition.options;
  const RouteOffset offset = allocate(sizeof(Declaration));
  routes_.at<Declaration>(offset) = {definition.type,   flag(durable),
                                     flag(auto_delete), flag(internal),
                                     counter,           alternate ? child(0, *alternate) : 0};
  routes_.node(child(0, exchange)).number.store(offset, release);
}

void AutomatonWriter::remove(std::string_view exchange) const {
  routes_.node(routes_.find(0, Word(exchange)).child).number.store(0, release);
}

Targets AutomatonWriter::bind(std::string_view exchange, const Pattern& pattern,
                              const Destination& destination) {
  const RouteOffset root = child(0, exchange);
  boost::container::small_vector<RouteOffset, 8> leaves;
  for_each_leaf(
      root, routes_.at<Declaration>(routes_.node(root).number.load(relaxed)).type, pattern,
      [&](RouteOffset parent, std::string_view word) { return child(parent, word); },
      [&](RouteOffset parent, bool is_hash) { return wildcard(parent, is_hash); },
      [&](RouteOffset leaf) { leaves.push_back(leaf); });
  const auto* queue = std::get_if<QueueId>(&destination);
  const std::uint64_t word =
      queue != nullptr ? raw(*queue) | (pattern.arguments.empty() ? 0 : Target::may_repeat)
                       : child(0, std::get<std::string>(destination)) | Target::is_exchange;
  const Targets targets{static_cast<RouteOffset>(used_), static_cast<std::uint32_t>(leaves.size())};
  for (const RouteOffset leaf : leaves) {
    add_target(leaf, word);
  }
  return targets;
}

void AutomatonWriter::add_target(RouteOffset node, std::uint64_t destination) noexcept {
  const RouteOffset offset = allocate(sizeof(Target));
  Atomic<RouteOffset>& first = routes_.node(node).targets;
  auto& target = routes_.at<Target>(offset);
  target.destination = destination;
  target.link = node + offsetof(Node, targets);
  const RouteOffset next = first.load(relaxed);
  target.next.store(next, relaxed);
  if (next != 0) {
    routes_.at<Target>(next).link = offset + offsetof(Target, next);
  }
  first.store(offset, release);
}

void AutomatonWriter::unbind(Targets targets) const {
  for (const Target& target : std::span(&routes_.at<Target>(targets.first), targets.count)) {
    // A reader that is at this target still finds the rest of the list from it.
    const RouteOffset next = target.next.load(relaxed);
    routes_.at<Atomic<RouteOffset>>(target.link).store(next, release);
    if (next != 0) {
      routes_.at<Target>(next).link = target.link;
    }
  }
}

}  // namespace warren::shm
