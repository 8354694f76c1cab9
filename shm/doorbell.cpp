#include "shm/doorbell.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/epoll.h>
#include <sys/stat.h>
#include <sys/timerfd.h>

#include <algorithm>

#include "shm/fail.hpp"
#include "shm/futex.hpp"

namespace warren::shm {

Doorbell::Doorbell(Board& board, BellId id)
    : board_(board), id_(id), bell_(board.bell(id)), seen_(bell_.rings.load(acquire)) {
  rouse();
}

Doorbell::~Doorbell() {
  if (has_descriptor() && !board_.retired()) {
    ::unlink(board_.fifo_path(id_).c_str());
  }
}

void Doorbell::sleep(Time deadline) noexcept {
  if (rung()) {
    return;
  }
  if (has_descriptor()) {
    light_at(deadline);
    pollfd readable{epoll_.fd(), POLLIN, 0};
    ::poll(&readable, 1, -1);
  } else {
    futex_wait(bell_.rings, seen_, deadline);
  }
}

int Doorbell::open_descriptor() {
  if (!has_descriptor()) {
    board_.check_current();
    const std::string path = board_.fifo_path(id_);
    ::unlink(path.c_str());
    if (::mkfifo(path.c_str(), 0600) != 0) {
      fail_errno("cannot create {:?}", path);
    }
    // Only the directory keeps anybody out, since a later daemon may admit another group.
    board_.directory().share(path, 0666);
    fifo_ = File::open(path, O_RDWR | O_NONBLOCK);
    timer_ = File(::timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC));
    File epoll(timer_ ? ::epoll_create1(EPOLL_CLOEXEC) : -1);
    for (const File* part : {&fifo_, &timer_}) {
      epoll_event event{EPOLLIN, {}};
      if (!epoll || ::epoll_ctl(epoll.fd(), EPOLL_CTL_ADD, part->fd(), &event) != 0) {
        fail_errno("cannot make a descriptor to wait on");
      }
    }
    epoll_ = std::move(epoll);
  }
  return epoll_.fd();
}

void Doorbell::light() noexcept {
  if (!lit_) {
    [[maybe_unused]] const ssize_t written = ::write(fifo_.fd(), "", 1);
    lit_ = true;
  }
  rouse();
}

void Doorbell::extinguish() noexcept {
  std::array<char, 512> rings;
  while (::read(fifo_.fd(), rings.data(), rings.size()) == std::ssize(rings)) {
  }
  lit_ = false;
  doze();
}

void Doorbell::light_at(Time time) noexcept {
  if (time != alarm_) {
    // Setting the timer also takes back an expiry, and zero disarms it.
    itimerspec setting{};
    if (time != never) {
      setting.it_value = to_timespec(std::max(time - Clock::now(), Duration(1)));
    }
    ::timerfd_settime(timer_.fd(), 0, &setting, nullptr);
    alarm_ = time;
  }
}

}  // namespace warren::shm
