#include <algorithm>
#include <exception>
#include <warren/warren.hpp>

#include "bridge/url.hpp"
#include "command_line.hpp"
#include "descriptor.hpp"
#include "note.hpp"

namespace {

int exit_code(warren::Errc code) {
  switch (code) {
    case warren::Errc::invalid_argument:
      return 2;
    case warren::Errc::no_broker:
      return 3;
    case warren::Errc::timeout:
      return 4;
    default:
      return 1;
  }
}

}  // namespace

int main(int argc, char** argv) {
  using namespace warren::cli;
  try {
    reserve_standard_streams();
    std::vector<std::string> words(argv + 1, argv + argc);
    std::for_each(argv + 1, argv + argc, warren::bridge::hide_password);
    if (auto args = parse(define_verbs, std::move(words))) {
      args->verb(*args);
    }
    return 0;
  } catch (const warren::Error& error) {
    note(error.what());
    return exit_code(error.code());
  } catch (const std::exception& error) {
    note(error.what());
    return 1;
  }
}
