#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <map>
#include <string>
#include <utility>

#include "admin.hpp"
#include "descriptor.hpp"
#include "line_splitter.hpp"
#include "message_json.hpp"
#include "note.hpp"
#include "printer.hpp"
#include "progress.hpp"
#include "signals.hpp"
#include "text/display.hpp"
#include "verbs.hpp"

namespace warren::cli {
namespace {

constexpr std::string_view input_name = "standard input";

std::string whole_body(const Invocation& args) {
  std::string body = args.body.value_or("");
  if (!args.body) {
    read_to_end(STDIN_FILENO, body, input_name);
  }
  return body;
}

/// Publishes where the command line says, with a note for the first message that reaches no queue.
class Destination {
 public:
  Destination(const Client& mq, const Invocation& args)
      : mq_(mq),
        args_(args),
        more_keys_(args.keys.begin(), args.keys.end()),
        options_{.correlation_id = args.correlation_id,
                 .reply_to = args.reply_to,
                 .content_type = args.content_type,
                 .headers = args.headers,
                 .ttl = args.ttl,
                 .mandatory = args.mandatory,
                 .timeout = args.timeout.value_or(Timeout{}),
                 .skip_full = args.skip_full,
                 .priority = args.priority,
                 .more_keys = more_keys_} {
    if (args.exchange) {
      publisher_ = open_exchange(mq, args).publisher(args.key.value_or(""));
    } else if (args.queue) {
      publisher_ = open_queue(mq, args).publisher();
    }
  }

  void send(std::string_view body) {
    if (publisher_.publish(body, options_) == 0) {
      missed(args_.exchange, args_.key.value_or(""));
    }
  }

  /// What the command line says overrides what the message does.
  void send(const Message& message) {
    PublishOptions options = options_;
    const auto fill = [](std::string_view& flag, const std::string& recorded) {
      flag = flag.empty() ? recorded : flag;
    };
    fill(options.correlation_id, message.correlation_id);
    fill(options.reply_to, message.reply_to);
    fill(options.content_type, message.content_type);
    options.priority = args_.priority ? args_.priority : message.priority;
    for (const auto& [name, value] : message.headers) {
      if (std::ranges::find(options_.headers, name, &Header::name) == options_.headers.end()) {
        options.headers.push_back(value.named(name));
      }
    }
    if (args_.queue) {
      if (publisher_.publish(message.body, options) == 0) {
        missed({}, {});
      }
      return;
    }
    const std::string& key = args_.key ? *args_.key : message.key;
    const std::vector<std::string_view> more_keys(message.more_keys.begin(),
                                                  message.more_keys.end());
    if (!args_.key && more_keys_.empty()) {
      options.more_keys = more_keys;
    }
    Publisher& publisher = args_.exchange ? publisher_ : publisher_for(message);
    if (publisher.publish(key, message.body, options) == 0) {
      missed(args_.exchange.value_or(message.exchange), key);
    }
  }

 private:
  Publisher& publisher_for(const Message& message) {
    if (message.exchange.empty() && message.key.empty()) {
      throw std::runtime_error(R"(it has no "exchange" or "key"; name a QUEUE, or use --exchange)");
    }
    auto known = recorded_.find(message.exchange);
    if (known == recorded_.end()) {
      known = recorded_.emplace(message.exchange, mq_.exchange(message.exchange).publisher()).first;
    }
    return known->second;
  }

  void missed(const std::optional<std::string>& exchange, std::string_view key) {
    if (std::exchange(noted_, true)) {
      return;
    }
    if (!exchange) {
      note(fmt::format("the message reached no queue: {} is full", in_quotes(*args_.queue)));
    } else {
      note(fmt::format("the message reached no queue: none{} is bound to exchange {} for key {}",
                       args_.skip_full ? " with room" : "", in_quotes(*exchange), in_quotes(key)));
    }
  }

  const Client& mq_;
  const Invocation& args_;
  std::vector<std::string_view> more_keys_;
  PublishOptions options_;
  Publisher publisher_;
  std::map<std::string, Publisher> recorded_;
  bool noted_ = false;
};

bool is_blank(std::string_view line) {
  return std::ranges::all_of(line, [](char c) { return c == ' ' || c == '\t' || c == '\r'; });
}

/// Calls `send` for each line of the input. After a stop signal it ends with the lines it has read.
template <class Send>
void for_each_line(const Invocation& args, const Send& send) {
  finish_on_signal();
  const std::uint64_t size = size_of_file(STDIN_FILENO).value_or(0);
  Progress progress(size > 0 ? "published" : "");
  LineSplitter lines(args.separator.value_or('\n'));
  std::uint64_t done = 0;
  std::uint64_t bytes = 0;
  const auto emit = [&](std::string_view line) {
    send(line);
    ++done;
    bytes += line.size() + 1;
  };
  const auto explained = [&](const std::exception& error) {
    return fmt::format("line {} and those after it were not published: {}", done + 1, error.what());
  };
  try {
    lines.buffer() = args.body.value_or("");
    while (!args.body && read_unless_stopped(STDIN_FILENO, lines.buffer(), input_name)) {
      lines.split(emit);
      progress.update(done, bytes, size);
    }
    if (stop_signal() == 0) {
      lines.finish(emit);
    }
  } catch (const Error& error) {
    throw Error(error.code(), explained(error));
  } catch (const std::runtime_error& error) {
    throw std::runtime_error(explained(error));
  }
  if (stop_signal() != 0 && size > 0) {
    note(fmt::format("stopped after line {}", done));
  }
}

void confirm(const Client& mq, const Invocation& args) {
  mq.confirm(args.timeout.value_or(Timeout{}));
  std::vector<std::string> reached;
  if (args.queue) {
    reached = {*args.queue};
  } else if (args.exchange && (args.key || args.format != Format::json)) {
    reached = mq.exchange(*args.exchange)
                  .route(args.key.value_or(""), args.headers,
                         std::vector<std::string_view>(args.keys.begin(), args.keys.end()));
  }
  // A subscriber's queue may be gone by now.
  const auto is_durable = [&](const std::string& name) {
    try {
      return mq.queues(name).at(0).options.durable == true;
    } catch (const Error&) {
      return false;
    }
  };
  if (!reached.empty() && std::ranges::none_of(reached, is_durable)) {
    note(fmt::format("queue {} is not durable, so nothing went to disk; declare it with --durable",
                     in_quotes(reached.front())));
  }
}

}  // namespace

void publish(const Client& mq, const Invocation& args) {
  // The destination comes first, so that a wrong name leaves the input unread.
  Destination destination(mq, args);
  if (args.format == Format::json) {
    for_each_line(args, [&](std::string_view line) {
      if (!is_blank(line)) {
        destination.send(from_json_line(line));
      }
    });
  } else if (args.separator) {
    const bool skips_blank = args.separator == '\n' && !args.keep_blank;
    bool noted = false;
    for_each_line(args, [&](std::string_view line) {
      if (!skips_blank || !is_blank(line)) {
        destination.send(line);
      } else if (!std::exchange(noted, true)) {
        note("blank lines are left out; --keep-blank publishes them");
      }
    });
  } else {
    destination.send(whole_body(args));
  }
  if (args.confirm) {
    confirm(mq, args);
  }
  if (stop_signal() != 0) {
    die_of_stop_signal();
  }
}

void call(const Client& mq, const Invocation& args) {
  const Queue queue = open_queue(mq, args);
  const std::string reply = queue.call(whole_body(args), args.timeout.value_or(Timeout{}));
  Printer(args.format).print(reply);
}

}  // namespace warren::cli
