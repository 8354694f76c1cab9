// Messages wait in a named queue until a consumer comes. Either side may start first.
//
//   example-simple send hello
//   example-simple receive

#include <iostream>
#include <string>
#include <vector>
#include <warren/warren.hpp>

int main(int argc, char** argv) try {
  const std::vector<std::string> args(argv + 1, argv + argc);
  if (args.size() == 2 && args[0] == "send") {
    warren::connect().queue("hello").publish(args[1]);
  } else if (args.size() == 1 && args[0] == "receive") {
    auto mq = warren::connect();
    mq.queue("hello").consume([](warren::Delivery& message) {
      std::cout << message.text() << '\n' << std::flush;
    });
    mq.run();
  } else {
    std::cerr << "usage: example-simple send TEXT | receive\n";
    return 2;
  }
} catch (const warren::Error& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
