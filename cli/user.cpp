#include <fmt/core.h>
#include <termios.h>
#include <unistd.h>

#include <cstdlib>
#include <memory>

#include "config/file.hpp"
#include "config/users.hpp"
#include "descriptor.hpp"
#include "note.hpp"
#include "report.hpp"
#include "signals.hpp"
#include "text/display.hpp"
#include "verbs.hpp"

namespace warren::cli {
namespace {

constexpr std::size_t max_password_bytes = 1024;

struct UserRequest {
  std::string file;
  std::string name;
};

/// Keeps what is typed off the screen while it lives.
class HiddenTyping {
 public:
  HiddenTyping() {
    ::tcgetattr(STDIN_FILENO, &before_);
    termios hidden = before_;
    hidden.c_lflag = (hidden.c_lflag & ~ECHO) | ECHONL;
    if (::tcsetattr(STDIN_FILENO, TCSAFLUSH, &hidden) != 0) {
      fail("hide the password");
    }
  }
  HiddenTyping(HiddenTyping&&) = delete;
  ~HiddenTyping() { ::tcsetattr(STDIN_FILENO, TCSANOW, &before_); }

 private:
  termios before_{};
};

std::string read_password_line() {
  std::string line;
  while (line.find('\n') == std::string::npos && line.size() <= max_password_bytes + 4 &&
         read_unless_stopped(STDIN_FILENO, line, "the password")) {
  }
  line.resize(std::min(line.find('\n'), line.size()));
  if (line.ends_with('\r')) {
    line.pop_back();
  }
  constexpr std::string_view mark = "\xef\xbb\xbf";  // of byte order
  return line.substr(line.starts_with(mark) ? mark.size() : 0);
}

std::string ask_for_password() {
  std::string first;
  std::string second;
  finish_on_signal();
  {
    const HiddenTyping hidden;
    write_all(STDERR_FILENO, "Password: ", "standard error");
    first = read_password_line();
    if (stop_signal() == 0) {
      write_all(STDERR_FILENO, "Again: ", "standard error");
      second = read_password_line();
    }
  }
  if (stop_signal() != 0) {
    die_of_stop_signal();
  }
  if (first != second) {
    throw Error(Errc::invalid_argument, "the two passwords differ; nothing was changed");
  }
  return first;
}

void change_user(const UserRequest& request, const std::optional<amqp::PasswordHash>& hash) {
  if (config::write_user(request.file, request.name, hash)) {
    note(fmt::format("only its owner and group may now read {}; warrend's user must be among them",
                     in_quotes(request.file)));
  }
  note("a running warrend reads its users again on SIGHUP, or `systemctl reload warren`");
}

void set_password(const UserRequest& request) {
  const std::string password =
      ::isatty(STDIN_FILENO) == 1 ? ask_for_password() : read_password_line();
  if (password.empty() || password.size() > max_password_bytes ||
      password.find('\0') != std::string::npos) {
    throw Error(Errc::invalid_argument,
                "a password takes 1 to 1024 bytes without NUL; give it as the first line of "
                "standard input");
  }
  change_user(request, amqp::PasswordHash::of(password));
}

void remove_user(const UserRequest& request) {
  if (!config::read_file(request.file).settings.amqp.users.contains(request.name)) {
    throw Error(Errc::not_found, fmt::format("{} has no user {}; see `warren user list`",
                                             in_quotes(request.file), in_quotes(request.name)));
  }
  change_user(request, std::nullopt);
}

void list_users(const UserRequest& request, const Invocation& args) {
  const config::File file = config::read_file(request.file);
  Json users = Json::array();
  for (const auto& user : file.settings.amqp.users) {
    users.push_back({{"name", user.first}});
  }
  print_list(args, users, {"name"});
}

}  // namespace

void add_user(const Verb& program) {
  const auto request = std::make_shared<UserRequest>();
  const auto with_file = [&](const Verb& verb) {
    verb.value("--config", "FILE", "warrend's file; $WARREN_CONFIG by default", request->file);
    return verb.without_dir().check([request](const Invocation&) {
      if (const char* named = secure_getenv("WARREN_CONFIG"); named && request->file.empty()) {
        request->file = named;
      }
      if (request->file.empty() || request->file == "-") {
        throw std::invalid_argument("name warrend's file with --config, or in $WARREN_CONFIG");
      }
    });
  };
  const auto with_name = [&](const Verb& verb) {
    const auto take = [request](const std::string& name) {
      config::check_user_name(name);
      request->name = name;
    };
    verb.option("USER", "", "The user's name", take).required();
    return with_file(verb);
  };

  const Verb group = program.group("user", "Add, list or remove those who may log in over AMQP");
  with_name(group.add("add", "Add a user, or change a password",
                      [request](const Invocation&) { set_password(*request); }))
      .explain(
          "A terminal asks for the password; otherwise it is the first line of standard input.\n"
          "The file gets only its hash, and is made if it is missing.")
      .examples({"warren user add shop --config warren.toml",
                 "warren user add shop --config warren.toml < password.txt"});
  with_file(group.add("list", "List the users",
                      [request](const Invocation& args) { list_users(*request, args); }))
      .examples({"warren user list --config warren.toml"})
      .json();
  with_name(group.add("remove", "Remove a user", [request](const Invocation&) {
    remove_user(*request);
  })).examples({"warren user remove shop --config warren.toml"});
}

}  // namespace warren::cli
