#include "sheets.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "process.hpp"
#include "text/display.hpp"
#include "text/quantity.hpp"

namespace warren::cli {
namespace {

Sheet::Heading figure(const std::string& name) {
  return {name, {std::max<std::size_t>(name.size(), 5), true}};
}

Sheet::Heading words(const std::string& name, std::size_t width) { return {name, {width, false}}; }

std::string format_age(double seconds) {
  const auto whole = static_cast<std::uint64_t>(seconds);
  return whole < 120    ? fmt::format("{}s", whole)
         : whole < 7200 ? fmt::format("{}m", whole / 60)
                        : fmt::format("{}h", whole / 3600);
}

/// Adds one row's cells, from left to right.
class RowWriter {
 public:
  RowWriter(Sheet& sheet, std::string id, std::string_view name)
      : row_(sheet.rows.emplace_back(Sheet::Row{std::move(id), name})) {
    row_.cells.reserve(sheet.headings.size());
    row_.ranks.reserve(sheet.headings.size());
    cell({label(name)});
  }

  RowWriter& cell(Cell shown, double rank = 0) {
    row_.cells.push_back(std::move(shown));
    row_.ranks.push_back(rank);
    return *this;
  }
  RowWriter& rate(double value, Style style = Style::plain) {
    return cell(value == 0 ? Cell{"0", Style::faint} : Cell{format_count(value), style}, value);
  }
  RowWriter& count(std::uint64_t value, Style style = Style::plain) {
    return rate(static_cast<double>(value), style);
  }
  RowWriter& meter(const Meter& counter, std::size_t spark_width) {
    return rate(counter.per_second()).cell({counter.sparkline(spark_width), Style::accent});
  }
  RowWriter& pid(const ClientInfo& client) {
    return cell({std::to_string(client.pid)}, -static_cast<double>(client.pid));
  }
  /// A client's state, given how long it has held messages and settled none.
  RowWriter& state(std::string_view process, double still) {
    if (process != "running") {
      return cell({std::string(process), Style::alarm}, 1e9);
    }
    return still >= Activity::patience_seconds
               ? cell({"stuck " + format_age(still), Style::alarm}, still)
               : cell({"running", Style::good});
  }
  void details(std::function<Sheet()> make) { row_.details = std::move(make); }

