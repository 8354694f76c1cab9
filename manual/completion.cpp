#include <algorithm>
#include <sstream>
#include <warren/inspector.hpp>

#include "manual/command.hpp"
#include "text/display.hpp"

namespace warren::manual {
namespace {

/// Follows a command line as far as it has been typed.
class Completer {
 public:
  Completer(const Command& program, std::string start)
      : command_(&program), start_(std::move(start)) {}

  void pass(const std::string& word) {
    if (open_option_ != nullptr) {
      if (open_option_->flags.back() == "--dir") {
        dir_ = word;
      }
      open_option_ = nullptr;
    } else if (after_dashes_ || word == "--") {
      after_dashes_ = true;
    } else if (word.starts_with("--") && word.find('=') != std::string::npos) {
      pass(word.substr(0, word.find('=')));
      pass(word.substr(word.find('=') + 1));
    } else if (word.starts_with('-')) {
      for (const Argument& option : command_->options) {
        if (!option.value.empty() && std::ranges::count(option.flags, word) != 0) {
          open_option_ = &option;
        }
      }
    } else if (const auto verb = std::ranges::find(command_->verbs, word, &Command::name);
               verb != command_->verbs.end()) {
      command_ = &*verb;
    } else {
      ++positionals_;
    }
  }

  std::string finish() && {
    if (after_dashes_) {
      offer_values("FILE");
    } else if (open_option_ != nullptr) {
      offer_values(open_option_->flags.back() == "--exchange" ? "EXCHANGE" : open_option_->value);
    } else if (!start_.starts_with('-') && !command_->verbs.empty()) {
      for (const Command& verb : command_->verbs) {
        offer(verb.name, verb.summary);
      }
    } else if (!start_.starts_with('-') && positionals_ < command_->positionals.size()) {
      offer_values(command_->positionals[positionals_].value);
    } else {
      for (const Argument& option : command_->options) {
        offer(option.flags.back(), option.help);
      }
    }
    return std::move(lines_);
  }

 private:
  void offer(const std::string& word, const std::string& description = {}) {
    if (word.starts_with(start_) && printable(word) == word &&
        word.find_first_of("\t\n") == std::string::npos) {
      lines_ += word + (description.empty() ? "" : '\t' + description) + '\n';
    }
  }

  void offer_values(const std::string& kind) {
    if (kind == "FILE" || kind == "DIR") {
      lines_ = "\tfiles\n";
    } else if (kind == "QUEUE" || kind == "FROM" || kind == "TO" || kind == "EXCHANGE") {
      offer_names(kind);
    } else if (kind.find('|') != std::string::npos) {
      std::istringstream choices(kind);
      for (std::string choice; std::getline(choices, choice, '|');) {
        offer(choice);
      }
    }
  }

  void offer_names(const std::string& kind) {
    const auto offer_each = [&](const auto& things) {
      for (const auto& thing : things) {
        offer(thing.name);
      }
    };
    try {
      const Snapshot broker = Inspector(dir_).look();
      kind == "EXCHANGE" ? offer_each(broker.exchanges) : offer_each(broker.queues);
    } catch (const Error&) {
      lines_.clear();  // With no broker in reach there are no names.
    }
  }

  const Command* command_;
  std::string start_;
  const Argument* open_option_ = nullptr;
  std::size_t positionals_ = 0;
  bool after_dashes_ = false;
  std::string dir_;
  std::string lines_;
};

}  // namespace

std::string completions(const Command& program, std::vector<std::string> words) {
  if (words.empty()) {
    words.emplace_back();
  }
  Completer completer(program, words.back());
  words.pop_back();
  for (const std::string& word : words) {
    // bash makes three words of "--dir=path".
    if (word != "=") {
      completer.pass(word);
    }
  }
  return std::move(completer).finish();
}

}  // namespace warren::manual
