#include "slots.hpp"

#include <fmt/core.h>

namespace warren::c {

void refuse_handle(std::uint64_t handle, std::uint64_t kind, const char* name) {
  if (handle == 0) {
    refuse_null(fmt::format("the {}", name).c_str());
  }
  if (handle >> 60 != kind) {
    throw Error(Errc::invalid_argument, fmt::format("what was given as a {} is not one", name));
  }
  throw Error(Errc::invalid_state,
              fmt::format("this {} is closed, settled or used up; make a new one", name));
}

void refuse_more(const char* name) {
  throw Error(Errc::limit, fmt::format("this process has too many of {} open; close some", name));
}

}  // namespace warren::c
