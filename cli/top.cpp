#include <unistd.h>

#include <memory>
#include <thread>

#include "choice.hpp"
#include "dashboard.hpp"
#include "descriptor.hpp"
#include "signals.hpp"
#include "text/quantity.hpp"
#include "verbs.hpp"

namespace warren::cli {
namespace {

struct TopOptions {
  Tab tab = Tab::queues;
  std::optional<std::string> sort;
  std::string filter;
  std::chrono::nanoseconds interval = std::chrono::seconds(1);
  bool once = false;

  Dashboard dashboard(const Invocation& args) const { return {args.dir(), tab, sort, filter}; }
};

void take_look(Inspector& inspector, Activity& activity) {
  Snapshot snapshot = inspector.look();
  auto bridges = bridge::read_cards(inspector.dir(), snapshot);
  activity.add(std::move(snapshot), std::move(bridges));
}

void watch(Inspector& inspector, Activity& activity, Dashboard& dashboard,
           std::chrono::nanoseconds interval) {
  using Clock = std::chrono::steady_clock;
  finish_on_signal();
  Screen screen;
  std::string fault;
  for (auto next_look = Clock::now() + interval; stop_signal() == 0;) {
    if (Clock::now() >= next_look) {
      try {
        take_look(inspector, activity);
        fault.clear();
      } catch (const Error& error) {
        // The broker may be back by the next look.
        activity.add({});
        fault = error.what();
      }
      next_look = Clock::now() + interval;
    }
    screen.draw(dashboard.frame(activity, screen.width(), screen.height(), fault));
    auto wait = std::chrono::ceil<std::chrono::milliseconds>(
        std::max<Clock::duration>(next_look - Clock::now(), {}));
    // Every key that is waiting acts before the next frame.
    for (; const auto key = screen.read_key(wait); wait = {}) {
      if (!dashboard.press(*key)) {
        return;
      }
    }
  }
}

void top(const Invocation& args, const TopOptions& options) {
  Dashboard dashboard = options.dashboard(args);
  Inspector inspector(args.dir());
  Activity activity;
  take_look(inspector, activity);
  if (!options.once && output_is_terminal() && ::isatty(STDIN_FILENO) == 1) {
    watch(inspector, activity, dashboard, options.interval);
    return;
  }
  std::this_thread::sleep_for(options.interval);
  take_look(inspector, activity);
  constexpr std::size_t room_for_any_name = 2000;
  std::string text;
  for (const Line& line : dashboard.frame(activity, room_for_any_name, {}, "").lines) {
    text += painted(line);
  }
  write_output(text);
}

}  // namespace

void add_top(const Verb& program) {
  const auto options = std::make_shared<TopOptions>();
  const Verb verb = program.add("top", "Watch queues, exchanges, clients and bridges live",
                                [options](const Invocation& args) { top(args, *options); });
  add_choice<Tab>(verb, "--view", "What to start with", options->tab,
                  {{"queues", Tab::queues},
                   {"exchanges", Tab::exchanges},
                   {"clients", Tab::clients},
                   {"bridges", Tab::bridges}});
  verb.value("--sort", "COLUMN", "Such as name, ready or mem; trouble comes first by default",
             options->sort);
  verb.value("--filter", "TEXT", "Show only names that contain this", options->filter);
  verb.value("--interval", "DURATION", "The time between looks; 1s by default", options->interval,
             [](const std::string& word) { return parse_span(word, "10ms", "1h"); });
  verb.flag("--once", "Print one table after one interval, as in a pipe", options->once, true);
  verb.check([options](const Invocation& args) { options->dashboard(args); })
      .explain(
          "Tab changes the view, up and down select a row, left and right choose the column to\n"
          "sort by, r reverses it, / filters and q quits. It needs no daemon.")
      .examples({"warren top", "warren top --filter orders --sort ready",
                 "warren top --once --interval 5s --view clients"});
}

}  // namespace warren::cli
