#include "report/report.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "core/table.h"
#include "core/text.h"
#include "core/trace.h"
#include "page/page.h"
#include "run/run_folder.h"

namespace muzero::report {
namespace {

std::vector<Path> runs_in(const Path& path) {
  const auto is_run = [](const Path& folder) {
    return std::filesystem::exists(folder / "config.toml");
  };
  if (!std::filesystem::is_directory(path))
    throw InputError(fmt::format("{} is not a run's folder", path.string()));
  if (is_run(path)) return {path};
  std::vector<Path> inner;
  for (const auto& entry : std::filesystem::directory_iterator(path)) {
    if (is_run(entry.path())) inner.push_back(entry.path());
  }
  if (inner.empty())
    throw InputError(
        fmt::format("{} is not a run and holds none: there is no config.toml", path.string()));
  // So that seed-10 follows seed-9.
  std::ranges::sort(inner, {},
                    [](const Path& folder) { return std::pair(folder.native().size(), folder); });
  return inner;
}

/// A long run keeps every evaluation, and an even share of its other lines.
Json columns_of(const std::vector<Scalars>& lines) {
  constexpr size_t kMostLines = 2000;
  const size_t stride = lines.size() / kMostLines + 1;
  Json columns = Json::object();
  for (size_t i = 0, row = 0; i < lines.size(); ++i) {
    if (i % stride != 0 && i + 1 < lines.size() && !find_metric(lines[i], "eval_return")) continue;
    for (const auto& [key, value] : lines[i]) columns[key][row] = value;
    ++row;
  }
  return columns;
}

Json phases_of(const std::vector<Scalars>& lines) {
  const auto total = [&](const std::string& key) {
    double sum = 0;
    for (const Scalars& line : lines) sum += find_metric(line, key + "_seconds").value_or(0);
    return sum;
  };
  Json phases;
  double idle = total("thread");
  for (const char* name : kPhaseNames) {
    const double seconds = total(name);
    phases[name] = seconds;
    idle -= seconds;
  }
  phases["idle or in PyTorch's threads"] = std::max(idle, 0.0);
  return phases;
}

}  // namespace

std::vector<RunRecord> read_runs(const std::vector<std::string>& paths) {
  std::vector<RunRecord> runs;
  for (const std::string& path : paths) {
    for (const Path& folder : runs_in(path)) {
      // A run that counted twice would make the band across seeds too narrow.
      if (std::ranges::any_of(runs, [&](const RunRecord& run) {
            return std::filesystem::equivalent(run.folder, folder);
          }))
        continue;
      RunRecord& run =
          runs.emplace_back(RunRecord{folder.has_filename() ? folder : folder.parent_path(),
                                      RunFolder::stored_settings(folder), read_metrics(folder)});
      run.warnings = diagnose(run.settings, run.lines);
    }
  }
  return runs;
}

std::string to_csv(const std::vector<RunRecord>& runs) {
  std::vector<std::string> keys;
  std::string text = "run";
  for (const RunRecord& run : runs) {
    for (const Scalars& line : run.lines) {
      for (const auto& [key, value] : line) {
        if (std::ranges::count(keys, key) == 0) text += "," + csv_field(keys.emplace_back(key));
      }
    }
  }
  for (const RunRecord& run : runs) {
    for (const Scalars& line : run.lines) {
      text += "\n" + csv_field(run.folder.string());
      for (const std::string& key : keys) {
        const std::optional<double> value = find_metric(line, key);
        text += "," + (value ? metric_text(*value) : "");
      }
    }
  }
  return text + "\n";
}

std::string to_page(const std::vector<RunRecord>& runs, const Json& episode,
                    const std::string& group_by) {
  Json data{{"runs", Json::array()}, {"episode", episode}, {"group_by", group_by}};
  for (const RunRecord& run : runs) {
    Json entry{{"name", printable(run.folder.string())},
               {"columns", columns_of(run.lines)},
               {"phases", phases_of(run.lines)},
               {"warnings", Json::array()}};
    for (const auto& [key, value] : setting_texts(run.settings)) entry["settings"][key] = value;
    for (const Warning& warning : run.warnings)
      entry["warnings"].push_back(Json::array({warning.problem, warning.remedy}));
    data["runs"].push_back(std::move(entry));
  }
  return offline_page(
      runs.size() == 1 ? runs[0].folder.string() : fmt::format("{} runs", runs.size()),
      data.dump(-1, ' ', false, Json::error_handler_t::replace),
      {"chart", "curves", "episode", "report"});
}

}  // namespace muzero::report
