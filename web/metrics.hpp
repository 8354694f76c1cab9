#pragma once

#include <string>
#include <warren/inspector.hpp>

namespace warren::web {

/// A snapshot in Prometheus's text format.
std::string metrics_text(Inspector& broker);

}  // namespace warren::web
