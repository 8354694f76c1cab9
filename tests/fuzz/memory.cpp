// A client uses a queue, scribbles over the files that it may write, and dies. Whatever the daemon
// then finds, it must reap the client, go on with the journal, delete the queue and leave another
// queue as it was.

#include <deque>

#include "fuzz/image.hpp"
#include "fuzz/traffic.hpp"
#include "shm/confirm.hpp"

namespace warren::fuzz {

namespace {

using detail::Verb;

/// A rig with a queue that the client never opens.
struct RigWithBystander : Rig {
  RigWithBystander() {
    ask({.verb = Verb::declare_queue, .name = "bystander"});
    untouched = describe();
  }
  std::string describe() {
    return bytes_of_message(ask({.verb = Verb::list_queues, .name = "bystander"}));
  }

  std::string untouched;
};

QueueOptions any_options(Input& input) {
  QueueOptions options{.max_bytes = input.PickValueInArray({4U << 10, 128U << 10})};
  switch (pick(input, 8)) {
    case 1:
      options.exclusive = true;
      break;
    case 2:
      options.auto_delete = true;
      break;
    case 3:
      options.overflow = Overflow::drop_oldest;
      options.max_messages = 4;
      break;
    case 4:
      options.max_attempts = 1;
      options.ttl = std::chrono::milliseconds(1);
      options.dead_letter = "letters";
      break;
    default:
      break;
  }
  if (!options.exclusive && !options.auto_delete && input.ConsumeBool()) {
    options.durable = true;
  }
  return options;
}

/// Waits for the journal's thread to read the queues.
void confirm(shm::Board& board) {
  // Putting back an old value of the journal's bell can lose a ring, so this rings until it is
  // heard.
  board.bell(shm::journal_bell).awake.store(0, shm::relaxed);
  const shm::Ticket ticket = shm::request_sweep(board);
  while (!shm::has_ended(board, ticket)) {
    shm::await_sweep(board, ticket, shm::deadline_after(std::chrono::milliseconds(1)));
    shm::request_sweep(board);
  }
  require(shm::failure_of(board, ticket) == 0, "a confirm fails");
}

std::vector<std::string> loans(const shm::Directory& directory) {
  std::vector<std::string> paths;
  for (const std::uint64_t number : shm::Directory::numbers_in(directory.loans())) {
    paths.push_back(directory.loan(number));
  }
  return paths;
}

/// Leaves the files as a client would that stopped in the middle of its traffic. The board is
/// first.
std::deque<Image> freeze_traffic(shm::Board& board, shm::ClientId client, shm::QueueId queue,
                                 Input& input) {
  const shm::Directory& directory = board.directory();
  std::deque<Image> images;
  {
    const Traffic traffic(board, client, queue, input);
    images.emplace_back(directory.board());
    images.emplace_back(directory.queue(queue));
    for (const std::string& path : loans(directory)) {
      images.emplace_back(path);
    }
  }
  // This undoes the tidy exit.
  for (Image& image : images) {
    image.restore();
  }
  return images;
}

}  // namespace

void run(Input& input) {
  static RigWithBystander rig;
  Connection client = rig.connect();
  detail::Request declaration{
      .verb = Verb::declare_queue, .name = "victim", .options = any_options(input)};
  const auto queue = shm::QueueId(rig.ask(declaration, client.peer).id);
  reinterpret_cast<shm::ClientCard*>(client.lock->data())->touch(queue);
  shm::Board board(rig.directory(), shm::seat_of(client.id));
  std::deque<Image> images = freeze_traffic(board, client.id, queue, input);

  // A restart costs as much as several inputs.
  bool may_restart = pick(input, 16) == 15;
  for (int left = 48; left > 0 && input.remaining_bytes() != 0; --left) {
    switch (pick(input, 16)) {
      case 0:
        client.lock.reset();
        rig.step();
        break;
      case 1:
        board.nudge(shm::Nudge(pick(input, 12)), queue);
        rig.step();
        break;
      case 2:
        rig.ask({.verb = Verb::list_queues});
        break;
      case 3:
        // This may be refused, and may have the daemon write to the queue.
        declaration.verb = Verb::find_queue;
        (input.ConsumeBool() ? declaration.options.preallocate : declaration.options.exclusive) =
            true;
        if (client.lock) {
          rig.send(bytes_of_message(declaration), client.peer);
        }
        break;
      case 4:
        if (std::exchange(may_restart, false)) {
          confirm(board);
          rig.restart();
        }
        break;
      case 5:
        images.front().scribble(input);
        break;
      case 6:
        images.back().scribble(input);
        break;
      case 7:
        confirm(board);
        break;
      default:
        images[1].scribble(input);
    }
  }

  confirm(board);
  client.lock.reset();
  rig.require_alone();
  rig.step();
  rig.ask({.verb = Verb::delete_queue, .queue = queue});
  rig.step();
  require(!std::filesystem::exists(rig.directory().queue(queue)), "the queue's file is left over");
  require(rig.describe() == rig.untouched, "another queue has changed");

  // The next input starts afresh. A buffer may stay, if it now names a living owner.
  images.front().restore();
  confirm(board);
  rig.delete_queues_but("bystander");
  for (const std::string& path : loans(rig.directory())) {
    std::filesystem::remove(path);
  }
}

}  // namespace warren::fuzz
