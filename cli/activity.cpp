#include "activity.hpp"

#include <algorithm>
#include <cmath>
#include <span>
#include <utility>

#include "process.hpp"

namespace warren::cli {
namespace {

std::string work_key(const ClientInfo& client, const Holding& holding) {
  return std::to_string(client.id) + ' ' + holding.queue;
}

/// Moves an entry from the last look's map to this one's, so that what has gone is forgotten.
template <class Map>
auto& carry_over(Map& from, Map& to, const std::string& key) {
  auto node = from.extract(key);
  return node ? to.insert(std::move(node)).position->second : to[key];
}

void diagnose(QueueActivity& queue, const QueueStats& stats) {
  constexpr double patience = Activity::patience_seconds;
  const auto suffer = [&](bool has, Trouble trouble, double seconds = 0) {
    if (has && std::pair(trouble, seconds) > std::pair(queue.trouble, queue.trouble_seconds)) {
      queue.trouble = trouble;
      queue.trouble_seconds = seconds;
    }
  };
  suffer(stats.ready > 0 && stats.consumers == 0, Trouble::no_consumer);
  suffer(queue.dropped.moved_within(patience), Trouble::dropping);
  suffer(queue.requeued.moved_within(patience), Trouble::retrying);
  suffer(queue.dead_lettered.moved_within(patience), Trouble::failing);
  suffer(queue.taken.seconds_still() >= patience, Trouble::idle, queue.taken.seconds_still());
  for (const Work* work : queue.work) {
    const double still = work->settled.seconds_still();
    suffer(still >= patience, Trouble::stuck, still);
    suffer(work->state == "stopped", Trouble::stopped);
    suffer(!work->client->alive, Trouble::dead_holder);
  }
}

}  // namespace

void Meter::read(std::uint64_t total, double seconds) {
  // A total falls when its queue is deleted and declared again.
  const std::uint64_t gain = total - std::min(total, total_.value_or(total));
  std::shift_left(rates_.begin(), rates_.end(), 1);
  rates_.back() = gain == 0 ? 0 : static_cast<float>(static_cast<double>(gain) / seconds);
  still_ = total_ == total ? still_ + seconds : 0;
  moved_ |= gain > 0;
  total_ = total;
}

std::string Meter::sparkline(std::size_t width) const {
  constexpr std::array bars{" ", "▁", "▂", "▃", "▄", "▅", "▆", "▇"};
  const auto shown = std::span(rates_).last(std::min(width, max_samples));
  const float highest = shown.empty() ? 0 : std::ranges::max(shown);
  std::string line;
  for (const float rate : shown) {
    line += bars.at(rate == 0 ? 0 : static_cast<std::size_t>(std::ceil(rate / highest * 7)));
  }
  return line;
}

const Work& Activity::of(const ClientInfo& client, const Holding& holding) const {
  return work_.at(work_key(client, holding));
}

void Activity::add(Snapshot snapshot, std::vector<bridge::Status> bridges) {
  const double seconds = std::chrono::duration<double>(snapshot.time - now_.time).count();
  now_ = std::move(snapshot);

  bridges_ = std::move(bridges);
  auto old_carried = std::exchange(carried_, {});
  for (const bridge::Status& status : bridges_) {
    carry_over(old_carried, carried_, status.name).read(status.counts.carried, seconds);
  }

  auto old_unroutable = std::exchange(unroutable_, {});
  for (const ExchangeInfo& exchange : now_.exchanges) {
    carry_over(old_unroutable, unroutable_, exchange.name).read(exchange.unroutable, seconds);
  }

  auto old_queues = std::exchange(queues_, {});
  for (const auto& info : now_.queues) {
    const QueueStats& stats = info.stats;
    QueueActivity& queue = carry_over(old_queues, queues_, info.name);
    queue.published.read(stats.published, seconds);
    queue.acked.read(stats.acked, seconds);
    queue.dropped.read(stats.dropped, seconds);
    queue.requeued.read(stats.requeued, seconds);
    queue.dead_lettered.read(stats.dead_lettered, seconds);
    queue.taken.read(stats.acked + stats.requeued, seconds);
    if (stats.ready == 0 || stats.held > 0 || stats.consumers == 0) {
      queue.taken.excuse();
    }
    queue.work.clear();
    queue.trouble = Trouble::none;
    queue.trouble_seconds = 0;
  }

  auto old_work = std::exchange(work_, {});
  for (const ClientInfo& client : now_.clients) {
    const std::string_view state = client.holdings.empty() ? "" : state_of(client);
    for (const Holding& holding : client.holdings) {
      Work& work = carry_over(old_work, work_, work_key(client, holding));
      work = {&client, &holding, state, work.settled};
      work.settled.read(holding.progress, seconds);
      if (holding.held == 0) {
        work.settled.excuse();
      }
      queues_.at(holding.queue).work.push_back(&work);
    }
  }

  for (const QueueInfo& queue : now_.queues) {
    diagnose(queues_.at(queue.name), queue.stats);
  }
  for (const std::string& name : now_.damaged) {
    queues_.at(name).trouble = Trouble::damaged;
  }
}

}  // namespace warren::cli
