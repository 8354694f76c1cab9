// A direct exchange gives a message to the subscribers that asked for its key.
//
//   example-routing watch warning error
//   example-routing log error "disk full"

#include <iostream>
#include <span>
#include <string>
#include <vector>
#include <warren/warren.hpp>

int main(int argc, char** argv) try {
  const std::vector<std::string> args(argv + 1, argv + argc);
  if (args.size() == 3 && args[0] == "log") {
    warren::connect().direct("logs").publish(args[1], args[2]);
  } else if (args.size() >= 2 && args[0] == "watch") {
    auto mq = warren::connect();
    const auto levels = std::span(args).subspan(1);
    mq.direct("logs").subscribe(levels).consume([](warren::Delivery& entry) {
      std::cout << '[' << entry.key() << "] " << entry.text() << '\n' << std::flush;
    });
    mq.run();
  } else {
    std::cerr << "usage: example-routing log LEVEL TEXT | watch LEVEL...\n";
    return 2;
  }
} catch (const warren::Error& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