 private:
  Sheet::Row& row_;
};

bool contains(std::string_view name, std::string_view filter) {
  return upper_case(std::string(name)).find(upper_case(std::string(filter))) != std::string::npos;
}

Cell trouble_cell(const QueueActivity& queue) {
  constexpr std::array names{"",     "no consumer", "dropping", "retrying",    "failing",
                             "idle", "stuck",       "stopped",  "dead holder", "damaged"};
  return {names.at(static_cast<std::size_t>(queue.trouble)) +
              (queue.trouble_seconds > 0 ? ' ' + format_age(queue.trouble_seconds) : ""),
          queue.trouble >= Trouble::stuck ? Style::alarm : Style::warning};
}

/// What clients do in queues, named by the client or else by the queue.
Sheet work_sheet(const std::vector<const Work*>& all, bool by_client) {
  Sheet sheet{{words(by_client ? "client" : "queue", 0), words("pid", 7), figure("cons"),
               figure("held"), figure("done/s"), words("state", 11)}};
  for (const Work* work : all) {
    RowWriter(sheet, std::to_string(work->client->id),
              by_client ? work->client->name : work->holding->queue)
        .pid(*work->client)
        .count(work->holding->consumers)
        .count(work->holding->held)
        .rate(work->settled.per_second())
        .state(work->state, work->settled.seconds_still());
  }
  return sheet;
}

Sheet queue_sheet(const Activity& activity, std::string_view filter, std::size_t spark_width) {
  Sheet sheet{{words("name", 0),
               figure("ready"),
               figure("held"),
               figure("in/s"),
               words("", spark_width),
               figure("out/s"),
               words("", spark_width),
               {"cons", {4, true}},
               figure("mem"),
               figure("drops"),
               words("state", 11)}};
  for (const QueueInfo& info : activity.now().queues) {
    if (!contains(info.name, filter)) {
      continue;
    }
    const QueueActivity& queue = activity.of(info);
    const QueueStats& stats = info.stats;
    // Among queues with the same trouble, the longest comes first.
    const double rank = static_cast<int>(queue.trouble) * 0x1p40 + static_cast<double>(stats.ready);
    RowWriter(sheet, info.name, info.name)
        .count(stats.ready)
        .count(stats.held)
        .meter(queue.published, spark_width)
        .meter(queue.acked, spark_width)
        .count(stats.consumers)
        .cell({format_size(stats.bytes)}, static_cast<double>(stats.bytes))
        .count(stats.dropped, Style::warning)
        .cell(trouble_cell(queue), rank)
        .details([&queue] { return work_sheet(queue.work, true); });
  }
  return sheet;
}

Sheet exchange_sheet(const Activity& activity, std::string_view filter, std::size_t spark_width) {
  Sheet sheet{{words("name", 0), words("type", 6), figure("bindings"), figure("unroutable"),
               figure("unroutable/s"), words("", spark_width)}};
  for (const ExchangeInfo& exchange : activity.now().exchanges) {
    if (contains(exchange.name, filter)) {
      RowWriter(sheet, exchange.name, exchange.name)
          .cell({std::string(to_string(exchange.type))}, -static_cast<int>(exchange.type))
          .count(exchange.bindings)
          .count(exchange.unroutable, Style::warning)
          .meter(activity.unroutable(exchange), spark_width);
    }
  }
  return sheet;
}

Sheet client_sheet(const Activity& activity, std::string_view filter) {
  Sheet sheet{{words("name", 0), words("pid", 7), figure("queues"), figure("held"),
               figure("done/s"), words("state", 11)}};
  for (const ClientInfo& client : activity.now().clients) {
    if (!contains(client.name, filter) && std::to_string(client.pid) != filter) {
      continue;
    }
    std::vector<const Work*> work;
    std::uint64_t held = 0;
    double rate = 0;
    double still = 0;
    for (const Holding& holding : client.holdings) {
      const Meter& settled = work.emplace_back(&activity.of(client, holding))->settled;
      held += holding.held;
      rate += settled.per_second();
      still = std::max(still, settled.seconds_still());
    }
    RowWriter(sheet, std::to_string(client.id), client.name)
        .pid(client)
        .count(work.size())
        .count(held)
        .rate(rate)
        .state(state_of(client), still)
        .details([work] { return work_sheet(work, false); });
  }
  return sheet;
}

Sheet bridge_sheet(const Activity& activity, std::string_view filter, std::size_t spark_width) {
  std::size_t url_width = 10;
  for (const bridge::Status& status : activity.bridges()) {
    url_width = std::clamp<std::size_t>(status.url.size(), url_width, 32);
  }
  Sheet sheet{{words("bridge", 0), words("broker", url_width), figure("lag"), figure("out/s"),
               words("", spark_width), figure("skips"), words("state", 14)}};
  for (const bridge::Status& status : activity.bridges()) {
    if (!contains(status.name, filter)) {
      continue;
    }
    Cell state{std::string(name_of(status.state)), Style::alarm};
    if (status.state == bridge::State::running) {
      state.style = Style::good;
    } else if (status.state != bridge::State::dead) {
      const std::chrono::duration<double> age = activity.now().time - status.since;
      state.text += ' ' + format_age(std::max(age.count(), 0.0));
    }
    RowWriter(sheet, status.name, status.name)
        .cell({printable(status.url)})
        .count(status.counts.lag)
        .meter(activity.carried(status), spark_width)
        .count(status.counts.skipped)
        .cell(state, static_cast<int>(status.state));
  }
  return sheet;
}

}  // namespace

Sheet sheet_of(const Activity& activity, Tab tab, std::string_view filter,
               std::size_t spark_width) {
  return tab == Tab::queues      ? queue_sheet(activity, filter, spark_width)
         : tab == Tab::exchanges ? exchange_sheet(activity, filter, spark_width)
         : tab == Tab::clients   ? client_sheet(activity, filter)
                                 : bridge_sheet(activity, filter, spark_width);
}

}  // namespace warren::cli
