// What a responder returns is the reply, and what it throws reaches the caller as an error.
//
//   example-rpc serve
//   example-rpc call Ada

#include <iostream>
#include <stdexcept>
#include <string>
#include <vector>
#include <warren/warren.hpp>

int main(int argc, char** argv) try {
  const std::vector<std::string> args(argv + 1, argv + argc);
  if (args.size() == 2 && args[0] == "call") {
    std::cout << warren::connect().queue("greet").call(args[1]) << '\n';
  } else if (args.size() == 1 && args[0] == "serve") {
    auto mq = warren::connect();
    mq.queue("greet").serve([](warren::Delivery& request) {
      if (request.text().empty()) {
        throw std::invalid_argument("a name is needed");
      }
      return "hello " + std::string(request.text());
    });
    mq.run();
  } else {
    std::cerr << "usage: example-rpc call NAME | serve\n";
    return 2;
  }
} catch (const warren::Error& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
