#include <fmt/format.h>
#include <gtest/gtest.h>

#include <array>
#include <optional>
#include <ostream>
#include <string>

#include "crash/daemon_victim.hpp"
#include "crash/footprint.hpp"
#include "crash/theatre.hpp"
#include "crash/victim.hpp"

namespace warren::test {
namespace {

// What each change starts from.
struct Handles {
  Client mq;
  Exchange sites = mq.exchange("sites");
  Exchange feed = mq.exchange("feed");
  Queue old = mq.existing_queue("old");
};

struct Change {
  const char* name;
  void (*make)(const Daemon& daemon, const Handles& handles);
};

void PrintTo(const Change& change, std::ostream* out) { *out << change.name; }

constexpr std::array<Change, 11> changes{{
    {"DeclaringAQueue", [](auto&, auto& the) { the.mq.queue("new", {.max_messages = 7}); }},
    {"AddingOptions",
     [](auto&, auto& the) {
       the.mq.queue("old", {.overflow = Overflow::reject, .max_messages = 7});
     }},
    {"DeclaringAnExchange", [](auto&, auto& the) { the.mq.direct("new"); }},
    {"Binding", [](auto&, auto& the) { the.old.bind(the.sites, "www.*.com"); }},
    {"Unbinding", [](auto&, auto& the) { the.old.unbind(the.sites, "#.org"); }},
    {"BindingAnExchange", [](auto&, auto& the) { the.sites.bind(the.feed, "www.*.org"); }},
    {"AddingAnAlternate", [](auto&, auto& the) { the.mq.topic("feed", {.alternate = "sites"}); }},
    {"DeletingAQueue", [](auto&, auto& the) { the.old.remove(); }},
    {"DeletingAnExchange", [](auto&, auto& the) { the.sites.remove(); }},
    // These two leave things as they found them.
    {"SubscribingAndLeaving", [](auto&, auto& the) { the.sites.subscribe("#"); }},
    {"ConnectingAndLeaving", [](auto& daemon, auto&) { daemon.connect(); }},
}};

// The topology as the daemon lists it, and as clients find it in shared memory.
std::string describe(const Theatre& theatre) {
  std::string text;
  for (const QueueInfo& queue : theatre.mq.queues()) {
    text += fmt::format("queue {} {} {} routed to {}\n", queue.name,
                        to_string(queue.options.overflow.value_or(Overflow::block)),
                        queue.options.max_messages.value_or(0),
                        fmt::join(theatre.mq.exchange("").route(queue.name), " "));
  }
  for (const ExchangeInfo& exchange : theatre.mq.exchanges()) {
    for (const char* key : {"www.example.com", "www.example.org"}) {
      text += fmt::format("exchange {} routes {} to {}\n", exchange.name, key,
                          fmt::join(theatre.mq.exchange(exchange.name).route(key), " "));
    }
  }
  for (const Binding& binding : theatre.mq.bindings()) {
    text += fmt::format("binding {} {} {}\n", binding.exchange, binding.destination, binding.key);
  }
  return text + fmt::format("{} files\n", entries_in(theatre.daemon.dir() / "queues"));
}

// A new broker, on which one change is about to be made beside a queue that carries traffic.
class Changing {
 public:
  Changing(const Change& change, std::string& after) : change_(change), after_(after) {
    const Exchange sites = theatre_.mq.topic("sites");
    theatre_.mq.queue("old").bind(sites, "#.org").publish("backlog");
    // Deleting "sites" deletes these in turn.
    const Exchange inner = theatre_.mq.topic("inner", {.auto_delete = true});
    sites.bind(inner.bind(theatre_.mq.topic("outer", {.auto_delete = true}), "#"), "#");
    theatre_.mq.topic("feed");
    handles_.emplace(Handles{theatre_.mq});
    before_ = describe(theatre_);
  }

  std::vector<Point> survey_daemon() {
    Child client(requester());
    auto points = daemon_asked_by(client).survey();
    client.send();
    client.join();
    note_outcome();
    return points;
  }

  // The client is stopped for a while, or it would repeat its request before anybody could look.
  bool strike_daemon(const Point& point, Fault fault) {
    Child client(requester());
    const bool reached = daemon_asked_by(client).strike(point, fault, [&] {
      fault == Fault::stop_then_kill ? client.kill() : client.suspend();
      carry_on();
    });
    expect_whole_or_absent();
    if (fault == Fault::stop_then_kill) {
      change_.make(theatre_.daemon, *handles_);
    } else {
      client.resume();
      client.send();
      client.join();
    }
    expect_whole();
    return reached;
  }

