#pragma once

// The measuring loops, written once for warren and every peer. Each of those supplies two classes,
// constructed from a `Channel`; the receiver is made first.
//
//   Sender:    void send(Payload&)          has the payload write one message, and sends it
//              void flush()                 optional: sends what it has gathered
//   Receiver:  void receive(auto&& read)    waits, then calls read(Body) for one message or more,
//                                           and acks or releases each

#include <algorithm>
#include <deque>
#include <memory>
#include <thread>
#include <vector>

#include "method/contender.hpp"
#include "method/payload.hpp"

namespace bench {

double seconds_of(auto work) {
  const Nanos start = now();
  work();
  return seconds(now() - start);
}

/// Times each call of `round_trip` with one reading of the clock, whose cost the report takes off.
void time_each(Slice& slice, auto round_trip, Nanos gap = 0ns) {
  Nanos before = now();
  for (std::uint64_t left = slice.count; left > 0; --left) {
    if (gap > 0ns) {
      std::this_thread::sleep_for(gap);
      before = now();
    }
    round_trip();
    const Nanos after = now();
    slice.latencies.record(after - before);
    before = after;
  }
}

/// Where a message is built for a library that copies it in.
class Draft {
 public:
  explicit Draft(const Channel& channel) : bytes_(channel.work.size) {}

  std::span<std::byte> write(Payload& payload) noexcept {
    const std::size_t size = payload.size();
    payload.write(bytes_.data());
    return {bytes_.data(), size};
  }

 private:
  std::vector<std::byte> bytes_;
};

/// A receiver for each of the queues that a message reaches. Every copy is checked.
template <class Receiver>
class EachCopy {
 public:
  explicit EachCopy(const Channel& channel) : last_(channel), payload_(channel.work) {
    for (std::size_t i = 1; i < channel.work.queues; ++i) {
      others_.emplace_back(channel);
    }
  }

  void receive(auto&& read) {
    for (Receiver& other : others_) {
      other.receive([this](Body body) { Payload(payload_).check(body); });
    }
    payload_.skip();
    last_.receive(read);
  }

 private:
  Receiver last_;
  std::deque<Receiver> others_;
  Payload payload_;
};

/// One process's ends of a contender.
template <class Sender, class Receiver>
class Ends {
 public:
  Ends(const Seat& seat, const auto&... arguments)
      : work_(seat.out.work), leads_(seat.leads), sent_(work_), received_(work_) {
    const bool both_ways = work_.shape == Shape::round_trip;
    if (both_ways || !leads_) {
      receiver_ = std::make_unique<Receiver>(seat.in, arguments...);
    }
    seat.meeting->sleep();
    if (both_ways || leads_) {
      sender_ = std::make_unique<Sender>(seat.out, arguments...);
    }
  }

  void run(Slice& slice) {
    switch (work_.shape) {
      case Shape::round_trip:
        return leads_ ? ask(slice) : receive(slice.count, [this] { sender_->send(sent_); });
      case Shape::stream:
        return leads_ ? send(slice.count) : receive(slice.count, [] {});
      case Shape::paced:
        return pace(slice);
      case Shape::burst:
        return burst(slice);
    }
  }

 private:
  // `send` and `receive` work on copies of the payloads, which can then stay in registers.
  void send(std::uint64_t count) {
    Sender& sender = *sender_;
    Payload payload = sent_;
    for (; count > 0; --count) {
      sender.send(payload);
    }
    if constexpr (requires { sender.flush(); }) {
      sender.flush();
    }
    sent_ = payload;
  }

  void receive(std::uint64_t count, auto then) {
    Receiver& receiver = *receiver_;
    Payload payload = received_;
    while (count > 0) {
      receiver.receive([&](Body body) {
        payload.check(body);
        then();
        --count;
      });
    }
    received_ = payload;
  }

  void ask(Slice& slice) {
    const auto round_trip = [this] {
      sender_->send(sent_);
      receiver_->receive([this](Body body) { received_.check(body); });
    };
    time_each(slice, round_trip, work_.gap);
  }

  void pace(Slice& slice) {
    if (leads_) {
      slice.start = now() + 20us;  // Both sides are past the meeting by then.
    }
    slice.meeting.spin();
    Nanos due = slice.start;
    if (!leads_) {
      return receive(slice.count, [&] { slice.latencies.record(now() - (due += work_.gap)); });
    }
    Nanos time = now();
    for (std::uint64_t left = slice.count; left > 0; --left) {
      for (due += work_.gap; time < due;) {
        time = now();
      }
      sender_->send(sent_);
    }
  }

  void burst(Slice& slice) {
    constexpr std::uint64_t longest = 512;
    Nanos sending = 0ns;
    for (std::uint64_t left = slice.count; left > 0; left -= std::min(left, longest)) {
      if (leads_) {
        const Nanos start = now();
        send(std::min(left, longest));
        sending += now() - start;
      }
      slice.meeting.spin();
      if (!leads_) {
        receive(std::min(left, longest), [] {});
      }
      slice.meeting.spin();
    }
    if (leads_) {
      slice.timed = sending / work_.queues;
    }
  }

  Work work_;
  bool leads_;
  Payload sent_;
  Payload received_;
  std::unique_ptr<Receiver> receiver_;
  std::unique_ptr<Sender> sender_;
};

/// A contender whose side in each process is a `State(seat, arguments...)` with a `run(Slice&)`.
template <class State>
Contender contender_of(const Work& work, Service service, const auto&... arguments) {
  const auto open = [arguments...](const Seat& seat) -> Side {
    return std::bind_front(&State::run, std::make_shared<State>(seat, arguments...));
  };
  return {work, open, service};
}

}  // namespace bench
