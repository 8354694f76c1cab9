#include "fuzz/rig.hpp"

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <random>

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

Rig::Rig() {
  ::setenv("WARREN_DATA", (scratch_.path() / "data").c_str(), 1);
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

void Rig::step() {
  now_ = std::max(now_, shm::Clock::now()) + std::chrono::seconds(1);
  daemon_->step(now_);
}

void Rig::restart() {
  daemon_.emplace(BrokerOptions{.dir = scratch_.path() / "broker", .memory = 4 << 20},
                  daemon::Log([](LogLevel level, std::string_view line) {
                    require(level != LogLevel::error, line);
                  }));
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
