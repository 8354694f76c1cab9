#include <nlohmann/json.hpp>

#include "results.hpp"

namespace bench {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Measurement, row, regime, slices, dropped, size, latencies_ns,
                                   cost_ns, load)

void to_json(nlohmann::json& json, const Finding& found) {
  json = {{"subject", found.subject},
          {"regime", found.regime},
          {"value", found.value},
          {"unit", found.unit}};
  if (!found.against.empty()) {
    json["against"] = found.against;
    json["baseline"] = found.baseline;
    json[found.excess ? "excess" : "ratio"] = found.result();
  }
  if (found.limit) {
    json[found.upper ? "at_most" : "at_least"] = *found.limit;
    json["met"] = found.met();
  }
}

std::string to_json(std::span<const Section> sections, const std::string& machine) {
  nlohmann::json json{
      {"machine", machine}, {"percentiles", percentiles}, {"sections", nlohmann::json::array()}};
  for (const Section& section : sections) {
    json["sections"].push_back({{"name", section.name},
                                {"about", section.about},
                                {"note", section.note},
                                {"measurements", section.measurements},
                                {"findings", section.findings}});
  }
  return json.dump(1) + "\n";
}

}  // namespace bench
