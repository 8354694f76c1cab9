#include "crash/scene.hpp"

#include <gtest/gtest.h>

#include <optional>
#include <utility>

#include "crash/sweep.hpp"
#include "crash/theatre.hpp"

namespace warren::test {
namespace {

// One performance of a scene. Once constructed, the victim stands at its first step.
class Trial {
 public:
  Trial(Theatre& theatre, const Scene& scene) : theatre_(theatre), scene_(scene) {
    if (scene_.holder) {
      start_holder();
    }
    if (scene_.arrange) {
      scene_.arrange(stage_);
    }
    if (scene_.sleeper && !scene_.sleeper_is_younger) {
      start_sleeper();
    }
    const auto script = [&] {
      Stage own = theatre_.join(victim_actor_, scene_.shape);
      scene_.victim(own);
    };
    victim_.emplace(theatre_.daemon.dir(), script, [this] { unblock(); });
    if (scene_.sleeper_is_younger) {
      start_sleeper();
    }
    await_sleeper();
  }

  std::vector<Point> survey() {
    auto points = victim_->survey();
    resume_victim();
    audit();
    return points;
  }

  bool strike(const Point& point, Fault fault) {
    const bool reached = victim_->run_to(point);
    if (fault == Fault::kill) {
      kill_victim();
    }
    carry_on();
    if (fault == Fault::stop) {
      resume_victim();
    } else if (fault == Fault::stop_then_kill) {
      kill_victim();
      // Who reuses the victim's lane and blocks first, and where, depends on what is free by then.
      theatre_.await_clients(sleeper_ ? 2 : 1);
      carry_on();
    }
    audit();
    return reached;
  }

 private:
  void start_holder() {
    stage_.publish();
    holder_.emplace([&](const Channel& test) {
      Stage own = theatre_.join(holder_actor_, scene_.shape);
      const Delivery held = own.receive();
      test.send();
      hang();
    });
    holder_->receive();
  }

  void kill_holder() {
    theatre_.ledger.condemn(holder_actor_);
    holder_.reset();
  }

  void start_sleeper() {
    sleeper_.emplace([&](const Channel& test) {
      Stage own = theatre_.join(sleeper_actor_, scene_.shape);
      Consumer& consumer = own.consumer();
      test.send();
      while (Delivery delivery = consumer.receive()) {
        own.settle(std::move(delivery));
      }
    });
    sleeper_->receive();
    await_sleeper();
  }

  void await_sleeper() {
    EXPECT_TRUE(eventually([&] { return !sleeper_ || sleeper_->asleep(); }));
  }

  void unblock() {
    if (scene_.when_blocked && !std::exchange(unblocked_, true)) {
      scene_.when_blocked(stage_);
    }
  }

  void carry_on() {
    unblock();
    if (scene_.shape.shares) {
      stage_.take_ready();
      theatre_.collect_buffers();
    }
    scene_.meanwhile ? scene_.meanwhile(stage_) : theatre_.churn(stage_);
    if (scene_.shape.durable) {
      theatre_.mq.confirm();
    }
    if (holder_) {
      await_sleeper();
      const std::uint64_t acked = stage_.queue().stats().acked;
      kill_holder();
      EXPECT_TRUE(eventually([&] {
        const QueueStats stats = stage_.queue().stats();
        return stats.requeued != 0 && (!sleeper_ || stats.acked > acked);
      })) << "a dead holder's message waits for the victim";
    }
  }

  void kill_victim() {
    theatre_.ledger.condemn(victim_actor_);
    victim_->kill();
  }

  // The victim may need room to finish, but first it has its chance at the backlog.
  void resume_victim() {
    Child& process = victim_->resume();
    EXPECT_TRUE(eventually([&] {
      if (!scene_.meanwhile && process.asleep()) {
        stage_.take_ready();
      }
      return !process.running();
    }));
    process.join();
  }

  void audit() {
    if (holder_) {
      kill_holder();
    }
    // Nobody else consumes while there is a sleeper, so a lost wake-up leaves a message behind.
    if (sleeper_) {
      theatre_.await_clients(2);
      Theatre::await_drained(stage_, [] {});
      await_sleeper();
      sleeper_.reset();
    }
    theatre_.await_clients(1);
    theatre_.audit(stage_,
                   scene_.audit_others ? scene_.audit_others(stage_) : std::vector<Queue>());
  }

  Theatre& theatre_;
  const Scene& scene_;
  Actor victim_actor_ = theatre_.ledger.enrol();
  Actor sleeper_actor_ = theatre_.ledger.enrol();
  Actor holder_actor_ = theatre_.ledger.enrol();
  Stage stage_ = theatre_.stage(scene_.shape);
  std::optional<Child> sleeper_;
  std::optional<Child> holder_;
  std::optional<Victim> victim_;
  bool unblocked_ = false;
};

}  // namespace

void sweep(const Scene& scene) {
  Theatre theatre;
  run({.survey = [&] { return Trial(theatre, scene).survey(); },
       .trial = [&](const Point& point,
                    Fault fault) { return Trial(theatre, scene).strike(point, fault); },
       .least_points = scene.least_points,
       .most_points = scene.shape.shares ? most_costly_points : most_cheap_points,
       .faults = {Fault::kill, Fault::stop, Fault::stop_then_kill}});
}

}  // namespace warren::test
