#include <fmt/core.h>
#include <unistd.h>

#include <string>
#include <utility>

#include "admin.hpp"
#include "descriptor.hpp"
#include "line_splitter.hpp"
#include "printer.hpp"
#include "text.hpp"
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
      : args_(args),
        publisher_(args.exchange ? open_exchange(mq, args).publisher(args.key)
                                 : open_queue(mq, args).publisher()),
        options_{.correlation_id = args.correlation_id,
                 .reply_to = args.reply_to,
                 .content_type = args.content_type,
                 .headers = args.headers,
                 .mandatory = args.mandatory,
                 .timeout = args.timeout.value_or(Timeout{}),
                 .skip_full = args.skip_full} {}

  void operator()(std::string_view body) {
    if (publisher_.publish(body, options_) == 0 && !std::exchange(noted_, true)) {
      note(miss());
    }
    ++published_;
  }

  std::size_t published() const noexcept { return published_; }

 private:
  std::string miss() const {
    if (!args_.exchange) {
      return fmt::format("the message reached no queue: {} is full", in_quotes(*args_.queue));
    }
    return fmt::format("the message reached no queue: none{} is bound to exchange {} for key {}",
                       args_.skip_full ? " with room" : "", in_quotes(*args_.exchange),
                       in_quotes(args_.key));
  }

  const Invocation& args_;
  Publisher publisher_;
  PublishOptions options_;
  std::size_t published_ = 0;
  bool noted_ = false;
};

void publish_lines(const Invocation& args, Destination& destination) {
  LineSplitter lines(*args.separator);
  try {
    lines.buffer() = args.body.value_or("");
    while (!args.body && read_some(STDIN_FILENO, lines.buffer(), input_name)) {
      lines.split(destination);
    }
    lines.finish(destination);
  } catch (const Error& error) {
    throw Error(error.code(), fmt::format("line {} and those after it were not published: {}",
                                          destination.published() + 1, error.what()));
  }
}

}  // namespace

void publish(const Client& mq, const Invocation& args) {
  // The destination comes first, so that a wrong name leaves the input unread.
  Destination destination(mq, args);
  if (args.separator) {
    publish_lines(args, destination);
  } else {
    destination(whole_body(args));
  }
}

void call(const Client& mq, const Invocation& args) {
  const Queue queue = open_queue(mq, args);
  const std::string reply = queue.call(whole_body(args), args.timeout.value_or(Timeout{}));
  Printer(args.format).print(reply);
}

}  // namespace warren::cli
