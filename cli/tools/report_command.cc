#include <iostream>
#include <nlohmann/json.hpp>

#include "cli/commands.h"
#include "core/text.h"
#include "report/report.h"
#include "report/sweep.h"
#include "report/tournament.h"

namespace muzero::cli {
namespace {

constexpr const char* kNoCheckpoint = "The run has not reached its first checkpoint.";

bool has_checkpoint(const report::RunRecord& run) {
  return std::filesystem::exists(run.folder / "latest.safetensors") ||
         std::filesystem::exists(run.folder / "best.safetensors");
}

Json episode_of(const report::RunRecord& run, ReportArguments arguments) {
  if (arguments.moves == 0) return "None was asked for.";
  if (!has_checkpoint(run)) return kNoCheckpoint;
  arguments.target = run.folder.string();
  try {
    const auto [snapshot, source] = arguments.open_agent();
    return report::record_episode(LoadedAgent(snapshot), source, arguments.seed, arguments.moves);
  } catch (const NeedsPython&) {
    throw;
  } catch (const InputError& error) {
    // The curves are worth having on a machine that lacks the environment.
    if (!arguments.env.empty() || !arguments.overrides().empty()) throw;
    std::cerr << "warning: the page has no episode: " << error.what() << '\n';
    return fmt::format("None could be played: {}", error.what());
  }
}

/// Opens a run's agent for `play`. Where that fails, the result is a sentence that says why.
template <class Play>
Json play_with_agent(const report::RunRecord& run, ReportArguments arguments, const Play& play) {
  if (!has_checkpoint(run)) return kNoCheckpoint;
  arguments.target = run.folder.string();
  try {
    const auto [snapshot, source] = arguments.open_agent();
    return play(snapshot, source);
  } catch (const NeedsPython&) {
    throw;
  } catch (const std::exception& error) {
    return fmt::format("No episodes could be played: {}", error.what());
  }
}

void play_comparisons(std::vector<report::RunRecord>& runs, const ReportArguments& arguments) {
  constexpr int kDefaultEpisodes = 40;
  const int episodes = arguments.episodes.value_or(arguments.moves > 0 ? kDefaultEpisodes : 0);
  if (episodes == 1) throw InputError("--episodes must be 0, or at least 2 to give an interval");
  report::PlayBudget budget{episodes, static_cast<uint64_t>(arguments.seed),
                            parse_duration(arguments.time, "--time")};
  bool should_rate_first_run = false;
  for (report::RunRecord& run : runs) {
    run.baselines = episodes == 0 ? "No episodes were asked for."
                                  : "The time for playing ran out. Raise --time.";
    if (episodes == 0 || budget.stopwatch.seconds() > budget.seconds) continue;
    run.baselines = play_with_agent(
        run, arguments, [&](const Snapshot& snapshot, const EnvironmentSource& source) {
          if (&run == &runs.front()) should_rate_first_run = report::is_competitive(snapshot);
          return report::compare_with_baselines(LoadedAgent(snapshot), source, budget);
        });
  }
  if (!should_rate_first_run) return;
  budget.stopwatch = {};
  runs[0].ratings = play_with_agent(
      runs[0], arguments, [&](const Snapshot& snapshot, const EnvironmentSource& source) {
        return report::rate_kept_weights(runs[0].folder, snapshot, source, budget);
      });
}

void require_setting(const std::string& key) {
  std::vector<std::string> keys;
  for (const auto& [known, value] : setting_texts({})) keys.push_back(known);
  if (std::ranges::count(keys, key) == 0 && !key.starts_with(kArgumentPrefix))
    throw InputError(
        fmt::format("--group-by: there is no setting '{}'; {}", key, suggestion(key, keys)));
}

}  // namespace

int report_command(const ReportArguments& arguments) {
  if (!arguments.group_by.empty()) require_setting(arguments.group_by);
  if (arguments.json && arguments.out == "-")
    throw InputError("with --json the output needs a file");
  if (std::filesystem::weakly_canonical(arguments.out) ==
      std::filesystem::weakly_canonical(arguments.csv))
    throw InputError("--csv and --out name the same file");
  std::vector<report::RunRecord> runs = report::read_runs(arguments.runs);
  std::vector<std::string> inputs;
  Json names = Json::array();
  Json warnings = Json::array();
  Json sweeps = Json::array();
  for (const std::string& path : arguments.runs) {
    if (!report::holds_sweep(path)) continue;
    sweeps.push_back(report::read_sweep(path));
    for (const char* name : {"sweep.json", "best.toml"}) inputs.push_back(Path(path) / name);
  }
  // Play before printing anything, since a Python environment restarts the command.
  play_comparisons(runs, arguments);
  const Json episode = episode_of(runs[0], arguments);
  for (const report::RunRecord& run : runs) {
    for (const char* name : {"config.toml", kMetricsFile, "latest.safetensors", "best.safetensors"})
      inputs.push_back(run.folder / name);
    names.push_back(run.folder.string());
    if (run.lines.empty())
      std::cerr << "warning: " << printable(run.folder.string())
                << " has no metrics, so the page has no curves for it\n";
    for (const auto& [name, problem, remedy] : run.warnings) {
      warnings.push_back(
          {{"run", run.folder.string()}, {"name", name}, {"problem", problem}, {"mend", remedy}});
      if (!arguments.json)
        std::cerr << "warning: " << printable(run.folder.string()) << ": " << problem << ' '
                  << remedy << '\n';
    }
  }
  for (const std::string& out : {arguments.out, arguments.csv}) require_other_file(out, inputs);
  const std::string page = report::to_page(runs, sweeps, episode, arguments.group_by);
  if (!arguments.csv.empty()) write_atomically(arguments.csv, report::to_csv(runs));
  if (!arguments.json) {
    write_output(arguments.out, page, {}, false);
    return 0;
  }
  write_atomically(arguments.out, page);
  Json result{{"out", arguments.out}, {"runs", names}, {"warnings", warnings}};
  if (runs[0].ratings.is_array()) result["ratings"] = runs[0].ratings;
  print_json(result);
  return 0;
}

}  // namespace muzero::cli
