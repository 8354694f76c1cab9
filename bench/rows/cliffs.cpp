// Work that the fast path is not tuned to, each beside the nearest work that it is.

#include <sys/epoll.h>

#include "rows/catalogue.hpp"
#include "rows/endpoints.hpp"
#include "rows/handlers.hpp"

namespace bench {
namespace {

using enum Metric;

struct WithHeaders : Publishing {
  using Publishing::Publishing;

  void send(Payload& payload) { publisher_.publish(draft_.write(payload), options); }

  warren::PublishOptions options{
      .correlation_id = "0123456789abcdef",
      .content_type = "application/octet-stream",
      .headers = {{"tenant", "north"}, {"trace", "4bf92f3577b34da6"}, {"version", "3"}}};
};

struct ReadingHeaders : Consuming {
  using Consuming::Consuming;

  void receive(auto&& read) {
    warren::Delivery delivery = consumer_.receive();
    if (delivery.header("version") != "3") {
      throw std::runtime_error("a message lost its headers");
    }
    settle(delivery, read);
  }
};

struct RoundRobin : Consuming {
  explicit RoundRobin(const Channel& channel)
      : Consuming(queue_of(channel).consumer({.dispatch = warren::Dispatch::round_robin})) {}
};

/// Holds each message in a scattered place until that place is next wanted.
struct AckingOutOfOrder : Consuming {
  using Consuming::Consuming;

  void receive(auto&& read) {
    state = (state * 6364136223846793005) + 1;
    warren::Delivery& place = held[state >> 54];
    if (place) {
      place.ack();
    }
    place = consumer_.receive();
    read(place.bytes());
  }

  std::uint64_t state = 0;
  std::array<warren::Delivery, 1024> held;
};

/// Never acks the first message.
struct HoldingOne : Consuming {
  using Consuming::Consuming;

  void receive(auto&& read) {
    if (held) [[likely]] {
      return Consuming::receive(read);
    }
    held = consumer_.receive();
    read(held.bytes());
  }

  warren::Delivery held;
};

/// Takes up to `Depth` messages and puts them all back, before it takes each again.
template <std::size_t Depth>
struct Requeueing : Consuming {
  using Consuming::Consuming;

  void receive(auto&& read) {
    taken.front() = consumer_.receive();
    const std::size_t count =
        1 + (Depth == 1 ? 0 : consumer_.try_receive(std::span(taken).subspan(1)));
    for (warren::Delivery& delivery : std::span(taken).first(count)) {
      delivery.release();
    }
    for (std::size_t i = 0; i < count; ++i) {
      Consuming::receive(read);
    }
  }

  std::array<warren::Delivery, Depth> taken;
};

/// An event loop's way: take messages while there are any, then wait on the descriptor.
struct UnderEpoll : Consuming {
  explicit UnderEpoll(const Channel& channel)
      : Consuming(channel), epoll(static_cast<int>(checked(epoll_create1(0), "epoll_create1"))) {
    epoll_event event{.events = EPOLLIN, .data = {}};
    checked(epoll_ctl(epoll, EPOLL_CTL_ADD, consumer_.fd(), &event), "epoll_ctl");
  }

  void receive(auto&& read) {
    warren::Delivery delivery = consumer_.try_receive();
    for (epoll_event event{}; !delivery; delivery = consumer_.try_receive()) {
      checked(epoll_wait(epoll, &event, 1, -1), "epoll_wait");
    }
    settle(delivery, read);
  }

  int epoll;  ///< Lasts as long as the measuring process.
};

Trial sizes() {
  Trial trial{"cliffs-sizes", "Streams of sizes at and just over each power of four", 10s, {}};
  const auto add = [&](std::size_t size, std::size_t beside) {
    Row row{size_name(size), through_warren({.shape = Shape::stream, .size = size})};
    if (beside != size) {
      row.comparisons = {{rate, size_name(beside)}};
    }
    trial.rows.push_back(std::move(row));
  };
  add(0, 32);
  add(32, 32);
  add(40, 32);
  for (std::size_t size = kib; size <= mib; size *= 4) {
    add(size, size);
    add(size + 8, size);
  }
  add(16 * mib, mib);
  add(64 * mib, mib);
  // Their means are about a tenth of the largest size.
  for (const std::size_t mean : {kib, 64 * kib}) {
    trial.rows.push_back(
        {"mixed-around-" + size_name(mean),
         through_warren({.shape = Shape::stream, .size = mean * 10, .mixed = true}),
         {{rate, size_name(mean)}}});
  }
  return trial;
}

Trial consumers() {
  const std::vector<Comparison> beside{{rate, "plain"}};
  return {
      "cliffs-consumers",
      "Streams of 32 B to consumers with other habits",
      6s,
      {{"plain", through_warren(small_stream)},
       {"headers", through_warren<WithHeaders, ReadingHeaders>(small_stream), beside},
       {"acks-out-of-order", through_warren<Publishing, AckingOutOfOrder>(small_stream), beside},
       {"one-held", through_warren<Publishing, HoldingOne>(small_stream), beside},
       {"requeue-each", through_warren<Publishing, Requeueing<1>>(small_stream), beside},
       {"requeue-256-at-once", through_warren<Publishing, Requeueing<256>>(small_stream), beside},
       {"round-robin", through_warren<Publishing, RoundRobin>(small_stream), beside},
       {"handler-under-run", handled_stream(), beside},
       {"fd-under-epoll", through_warren<Publishing, UnderEpoll>(small_stream), beside}}};
}

Trial round_trips() {
  const std::vector<Comparison> beside{{p50, "plain"}};
  Trial trial{"cliffs-round-trip",
              "32 B round trips with default waiting",
              4s,
              {{"plain", through_warren({})},
               {"headers", through_warren<WithHeaders, ReadingHeaders>({}), beside},
               {"round-robin", through_warren<Publishing, RoundRobin>({}), beside},
               {"fd-under-epoll", through_warren<Publishing, UnderEpoll>({}), {{p50, "futex"}}}}};
  add_peer(trial, "futex", {}, "");
  return trial;
}

Trial paced() {
  Trial trial{
      "cliffs-paced", "32 B one way at so many a second, timed from when each was due", 10s, {}};
  for (Nanos gap = 1ms; gap >= 100ns; gap /= 10) {
    const std::string suffix = "-at-" + std::to_string(1s / gap);
    const Work spinning{.shape = Shape::paced, .spin = true, .gap = gap};
    trial.rows.push_back({"default-wait" + suffix,
                          through_warren({.shape = Shape::paced, .gap = gap}),
                          {{p50, "spinning" + suffix}}});
    trial.rows.push_back(
        {"spinning" + suffix, through_warren(spinning), {{p50, "aeron" + suffix}}});
    add_peer(trial, "aeron", spinning, suffix);
  }
  return trial;
}

}  // namespace

std::vector<Trial> cliff_trials() { return {sizes(), consumers(), round_trips(), paced()}; }

}  // namespace bench
