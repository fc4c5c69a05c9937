#include "report/report.h"

#include <algorithm>
#include <sstream>

#include "core/table.h"
#include "core/text.h"
#include "core/trace.h"
#include "page/page.h"
#include "report/sweep.h"
#include "run/run_folder.h"

namespace muzero::report {
namespace {

bool is_run(const Path& folder) { return std::filesystem::exists(folder / "config.toml"); }

std::vector<Path> runs_inside(const Path& folder) {
  std::vector<Path> inner;
  for (const auto& entry : std::filesystem::directory_iterator(folder)) {
    if (is_run(entry.path())) inner.push_back(entry.path());
  }
  // Shorter names come first, so that seed-10 follows seed-9.
  std::ranges::sort(inner, {}, [](const Path& run) { return std::pair(run.native().size(), run); });
  return inner;
}

std::vector<Path> runs_in(const Path& path) {
  if (!std::filesystem::is_directory(path))
    throw InputError(fmt::format("{} is not a run's folder", path.string()));
  if (is_run(path)) return {path};
  std::vector<Path> runs;
  for (const Path& folder : holds_sweep(path) ? leading_trials(path) : std::vector{path})
    std::ranges::copy(runs_inside(folder), std::back_inserter(runs));
  if (runs.empty())
    throw InputError(
        fmt::format("{} is not a run and holds none: there is no config.toml", path.string()));
  return runs;
}

/// The settings that resumes changed.
Json changes_of(const Path& run) {
  constexpr uint64_t kLargestFile = 10'000'000;
  Json changes = Json::array();
  if (!std::filesystem::exists(run / kChangesFile)) return changes;
  std::istringstream lines(read_text_file(run / kChangesFile, kLargestFile));
  int number = 0;
  for (std::string line; std::getline(lines, line);) {
    ++number;
    if (line.find_first_not_of(" \t\r") == std::string::npos) continue;
    changes.push_back(Json::parse(line, nullptr, false));
    if (!changes.back().is_object()) {
      throw InputError(fmt::format(
          "{}, line {}: this is not a JSON object. Delete the file; a resume writes it again",
          (run / kChangesFile).string(), number));
    }
  }
  return changes;
}

/// The metrics as one column for each key. A long run is thinned to evenly spaced lines, but every
/// evaluation is kept.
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

std::string to_page(const std::vector<RunRecord>& runs, const Json& sweeps, const Json& episode,
                    const std::string& group_by) {
  Json data{
      {"runs", Json::array()}, {"sweeps", sweeps}, {"episode", episode}, {"group_by", group_by}};
  for (const RunRecord& run : runs) {
    Json entry{{"name", printable(run.folder.string())},
               {"columns", columns_of(run.lines)},
               {"phases", phases_of(run.lines)},
               {"baselines", run.baselines},
               {"ratings", run.ratings},
               {"changes", changes_of(run.folder)},
               {"warnings", Json::array()}};
    for (const auto& [key, value] : setting_texts(run.settings)) entry["settings"][key] = value;
    entry["settings"].erase("env.args");
    for (const auto& [key, value] : argument_texts(run.settings.env))
      entry["settings"][key] = value;
    for (const Warning& warning : run.warnings)
      entry["warnings"].push_back(Json::array({warning.problem, warning.remedy}));
    data["runs"].push_back(std::move(entry));
  }
  std::string title =
      runs.size() == 1 ? runs[0].folder.string() : fmt::format("{} runs", runs.size());
  if (sweeps.size() == 1) title = sweeps[0]["name"];
  return offline_page(title, data.dump(-1, ' ', false, Json::error_handler_t::replace),
                      {"chart", "curves", "episode", "trend", "questions", "sweep", "report"});
}

}  // namespace muzero::report
