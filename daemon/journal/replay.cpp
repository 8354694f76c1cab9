#include "daemon/journal/replay.hpp"

#include <fcntl.h>
#include <sys/mman.h>

#include "client/outlet.hpp"
#include "shm/confirm.hpp"

namespace warren::journal {

namespace {

using detail::Verb;

/// Empty if there is no journal.
shm::File open_journal(const DataDirectory& data) {
  shm::File file(::open(data.journal().c_str(), O_RDONLY | O_CLOEXEC));
  if (!file && errno != ENOENT) {
    throw DiskError("open", data.journal());
  }
  return file;
}

shm::Mapping map_journal(const shm::File& file, const std::string& path) {
  if (file.size() < sizeof(FileHeader)) {
    return {};
  }
  shm::Mapping mapping(file, shm::Mapping::Access::read, path);
  // This fails where reading the mapping would raise SIGBUS.
  if (TEMP_FAILURE_RETRY(::madvise(mapping.data(), mapping.size(), MADV_POPULATE_READ)) != 0) {
    throw DiskError("read", path, errno == EFAULT ? EIO : errno);
  }
  return mapping;
}

/// `to` names the destination.
void restore_bindings(const StoredBindings& bindings, detail::Request to,
                      const Requester& request) {
  to.verb = Verb::bind;
  for (const StoredBinding& binding : bindings) {
    to.exchange = binding.exchange;
    to.key = binding.key;
    to.arguments = binding.arguments;
    request(to);
  }
}

void restore_exchanges(const Contents& contents, const Requester& request) {
  std::vector<const StoredBindings*> of_queues;
  of_queues.reserve(contents.queues().size());
  for (const auto& [id, queue] : contents.queues()) {
    of_queues.push_back(&queue.bindings);
  }
  const auto exchanges = contents.exchanges().needed(of_queues);
  for (const auto& [name, exchange] : exchanges) {
    request({.verb = Verb::declare_exchange,
             .exchange = name,
             .type = exchange.definition.type,
             .exchange_options = exchange.definition.options});
  }
  for (const auto& [name, exchange] : exchanges) {
    restore_bindings(exchange.bindings, {.destination = name}, request);
  }
}

std::uint64_t restore_messages(const StoredQueue& stored, shm::Board& board, shm::QueueId id) {
  using namespace std::chrono;
  detail::Outlet outlet(std::make_shared<shm::Segment>(board, id), shm::Producer::Tenure::restore);
  const shm::Time now = shm::Clock::now();
  const std::int64_t wall = floor<microseconds>(system_clock::now().time_since_epoch()).count();
  constexpr std::int64_t century = microseconds(years(100)).count();
  std::uint64_t count = 0;
  stored.for_each_message([&](const StoredMessage& message) {
    // Delivery does not wait for the journal, so any of them may have been seen.
    shm::Draft draft{.body = message.body,
                     .envelope = message.envelope,
                     .redelivered = true,
                     .lent = message.line_aligned};
    if (message.expiry) {
      const auto left = static_cast<std::int64_t>(*message.expiry - wall);
      draft.expiry = now + microseconds(std::clamp<std::int64_t>(left, 0, century));
    }
    if (outlet.producer.reserve(draft) != shm::Room::enough) {
      fail(
          Errc::full,
          "the journal's backlog does not fit in memory: queue {:?} ran out after {} messages, "
          "with a memory limit of {}; the journal is left as it is; raise --memory, or enlarge the "
          "tmpfs of {:?}",
          stored.name, count, size_text(board.memory_limit()), board.directory().path());
    }
    outlet.producer.fill(draft);
    outlet.producer.commit();
    ++count;
  });
  return count;
}

}  // namespace

void replay(const DataDirectory& data, Contents::Damage damage, shm::Board& board,
            const Requester& request, const daemon::Log& log) {
  const shm::File file = open_journal(data);
  if (!file) {
    return;
  }
  const shm::Mapping mapping = map_journal(file, data.journal());
  const std::string_view bytes(reinterpret_cast<const char*>(mapping.data()), mapping.size());
  const Contents contents(bytes, data.journal(), damage);
  restore_exchanges(contents, request);
  std::uint64_t messages = 0;
  for (const auto& [old_id, stored] : contents.queues()) {
    const auto id = shm::QueueId(
        request({.verb = Verb::declare_queue, .name = stored.name, .options = stored.options}).id);
    restore_bindings(stored.bindings, {.queue = id}, request);
    messages += restore_messages(stored, board, id);
  }
  for (const auto& [from, to] : contents.skipped()) {
    log(LogLevel::warning, "skipped the damaged bytes {} to {} of {:?}", from, to, data.journal());
  }
  if (!contents.skipped().empty()) {
    log(LogLevel::warning, "the damaged journal is kept as {:?}", data.keep_damaged());
    shm::expect_sweeps(board);  // So that it is replaced even if no queue is left.
  }
  board.broker().replayed_from.store(Contents::writer_of(bytes, data.journal(), damage).value_or(0),
                                     shm::relaxed);
  log(LogLevel::info, "recovered {} queues and {} messages from {:?}", contents.queues().size(),
      messages, data.journal());
}

void check_ownership(const DataDirectory& data, Contents::Damage damage, const shm::Board& board) {
  const shm::File file = open_journal(data);
  if (!file) {
    return;
  }
  std::array<char, sizeof(FileHeader)> header{};
  if (::pread(file.fd(), header.data(), header.size(), 0) < 0) {
    throw DiskError("read", data.journal());
  }
  const auto writer = Contents::writer_of({header.data(), header.size()}, data.journal(), damage);
  if (!writer) {
    data.keep_damaged();
    shm::expect_sweeps(board);
  } else if (writer != board.broker().instance &&
             writer != board.broker().replayed_from.load(shm::relaxed)) {
    fail(Errc::conflict,
         "the journal {:?} is not that of the broker in {:?}, and is left as it is; choose another "
         "directory with --data, or discard that broker's queues for the journal's with --reset",
         data.journal(), board.directory().path());
  }
}

}  // namespace warren::journal
