// Random sequences of calls by two clients must have the same outcomes on warren and on the model.
// RC_PARAMS="seed=2 max_success=10000" in the environment explores further.

#include <rapidcheck.h>

#include <array>
#include <cstdlib>
#include <list>

#include "api/embedded_test.hpp"
#include "api/model_broker.hpp"

namespace warren::test {
namespace {

/// One call: the bytes choose the call and then its arguments, so a failure shrinks well.
using Step = std::array<std::uint8_t, 10>;

const Texts exchange_names{"", "direct", "fanout", "topic"};
const Texts names{"a", "b", "a.b"};
const Texts patterns{"a", "b", "a.b", "#", "*", "a.#", "*.b"};

template <class Action>
Errc outcome_of(Action action) {
  try {
    action();
    return Errc::ok;
  } catch (const Error& error) {
    return error.code();
  }
}

void require(bool agrees, const char* what) {
  if (!agrees) {
    RC_FAIL(std::string("warren and the model differ in ") + what);
  }
}

class Comparison {
 public:
  explicit Comparison(const Broker& broker) {
    for (auto* side : {&first_, &second_}) {
      side->emplace(broker.connect({.timeout = patience}));
    }
    for (const auto& name : queue_names(first_->mq)) {
      first_->mq.queue(name).remove();
    }
  }

  void run(const Step& step) {
    static constexpr std::array calls{
        &Comparison::publish, &Comparison::publish, &Comparison::publish, &Comparison::publish,
        &Comparison::publish, &Comparison::receive, &Comparison::receive, &Comparison::receive,
        &Comparison::settle,  &Comparison::settle,  &Comparison::bind,    &Comparison::bind,
        &Comparison::rarely};
    step_ = step;
    used_ = 0;
    const auto call = calls.at(choose(calls.size()));
    side_ = choose(2) == 0 ? &*first_ : &*second_;
    name_ = names.at(choose(names.size()));
    (this->*(model_.queues.contains(name_) ? call : &Comparison::declare))();
    compare_stats();
  }

  /// Lets go of all that is held, and reads every queue to its end.
  void finish() {
    for (; !held_.empty(); held_.pop_front()) {
      model_.queues.at(held_.front().queue).requeue(held_.front().number, 1);
    }
    for (const auto& [name, queue] : model_.queues) {
      Texts expected;
      for (const auto& entry : queue.messages) {
        expected.push_back(entry.second.body);
      }
      require(drain(first_->mq.queue(name)) == expected, "what remains");
    }
  }

 private:
  struct Side {
    explicit Side(Client client) : mq(std::move(client)) {
      for (const auto& exchange : {mq.exchange(""), mq.direct("direct"),
                                   mq.fanout("fanout").exchange(), mq.topic("topic")}) {
        publishers.emplace(exchange.name(), exchange.publisher());
      }
    }
    Client mq;
    std::map<std::string, Publisher> publishers;
    std::map<std::string, Consumer> consumers;
  };
  struct Held {
    std::string queue;
    std::uint64_t number;
    Delivery delivery;
  };

  std::size_t choose(std::size_t count) { return step_.at(used_++) % count; }
  Queue queue() const { return side_->mq.existing_queue(name_); }

  void declare() {
    QueueOptions options;
    if (const auto policy = choose(5); policy < 3) {
      options.overflow = static_cast<Overflow>(policy);
    }
    if (const auto cap = choose(10); cap > 5) {
      options.max_messages = cap - 5;
    }
    require(outcome_of([&] { side_->mq.queue(name_, options); }) == model_.declare(name_, options),
            "declare");
  }

  void bind() {
    const auto& exchange = exchange_names.at(1 + choose(3));
    const auto key = exchange == "fanout" ? "" : patterns.at(choose(patterns.size()));
    if (choose(4) == 0) {
      queue().unbind(side_->mq.exchange(exchange), key);
      model_.bindings.erase({exchange, name_, key});
    } else {
      queue().bind(side_->mq.exchange(exchange), key);
      model_.bindings.emplace(exchange, name_, key);
    }
  }

