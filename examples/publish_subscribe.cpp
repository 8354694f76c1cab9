// A fanout exchange gives every subscriber a copy. It stores nothing, so subscribe first.
//
//   example-publish_subscribe subscribe        (start several)
//   example-publish_subscribe publish deployed

#include <iostream>
#include <string>
#include <vector>
#include <warren/warren.hpp>

int main(int argc, char** argv) try {
  const std::vector<std::string> args(argv + 1, argv + argc);
  if (args.size() == 2 && args[0] == "publish") {
    const auto reached = warren::connect().fanout("news").publish(args[1]);
    std::cout << "subscribers reached: " << reached << '\n';
  } else if (args.size() == 1 && args[0] == "subscribe") {
    auto mq = warren::connect();
    mq.fanout("news").subscribe().consume([](warren::Delivery& message) {
      std::cout << message.text() << '\n' << std::flush;
    });
    mq.run();
  } else {
    std::cerr << "usage: example-publish_subscribe publish TEXT | subscribe\n";
    return 2;
  }
} catch (const warren::Error& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
