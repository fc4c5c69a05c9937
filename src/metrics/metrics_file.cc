#include "metrics/metrics_file.h"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>
#include <sstream>

#include "core/text.h"

namespace muzero {

std::optional<double> find_metric(const Scalars& metrics, std::string_view key) {
  const auto found = std::ranges::find(metrics, key, &Scalars::value_type::first);
  return found != metrics.end() ? std::optional(found->second) : std::nullopt;
}

std::string metric_text(double value) {
  if (!std::isfinite(value)) return "null";
  return value == std::floor(value) && std::abs(value) < 1e15 ? fmt::format("{:.0f}", value)
                                                              : fmt::format("{:g}", value);
}

std::string metrics_line(int64_t env_steps, const Scalars& metrics) {
  std::string line = fmt::format(R"({{"env_steps": {})", env_steps);
  for (const auto& [key, value] : metrics) line += ", \"" + key + "\": " + metric_text(value);
  return line + "}\n";
}

size_t metrics_size_through(std::string_view file, int64_t last_step) {
  const auto whole_lines = [](std::string_view text) {
    return text.substr(0, text.rfind('\n') + 1);
  };
  std::string_view kept = whole_lines(file);
  while (!kept.empty()) {
    const std::string_view before = whole_lines(kept.substr(0, kept.size() - 1));
    const auto line = nlohmann::json::parse(kept.substr(before.size()), nullptr, false);
    if (!line.contains("env_steps") || line["env_steps"] <= last_step) break;
    kept = before;
  }
  return kept.size();
}

std::vector<Scalars> read_metrics(const Path& run) {
  using Json = nlohmann::ordered_json;
  constexpr uint64_t kMostBytes = 1'000'000'000;
  const Path path = run / kMetricsFile;
  if (!std::filesystem::exists(path)) return {};
  std::string text = read_text_file(path, kMostBytes);
  if (text.find('\n') == std::string::npos) std::ranges::replace(text, '\r', '\n');
  std::istringstream rest(std::move(text));
  std::vector<Scalars> lines;
  std::string line;
  for (int64_t number = 1; std::getline(rest, line); ++number) {
    if (trimmed(line).empty()) continue;
    const Json object = Json::parse(line, nullptr, false);
    if (object.is_discarded() && rest.eof()) break;
    if (!object.contains("env_steps") || !object["env_steps"].is_number())
      throw InputError(fmt::format("{}, line {}: this is not a JSON object with env_steps",
                                   path.string(), number));
    Scalars& scalars = lines.emplace_back();
    for (const auto& [key, value] : object.items()) {
      if (value.is_number()) scalars.emplace_back(key, value);
    }
  }
  return lines;
}

}  // namespace muzero