  void publish() {
    static constexpr std::array<std::size_t, 6> sizes{8, 0, 33, 1000, 9000, 70'000};
    const auto& exchange = exchange_names.at(choose(exchange_names.size()));
    const auto body = noise(sizes.at(choose(sizes.size())), ++serial_);
    const auto flags = choose(8);
    const PublishOptions options{
        .mandatory = flags == 1, .timeout = std::chrono::seconds(0), .skip_full = flags > 5};
    const auto way = choose(3);
    std::size_t reached = 0;
    const auto outcome = outcome_of([&] {
      if (way == 0) {
        reached = exchange.empty() ? queue().publish(body, options)
                                   : side_->mq.exchange(exchange).publish(name_, body, options);
      } else if (way == 1) {
        reached = side_->publishers.at(exchange).publish(name_, body, options);
      } else {
        auto lender = side_->mq.exchange(exchange).publisher(name_);
        reached = lend(lender, body, options);
      }
    });
    require(std::pair(outcome, reached) == model_.publish(exchange, {body, name_}, options),
            "publish");
  }

  void receive() {
    if (!side_->consumers.contains(name_)) {
      side_->consumers[name_] = queue().consumer();
    }
    auto delivery = side_->consumers[name_].try_receive();
    auto& expected = model_.queues.at(name_);
    const auto number = expected.claim();
    require(static_cast<bool>(delivery) == number.has_value(), "whether a message is ready");
    if (number) {
      const auto& message = expected.messages.at(*number);
      require(delivery.text() == message.body && delivery.key() == message.key, "the message");
      require(delivery.redelivered() == message.redelivered, "redelivered");
      require(delivery.attempt() == message.attempt, "the attempt");
      held_.push_back({name_, *number, std::move(delivery)});
    }
  }

  void settle() {
    if (held_.empty()) {
      return;
    }
    const auto held = std::next(held_.begin(), static_cast<int>(choose(held_.size())));
    auto& expected = model_.queues.at(held->queue);
    require(held->delivery.text() == expected.messages.at(held->number).body, "a held message");
    if (const auto how = choose(3); how == 0) {
      held->delivery.ack();
      expected.ack(held->number);
    } else if (how == 1) {
      held->delivery.release();
      expected.requeue(held->number, 0);
    } else {
      expected.requeue(held->number, 1);
    }
    held_.erase(held);
  }

  void rarely() {
    if (const auto what = choose(6); what == 0) {
      queue().remove();
      model_.remove(name_);
      first_->consumers.erase(name_);
      second_->consumers.erase(name_);
      held_.remove_if([&](const Held& held) { return held.queue == name_; });
    } else if (what == 1) {
      std::size_t purged = 0;
      while (model_.queues.at(name_).drop_oldest()) {
        ++purged;
      }
      require(queue().purge() == purged, "purge");
    } else if (what < 4) {
      side_->consumers.erase(name_);
    } else {
      declare();
    }
  }

  void compare_stats() const {
    const auto listing = side_->mq.queues();
    require(listing.size() == model_.queues.size(), "the queues");
    for (const auto& [name, options, stats] : listing) {
      const auto& expected = model_.queues.at(name);
      require(options == expected.options, "options");
      require(stats.ready == expected.ready(), "ready");
      require(stats.held == expected.messages.size() - expected.ready(), "held");
      require(stats.consumers == first_->consumers.count(name) + second_->consumers.count(name),
              "consumers");
      require(stats.published == expected.published, "published");
      require(stats.acked == expected.acked, "acked");
      require(stats.requeued == expected.requeued, "requeued");
      require(stats.dropped == expected.dropped, "dropped");
    }
  }

  ModelBroker model_;
  std::optional<Side> first_;
  std::optional<Side> second_;
  std::list<Held> held_;
  std::size_t serial_ = 0;

  // The step in hand.
  Step step_{};
  std::size_t used_ = 0;
  Side* side_ = nullptr;
  std::string name_;
};

TEST(Model, RandomCallsHaveTheModelsOutcomes) {
  // NOLINTNEXTLINE(concurrency-mt-unsafe): no other thread runs yet
  ::setenv("RC_PARAMS", "seed=1 max_success=100 max_size=300", 0);
  const auto broker = Broker::temporary();
  EXPECT_TRUE(rc::check([&] {
    const auto steps = *rc::gen::container<std::vector<Step>>(
        rc::gen::resize(rc::kNominalSize, rc::gen::arbitrary<Step>()));
    Comparison comparison(broker);
    for (const auto& step : steps) {
      comparison.run(step);
    }
    comparison.finish();
  }));
}

}  // namespace
}  // namespace warren::test
