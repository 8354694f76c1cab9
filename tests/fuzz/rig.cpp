#include "fuzz/rig.hpp"

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <random>

#include "daemon/journal/contents.hpp"

namespace warren::fuzz {

using detail::Verb;

void require(bool condition, std::string_view failure) {
  if (!condition) {
    std::fputs(text("warren failed: {:?}\n", failure).c_str(), stderr);
    std::abort();
  }
}

std::string edited(std::string bytes, Input& input) {
  for (std::size_t edits = pick(input, 4); edits > 0; --edits) {
    const std::size_t at = pick(input, bytes.size() + 1);
    // One byte for another usually leaves the message well formed.
    const bool swaps = pick(input, 4) != 0;
    const std::size_t erased = swaps ? 1 : pick(input, 10);
    bytes.replace(at, erased, input.ConsumeBytesAsString(swaps ? 1 : pick(input, 256)));
  }
  return bytes;
}

BrokerOptions options_in(const test::ScratchDir& scratch) {
  BrokerOptions options{.dir = scratch.path() / "broker", .memory = 4 << 20};
  options.data = scratch.path();
  return options;
}

void require_no_error(LogLevel level, std::string_view line) {
  require(level != LogLevel::error || line.starts_with("the journal no longer follows"), line);
}

void require_sound_journal(const test::ScratchDir& scratch) {
  const std::string path = scratch.path() / "journal";
  if (std::filesystem::exists(path)) {
    const shm::Mapping file(path, shm::Mapping::Access::read);
    const journal::Contents contents({reinterpret_cast<const char*>(file.data()), file.size()},
                                     path, journal::Contents::Damage::refuse);
  }
}

Rig::Rig() {
  restart();
  keeper_ = connect();
}

Connection Rig::connect() {
  Connection connection;
  connection.id = shm::ClientId(
      ask({.verb = Verb::enrol, .name = "fuzz", .version = shm::layout_version}, connection.peer)
          .id);
  connection.lock = shm::LifeLock::take(directory().client(connection.id));
  ask({.verb = Verb::attach, .client = connection.id, .version = shm::layout_version},
      connection.peer);
  return connection;
}

detail::Response Rig::send(std::string_view request, daemon::Peer& peer) {
  const std::string frame = daemon_->respond(request, peer);
  require(detail::decode_length(frame.data()) == frame.size() - detail::length_bytes,
          "a response has the wrong length");
  detail::Response response = detail::decode_response(frame.substr(detail::length_bytes));
  require(response.error != Errc::system, response.message);
  return response;
}

detail::Response Rig::ask(const detail::Request& request, daemon::Peer& peer) {
  detail::Response response = send(bytes_of_message(request), peer);
  require(response.error == Errc::ok, response.message);
  return response;
}

void Rig::delete_queues_but(std::string_view kept) {
  // Deleting a queue moves its dead letters, which may make another.
  for (bool any = true; std::exchange(any, false);) {
    for (const QueueInfo& queue : ask({.verb = Verb::list_queues}).queues) {
      if (queue.name != kept) {
        // This finds nothing where the queue had ended already.
        const detail::Request find{.verb = Verb::find_queue, .name = queue.name};
        const std::uint64_t id = send(bytes_of_message(find), keeper_.peer).id;
        ask({.verb = Verb::delete_queue, .queue = shm::QueueId(id)});
        any = true;
      }
    }
  }
}

void Rig::step() {
  now_ = std::max(now_, shm::Clock::now()) + std::chrono::seconds(1);
  daemon_->step(now_);
}

void Rig::restart() {
  daemon_.reset();
  require_sound_journal(scratch_);
  daemon_.emplace(options_in(scratch_), require_no_error);
}

void Rig::require_alone() {
  step();
  require(ask({.verb = Verb::status}).status->clients == 1, "a client is never reaped");
}

}  // namespace warren::fuzz

// NOLINTBEGIN(readability-identifier-naming)
extern "C" {

std::size_t LLVMFuzzerMutate(std::uint8_t* data, std::size_t size, std::size_t max_size);

/// Random bytes make a rich scene at once, which growing from the empty input takes long to do.
std::size_t LLVMFuzzerCustomMutator(std::uint8_t* data, std::size_t size, std::size_t max_size,
                                    unsigned seed) {
  std::minstd_rand random(seed);
  if (random() % 4 != 0) {
    return LLVMFuzzerMutate(data, size, max_size);
  }
  size = std::min<std::size_t>(max_size, 256);
  std::generate_n(data, size, random);
  return size;
}

int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  warren::fuzz::Input input(data, size);
  warren::fuzz::run(input);
  return 0;
}
}
// NOLINTEND(readability-identifier-naming)
