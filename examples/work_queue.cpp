// Each job goes to one worker, whichever is free. A job is acked when the handler returns, so if a
// worker is killed another one gets its job. Here a job takes a second for each dot in it.
//
//   example-work_queue work        (start several)
//   example-work_queue add slow... quick quick

#include <algorithm>
#include <chrono>
#include <iostream>
#include <span>
#include <string>
#include <thread>
#include <vector>
#include <warren/warren.hpp>

int main(int argc, char** argv) try {
  const std::vector<std::string> args(argv + 1, argv + argc);
  if (args.size() >= 2 && args[0] == "add") {
    auto jobs = warren::connect().queue("jobs");
    for (const std::string& job : std::span(args).subspan(1)) {
      jobs.publish(job);
    }
  } else if (args.size() == 1 && args[0] == "work") {
    auto mq = warren::connect();
    mq.queue("jobs").consume([](warren::Delivery& job) {
      std::cout << (job.redelivered() ? "taking over " : "starting ") << job.text() << '\n'
                << std::flush;
      std::this_thread::sleep_for(std::chrono::seconds(std::ranges::count(job.text(), '.')));
    });
    mq.run();
  } else {
    std::cerr << "usage: example-work_queue add JOB... | work\n";
    return 2;
  }
} catch (const warren::Error& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
