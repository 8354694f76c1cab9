#pragma once

#include <sys/mman.h>

#include <cerrno>
#include <cstddef>
#include <system_error>

namespace warren::test {

/// An array of `T`, all zero bytes at first, that children forked later share with this process.
template <class T>
class Shared {
 public:
  explicit Shared(std::size_t count = 1) : bytes_(count * sizeof(T)) {
    void* pages =
        ::mmap(nullptr, bytes_, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (pages == MAP_FAILED) {
      throw std::system_error(errno, std::generic_category(), "mmap");
    }
    items_ = static_cast<T*>(pages);
  }
  Shared(const Shared&) = delete;
  Shared& operator=(const Shared&) = delete;
  ~Shared() { ::munmap(items_, bytes_); }

  T* operator->() const { return items_; }
  T& operator[](std::size_t index) const { return items_[index]; }

 private:
  std::size_t bytes_;
  T* items_;
};

}  // namespace warren::test
