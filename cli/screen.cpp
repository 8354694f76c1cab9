#include "screen.hpp"

#include <fmt/core.h>
#include <poll.h>
#include <unistd.h>

#include <array>
#include <clocale>
#include <cstdlib>
#include <stdexcept>
#include <utility>

#include "text/display.hpp"

#define NCURSES_NOMACROS
#include <curses.h>

namespace warren::cli {
namespace {

constexpr int form_feed = '\f';

attr_t attributes_of(Style style) {
  switch (style) {
    case Style::plain:
      return A_NORMAL;
    case Style::heading:
      return A_BOLD;
    case Style::faint:
      return A_DIM;
    default:
      return ::COLOR_PAIR(static_cast<int>(style)) | (style == Style::alarm ? A_BOLD : A_NORMAL);
  }
}

Key key_of(int code) {
  constexpr std::array<std::pair<int, Key>, 11> named{{{KEY_UP, Key::up},
                                                       {KEY_DOWN, Key::down},
                                                       {KEY_LEFT, Key::left},
                                                       {KEY_RIGHT, Key::right},
                                                       {KEY_PPAGE, Key::page_up},
                                                       {KEY_NPAGE, Key::page_down},
                                                       {KEY_HOME, Key::home},
                                                       {KEY_END, Key::end},
                                                       {KEY_BACKSPACE, Key::erase},
                                                       {'\b', Key::erase},
                                                       {'\x7f', Key::erase}}};
  for (const auto& [known, key] : named) {
    if (code == known) {
      return key;
    }
  }
  return Key{code < KEY_MIN ? code : 0};
}

}  // namespace

Screen::Screen() {
  std::setlocale(LC_CTYPE, "C.UTF-8");
  if (::newterm(nullptr, stdout, stdin) == nullptr) {
    const char* term = std::getenv("TERM");
    throw std::runtime_error(
        fmt::format("the terminal type {} is unknown here; set TERM=xterm, or use --once",
                    in_quotes(term != nullptr ? term : "")));
  }
  ::cbreak();
  ::noecho();
  ::curs_set(0);
  ::keypad(stdscr, true);
  ::nodelay(stdscr, true);
  ::set_escdelay(50);
  if (colour_is_wanted() && ::start_color() == OK) {
    ::use_default_colors();
    for (const auto& [style, colour] :
         {std::pair(Style::good, COLOR_GREEN), std::pair(Style::warning, COLOR_YELLOW),
          std::pair(Style::alarm, COLOR_RED), std::pair(Style::accent, COLOR_CYAN)}) {
      ::init_pair(static_cast<short>(style), static_cast<short>(colour), -1);
    }
  }
}

Screen::~Screen() { ::endwin(); }

std::size_t Screen::width() const { return ::getmaxx(stdscr); }
std::size_t Screen::height() const { return ::getmaxy(stdscr); }

void Screen::draw(const Frame& frame) {
  ::erase();
  for (std::size_t row = 0; row < frame.lines.size() && row < height(); ++row) {
    const attr_t emphasis = row == frame.selected ? A_REVERSE : A_NORMAL;
    ::mvhline(static_cast<int>(row), 0, ' ' | emphasis, static_cast<int>(width()));
    std::size_t room = width();
    for (const Cell& cell : frame.lines[row]) {
      const std::string text = clipped(cell.text, room);
      const bool keeps_style = row != frame.selected || cell.style == Style::alarm;
      ::attrset(static_cast<int>(emphasis | (keeps_style ? attributes_of(cell.style) : A_NORMAL)));
      ::addstr(text.c_str());
      room -= width_of(text);
    }
    ::attrset(A_NORMAL);
  }
  ::refresh();
}

std::optional<Key> Screen::read_key(std::chrono::milliseconds timeout) {
  int code = ::getch();
  if (code == ERR) {
    pollfd keyboard{STDIN_FILENO, POLLIN, 0};
    if (::poll(&keyboard, 1, static_cast<int>(timeout.count())) > 0 && keyboard.revents != POLLIN) {
      return Key::hangup;
    }
    code = ::getch();
  }
  if (code == form_feed) {
    ::clearok(curscr, true);
  }
  return code == ERR || code == KEY_RESIZE ? std::nullopt : std::optional(key_of(code));
}

}  // namespace warren::cli
