#include "rows/catalogue.hpp"

#include "peers/peer.hpp"

namespace bench {

std::string size_name(std::size_t bytes) {
  if (bytes < kib) {
    return std::to_string(bytes) + "B";
  }
  const std::size_t unit = bytes < mib ? kib : mib;
  const std::string whole = std::to_string(bytes / unit) + (unit == kib ? "KiB" : "MiB");
  return bytes % unit == 0 ? whole : whole + "+" + std::to_string(bytes % unit);
}

void add_peer(Trial& trial, const std::string& peer, const Work& work, const std::string& suffix) {
  if (const auto found = peers().find(peer); found != peers().end()) {
    trial.rows.push_back({peer + suffix, found->second(work, {}).value()});
  }
}

void add_beside_rabbitmq(std::vector<Figure>& figures, const std::string& name,
                         const std::string& unit, const std::optional<Target>& ratio) {
  Figure own{"warren, " + name, unit};
  if (ratio) {
    own.target = *ratio;
    own.against = figures.size();
    figures.push_back({"rabbitmq, " + name, unit});
  }
  figures.push_back(own);
}

}  // namespace bench
