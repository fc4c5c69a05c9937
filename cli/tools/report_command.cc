#include <iostream>
#include <nlohmann/json.hpp>

#include "cli/commands.h"
#include "core/text.h"
#include "report/report.h"

namespace muzero::cli {
namespace {

Json episode_of(const report::RunRecord& run, ReportArguments arguments) {
  if (arguments.moves == 0) return "None was asked for.";
  if (!std::filesystem::exists(run.folder / (arguments.weights + ".safetensors")))
    return "The run has not reached its first checkpoint.";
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

void require_setting(const std::string& key) {
  std::vector<std::string> keys;
  for (const auto& [known, value] : setting_texts({})) keys.push_back(known);
  if (std::ranges::count(keys, key) == 0)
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
  const std::vector<report::RunRecord> runs = report::read_runs(arguments.runs);
  std::vector<std::string> inputs;
  Json names = Json::array();
  Json warnings = Json::array();
  // Play the episode before printing anything, since a Python environment restarts the command.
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
  const std::string page = report::to_page(runs, episode, arguments.group_by);
  if (!arguments.csv.empty()) write_atomically(arguments.csv, report::to_csv(runs));
  if (!arguments.json) {
    write_output(arguments.out, page, {}, false);
    return 0;
  }
  write_atomically(arguments.out, page);
  print_json({{"out", arguments.out}, {"runs", names}, {"warnings", warnings}});
  return 0;
}

}  // namespace muzero::cli