  std::vector<Point> survey_client() {
    Victim client(theatre_.daemon.dir(), script());
    auto points = client.survey();
    client.resume().join();
    note_outcome();
    return points;
  }

  bool strike_client(const Point& point, Fault fault) {
    Victim client(theatre_.daemon.dir(), script());
    const bool reached = client.run_to(point);
    if (fault == Fault::kill) {
      client.kill();
      theatre_.await_clients(1);
    }
    carry_on();
    if (fault == Fault::kill) {
      expect_whole_or_absent();
      change_.make(theatre_.daemon, *handles_);
    } else {
      client.resume().join();
    }
    expect_whole();
    return reached;
  }

 private:
  std::function<void()> script() const {
    return [this] {
      const Handles own{theatre_.daemon.connect()};
      stepped([&] { change_.make(theatre_.daemon, own); });
    };
  }

  std::function<void(const Channel&)> requester() const {
    return [this](const Channel& test) {
      const Handles own{theatre_.daemon.connect()};
      test.send();
      test.receive();
      test.send();
      change_.make(theatre_.daemon, own);
      test.send();
      // The daemon's steps would otherwise include this client's leaving.
      test.receive();
    };
  }

  DaemonVictim& daemon_asked_by(Child& client) {
    client.receive();
    daemon_.emplace(theatre_.daemon, [&] { return client.readable(); });
    client.send();
    client.receive();
    EXPECT_TRUE(eventually([&] { return client.asleep(); }));
    return *daemon_;
  }

  void carry_on() {
    theatre_.churn(stage_);
    // Whatever the routes are in the middle of, reading them gives the old answer or the new.
    for (const char* key : {"www.example.com", "www.example.org"}) {
      try {
        EXPECT_LE(handles_->sites.publish(key, "routed"), 2U);
      } catch (const Error& error) {
        EXPECT_EQ(error.code(), Errc::not_found) << error.what();
        EXPECT_STREQ(change_.name, "DeletingAnExchange") << error.what();
      }
    }
  }

  void note_outcome() {
    theatre_.await_clients(1);
    after_ = describe(theatre_);
    EXPECT_EQ(after_ == before_, std::string_view(change_.name).ends_with("Leaving"));
  }

  // A stopped daemon that has gone on may finish the change between two listings.
  void expect_whole_or_absent() const {
    if (after_ == before_) {
      return;
    }
    std::string now;
    EXPECT_TRUE(eventually([&] {
      now = describe(theatre_);
      return now == before_ || now == after_;
    })) << now;
  }

  void expect_whole() {
    theatre_.await_clients(1);
    EXPECT_EQ(describe(theatre_), after_);
    for (const QueueInfo& queue : theatre_.mq.queues()) {
      if (queue.name != stage_.queue().name()) {
        EXPECT_EQ(theatre_.mq.exchange("").publish(queue.name, "usable"), 1U);
        theatre_.mq.queue(queue.name).remove();
      }
    }
    theatre_.audit(stage_);
  }

  const Change& change_;
  std::string& after_;
  std::string before_;
  Theatre theatre_;
  Stage stage_ = theatre_.stage({});
  std::optional<Handles> handles_;
  std::optional<DaemonVictim> daemon_;
};

class TopologyAtEveryStep : public ::testing::TestWithParam<Change> {
 public:
  void sweep(std::vector<Point> (Changing::*survey)(),
             bool (Changing::*strike)(const Point&, Fault), std::size_t least_points,
             const std::vector<Fault>& faults) {
    std::string after;
    run({.survey = [&] { return (Changing(GetParam(), after).*survey)(); },
         .trial = [&](const Point& point,
                      Fault fault) { return (Changing(GetParam(), after).*strike)(point, fault); },
         .least_points = least_points,
         .faults = faults});
  }
};

INSTANTIATE_TEST_SUITE_P(While, TopologyAtEveryStep, ::testing::ValuesIn(changes),
                         ::testing::PrintToStringParamName());

TEST_P(TopologyAtEveryStep, OfTheDaemon) {
  sweep(&Changing::survey_daemon, &Changing::strike_daemon, 10,
        {Fault::kill, Fault::stop, Fault::stop_then_kill});
}

TEST_P(TopologyAtEveryStep, OfTheClient) {
  sweep(&Changing::survey_client, &Changing::strike_client, 2, {Fault::kill, Fault::stop});
}

}  // namespace
}  // namespace warren::test
