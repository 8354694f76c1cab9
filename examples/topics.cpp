// A topic exchange matches keys, which are words joined by dots, against patterns. In a pattern,
// `*` stands for exactly one word and `#` for zero or more.
//
//   example-topics follow '*.com' 'www.#'
//   example-topics report www.example.org up

#include <iostream>
#include <span>
#include <string>
#include <vector>
#include <warren/warren.hpp>

int main(int argc, char** argv) try {
  const std::vector<std::string> args(argv + 1, argv + argc);
  if (args.size() == 3 && args[0] == "report") {
    warren::connect().topic("sites").publish(args[1], args[2]);
  } else if (args.size() >= 2 && args[0] == "follow") {
    auto mq = warren::connect();
    const auto patterns = std::span(args).subspan(1);
    mq.topic("sites").subscribe(patterns).consume([](warren::Delivery& report) {
      std::cout << report.key() << " is " << report.text() << '\n' << std::flush;
    });
    mq.run();
  } else {
    std::cerr << "usage: example-topics report SITE STATE | follow PATTERN...\n";
    return 2;
  }
} catch (const warren::Error& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
