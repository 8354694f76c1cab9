#include "shm/automaton_writer.hpp"

#include <fcntl.h>

#include "shm/fail.hpp"

namespace warren::shm {

namespace {

/// A quarter of the file is edges. A node takes four times the bytes of its edge or more, so the
/// table is never over three quarters full.
constexpr std::uint64_t edge_bytes(std::uint64_t file_bytes) { return file_bytes / 4; }

/// A key of dots alone has the most words.
constexpr std::uint64_t max_change_bytes = (max_name_bytes + 3) * (sizeof(Node) + 8);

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

bool AutomatonWriter::has_room() const noexcept { return used_ + max_change_bytes <= bytes(); }

bool AutomatonWriter::is_half_empty() const noexcept {
  return has_room() && 2 * (bytes() - used_) >= bytes() - edge_bytes(bytes());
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

void AutomatonWriter::declare(std::string_view exchange, ExchangeType type, std::uint32_t counter) {
  Node& root = routes_.node(child(0, exchange));
  root.number.store(counter, relaxed);
  root.type.store(raw(type) + 1, release);
}

void AutomatonWriter::remove(std::string_view exchange) const {
  routes_.node(routes_.find(0, Word(exchange)).child).type.store(0, release);
}

RouteOffset AutomatonWriter::bind(std::string_view exchange, std::string_view key, QueueId queue) {
  RouteOffset node = child(0, exchange);
  const auto type = ExchangeType(routes_.node(node).type.load(relaxed) - 1);
  if (type == ExchangeType::direct) {
    node = child(node, key);
  } else if (type == ExchangeType::topic) {
    for_each_word(key, [&](std::string_view word) {
      node = word == "*" || word == "#" ? wildcard(node, word == "#") : child(node, word);
    });
  }

  const RouteOffset offset = allocate(sizeof(Target));
  Atomic<RouteOffset>& first = routes_.node(node).targets;
  auto& target = routes_.at<Target>(offset);
  target.queue = queue;
  target.link = node + offsetof(Node, targets);
  const RouteOffset next = first.load(relaxed);
  target.next.store(next, relaxed);
  if (next != 0) {
    routes_.at<Target>(next).link = offset + offsetof(Target, next);
  }
  first.store(offset, release);
  return offset;
}

void AutomatonWriter::unbind(RouteOffset target) const {
  // A reader that is at this target still finds the rest of the list from it.
  const RouteOffset link = routes_.at<Target>(target).link;
  const RouteOffset next = routes_.at<Target>(target).next.load(relaxed);
  routes_.at<Atomic<RouteOffset>>(link).store(next, release);
  if (next != 0) {
    routes_.at<Target>(next).link = link;
  }
}

}  // namespace warren::shm
