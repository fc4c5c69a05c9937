#include "report/sweep.h"

#include <nlohmann/json.hpp>
#include <numeric>

#include "core/text.h"

namespace muzero::report {
namespace {

constexpr const char* kSweepFile = "sweep.json";
constexpr int kSweepFormat = 1;
constexpr uint64_t kLargestSweepFile = 100'000'000;

Json trial_row(const Json& stored) {
  const auto stages = stored.at("stage_scores").get<std::vector<std::vector<double>>>();
  const std::vector<double> scores = stages.empty() ? std::vector<double>() : stages.back();
  Json row{{"number", stored.at("number").get<int>()},
           {"state", stored.at("state").get<std::string>()},
           {"error", stored.at("error").get<std::string>()},
           {"settings", stored.at("settings").get_ref<const Json::object_t&>()},
           {"stages", stages.size()},
           {"seed_scores", scores},
           {"score", nullptr}};
  if (!scores.empty())
    row["score"] = std::reduce(scores.begin(), scores.end()) / static_cast<double>(scores.size());
  return row;
}

}  // namespace

bool holds_sweep(const Path& folder) { return std::filesystem::exists(folder / kSweepFile); }

Json read_sweep(const Path& folder) {
  const Path file = folder / kSweepFile;
  try {
    const Json stored = Json::parse(read_text_file(file, kLargestSweepFile));
    if (stored.at("format").get<int>() > kSweepFormat)
      throw InputError(file.string() + " was written by a later muzero: upgrade to read it");
    std::vector<Json> trials;
    for (const Json& trial : stored.at("trials")) trials.push_back(trial_row(trial));
    std::ranges::stable_sort(trials, [](const Json& a, const Json& b) {
      return std::tie(a["stages"], a["score"]) > std::tie(b["stages"], b["score"]);
    });
    return {{"name", printable(folder.string())},
            {"trials", trials},
            {"importances", stored.at("importances").get<std::map<std::string, double>>()}};
  } catch (const Json::exception& error) {
    throw InputError(fmt::format("{} is damaged: {}", file.string(), error.what()));
  }
}

std::vector<Path> leading_trials(const Path& folder) {
  constexpr size_t kMostDrawn = 8;
  std::vector<Path> folders;
  for (const Json sweep = read_sweep(folder); const Json& trial : sweep["trials"]) {
    const Path inner = folder / fmt::format("trial-{}", trial["number"].get<int>());
    if (folders.size() < kMostDrawn && std::filesystem::is_directory(inner))
      folders.push_back(inner);
  }
  return folders;
}

}  // namespace muzero::report
