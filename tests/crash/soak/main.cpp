#include <CLI/CLI.hpp>
#include <exception>
#include <iostream>

#include "crash/soak/recovery.hpp"
#include "crash/soak/supervisor.hpp"

int main(int argc, char** argv) try {
  warren::test::soak::Plan plan;
  bool recovery = false;
  CLI::App app("Kills and stops a private broker's processes under load, and audits each message.");
  auto* seed = app.add_option("--seed", plan.seed, "Fixes every choice but the scheduler's");
  auto* kills = app.add_option("--kills", plan.kills, "How many processes to kill");
  auto* messages = app.add_option("--messages", plan.messages, "The least to publish");
  seed->capture_default_str();
  kills->capture_default_str()->check(CLI::PositiveNumber);
  messages->capture_default_str()->check(CLI::PositiveNumber);
  app.add_flag("--recovery", recovery, "Instead, time how soon a dead holder's message moves on")
      ->excludes(seed, messages);
  CLI11_PARSE(app, argc, argv);

  if (recovery) {
    warren::test::soak::measure_recovery(plan.kills);
  } else {
    warren::test::soak::supervise(plan);
  }
} catch (const std::exception& error) {
  std::cerr << "warren-soak: " << error.what() << '\n';
  return 1;
}
