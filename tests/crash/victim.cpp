#include "crash/victim.hpp"

namespace warren::test {
namespace {

// Places for breakpoints. The bodies differ so that no optimiser merges them.
[[gnu::noinline]] void first_step() { asm volatile("nop" ::: "memory"); }
[[gnu::noinline]] void after_last_step() { asm volatile("nop; nop" ::: "memory"); }

}  // namespace

void stepped(const std::function<void()>& operation) {
  first_step();
  operation();
  after_last_step();
}

Victim::Victim(const std::filesystem::path& broker_dir, const std::function<void()>& script,
               const std::function<void()>& when_blocked)
    : process_([&](const Channel& test) {
        test.receive();
        script();
      }),
      tracee_(process_.pid(), process_.pid(), broker_dir),
      finish_{after_last_step, [when_blocked] {
                when_blocked();
                return false;
              }} {
  process_.send();
  tracee_.run_to(first_step);
}

void Victim::kill() {
  tracee_.kill();
  process_.kill();
}

Child& Victim::resume() {
  tracee_.release();
  return process_;
}

}  // namespace warren::test
