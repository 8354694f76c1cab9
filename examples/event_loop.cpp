// warren in an epoll loop that the program owns. The loop also watches for signals, and prints each
// message until SIGINT or SIGTERM.
//
//   example-event_loop
//   warren publish events hello

#include <sys/epoll.h>
#include <sys/signalfd.h>

#include <csignal>
#include <iostream>
#include <system_error>
#include <warren/warren.hpp>

namespace {

int checked(int result) {
  if (result < 0 && errno != EINTR) {
    throw std::system_error(errno, std::generic_category());
  }
  return result;
}

}  // namespace

int main() try {
  sigset_t endings;
  sigemptyset(&endings);
  sigaddset(&endings, SIGINT);
  sigaddset(&endings, SIGTERM);
  checked(sigprocmask(SIG_BLOCK, &endings, nullptr));
  const int signals = checked(signalfd(-1, &endings, 0));

  auto mq = warren::connect();
  mq.queue("events").consume([](warren::Delivery& event) {
    std::cout << event.text() << '\n' << std::flush;
  });

  const int epoll = checked(epoll_create1(0));
  for (const int fd : {signals, mq.fd()}) {
    epoll_event interest{.events = EPOLLIN, .data = {.fd = fd}};
    checked(epoll_ctl(epoll, EPOLL_CTL_ADD, fd, &interest));
  }
  for (epoll_event event{};
       checked(epoll_wait(epoll, &event, 1, -1)) < 0 || event.data.fd != signals;) {
    mq.poll();  // It handles what is ready, and never waits.
  }
  std::cout << "done\n";
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
