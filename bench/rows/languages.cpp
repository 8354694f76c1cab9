// The C library and the Python module.

#include <fmt/format.h>
#include <sys/socket.h>
#include <unistd.h>
#include <warren/warren.h>

#include "rows/catalogue.hpp"
#include "rows/endpoints.hpp"

namespace bench {
namespace {

void expect_ok(warren_errc code) {
  if (code != WARREN_OK) [[unlikely]] {
    throw std::runtime_error(warren_error_message());
  }
}

/// Its handles last as long as the measuring process.
warren_queue* c_queue_of(const Channel& channel) {
  const std::filesystem::path dir = broker_dir(channel.dir);
  warren_connect_options options{};
  options.size = sizeof options;
  options.dir = dir.c_str();
  options.wait = channel.work.spin ? WARREN_WAIT_SPIN : WARREN_WAIT_ADAPTIVE;
  warren_client* client = nullptr;
  warren_queue* queue = nullptr;
  expect_ok(warren_connect(&options, &client));
  expect_ok(warren_queue_declare(client, channel.name.c_str(), nullptr, &queue));
  return queue;
}

class PublishingInC {
 public:
  explicit PublishingInC(const Channel& channel) : draft_(channel) {
    expect_ok(warren_queue_publisher(c_queue_of(channel), &publisher_));
    expect_ok(warren_publisher_prepare(publisher_));
  }

  void send(Payload& payload) {
    const std::span body = draft_.write(payload);
    expect_ok(warren_publish(publisher_, body.data(), body.size()));
  }

 private:
  warren_publisher* publisher_ = nullptr;
  Draft draft_;
};

class ConsumingInC {
 public:
  explicit ConsumingInC(const Channel& channel) {
    expect_ok(warren_queue_consumer(c_queue_of(channel), nullptr, &consumer_));
  }

  void receive(auto&& read) {
    warren_delivery* delivery = nullptr;
    warren_view body;
    expect_ok(warren_receive(consumer_, WARREN_FOREVER, &delivery, &body));
    read(Body(reinterpret_cast<const std::byte*>(body.data), body.size));
    expect_ok(warren_ack(delivery));
  }

 private:
  warren_consumer* consumer_ = nullptr;
};

std::vector<Trial> c_trials() {
  constexpr Work spin{.spin = true};
  return {{"c-round-trip",
           "32 B round trips through the C library, spinning",
           6s,
           {{"warren", through_warren(spin)},
            {"c",
             through_warren<PublishingInC, ConsumingInC>(spin),
             {{Metric::p50, "warren", at_most(1.1)}}}}},
          {"c-stream",
           "32 B one way through the C library, with a call and an ack for each",
           2s,
           {{"warren", through_warren(small_stream)},
            {"c", through_warren<PublishingInC, ConsumingInC>(small_stream)}}}};
}

#ifdef PYTHON_PATH

/// Has side.py do this process's part, on its core, while this process sleeps.
class PythonSide {
 public:
  PythonSide(const Seat& seat, const std::string& library, std::uint16_t port)
      : timed_(seat.leads && seat.out.work.timed_singly()), python_([&] {
          ::dup2(line_.ends[1], STDIN_FILENO);
          ::setenv("PYTHONPATH", PYTHON_PACKAGES, 1);
          const char* shape = seat.out.work.timed_singly() ? "round-trip" : "stream";
          checked(
              ::execl(PYTHON_PATH, PYTHON_PATH, "-B", PYTHON_SIDE, library.c_str(), shape,
                      seat.leads ? "lead" : "follow", seat.out.name.c_str(), seat.in.name.c_str(),
                      seat.out.dir.c_str(), std::to_string(port).c_str(), nullptr),
              PYTHON_PATH);
        }) {
    ::close(line_.ends[1]);
    await(1);  // Its receiver is there.
    seat.meeting->sleep();
  }

  void run(Slice& slice) {
    checked(::send(line_.ends[0], &slice.count, sizeof slice.count, MSG_NOSIGNAL), "send");
    const std::vector<std::int64_t> times = await(timed_ ? slice.count + 1 : 1);
    for (std::size_t i = 1; i < times.size(); ++i) {
      slice.latencies.record(Nanos(times[i] - times[i - 1]));
    }
  }

 private:
  struct Line {
    Line() {
      checked(::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()), "socketpair");
    }
    std::array<int, 2> ends{};
  };

  std::vector<std::int64_t> await(std::size_t count) const {
    std::vector<std::int64_t> numbers(count);
    const auto bytes = std::as_writable_bytes(std::span(numbers));
    if (::recv(line_.ends[0], bytes.data(), bytes.size(), MSG_WAITALL) != std::ssize(bytes)) {
      throw std::runtime_error("side.py has failed");
    }
    return numbers;
  }

  bool timed_;
  Line line_;
  Process python_;
};

bool has_module(const char* name) {
  const std::string test =
      fmt::format("import importlib.util as u; exit(not u.find_spec('{}'))", name);
  std::array python{Process::exec({PYTHON_PATH, "-c", test}, {}, "/dev/null")};
  try {
    join(python, 60s);
    return true;
  } catch (const std::runtime_error&) {
    return false;
  }
}

std::vector<Trial> python_trials(std::uint16_t port) {
  const bool has_zmq = has_module("zmq");
  const auto rows = [&](const Work& work, const Comparison& target) {
    const auto row = [&](const std::string& library, Service service) {
      return Row{library, threaded(contender_of<PythonSide>(work, service, library, port))};
    };
    std::vector<Row> all{row("warren", start_warrend)};
    all[0].comparisons = {target};
    if (has_zmq) {
      all.push_back(row("pyzmq", nullptr));
    }
    if (port != 0) {
      all.push_back(row("pika", nullptr));
    }
    return all;
  };
  return {
      {"python-round-trip", "32 B round trips between Python processes, with default waiting", 5s,
       rows({}, {Metric::p50, "", at_most(5000)})},
      {"python-stream", "32 B one way between Python processes, with a call and an ack for each",
       5s, rows(small_stream, {Metric::rate, "", at_least(1)})}};
}

#endif

}  // namespace

std::vector<Trial> language_trials([[maybe_unused]] const PeerSettings& settings) {
  std::vector<Trial> trials = c_trials();
#ifdef PYTHON_PATH
  std::ranges::move(python_trials(settings.rabbitmq_port), std::back_inserter(trials));
#endif
  return trials;
}

}  // namespace bench
