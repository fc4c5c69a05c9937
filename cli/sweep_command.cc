#include <iostream>
#include <nlohmann/json.hpp>

#include "cli/commands.h"
#include "cli/python_features.h"
#include "cli/signals.h"
#include "core/system.h"
#include "core/text.h"

namespace muzero::cli {
namespace {

template <class Value>
Json or_null(const std::optional<Value>& value) {
  return value ? Json(*value) : Json();
}

/// The fields of muzero._sweep.state.Request.
Json sweep_request(const SweepArguments& arguments) {
  std::optional<double> seconds;
  if (!arguments.time.empty()) seconds = parse_duration(arguments.time, "--time");
  std::string out = arguments.out;
  if (out.empty()) out = default_folder(arguments.recipe(), std::nullopt, true).string() + "-sweep";
  return {{"target", arguments.target},
          {"env", arguments.env},
          {"assignments", arguments.assignments},
          {"over", arguments.over},
          {"seeds", parse_seeds(arguments.seeds)},
          {"seconds", or_null(seconds)},
          {"env_steps", or_null(checked_env_steps(arguments.env_steps))},
          {"episodes", arguments.episodes},
          {"opponent", arguments.opponent},
          {"stops_early", !arguments.no_early_stopping},
          {"out", out},
          {"trials", or_null(arguments.trials)},
          {"jobs", or_null(arguments.jobs)},
          {"threads", or_null(arguments.threads)},
          {"device", arguments.device},
          {"cores", usable_cores()}};
}

void print_sweep(const Json& result, const SweepArguments& arguments) {
  if (result["interrupted"]) std::cout << "Interrupted. The same command continues the sweep.\n";
  const Json& best = result["best"];
  if (best.is_null()) return;
  std::cout << fmt::format("Trial {} is the best of {}, with a score of {:.4g}.\n",
                           best["trial"].get<int>(), result["trials"].size(),
                           best["score"].get<double>());
  std::string budget = arguments.time.empty() ? "" : " --time " + shell_word(arguments.time);
  if (arguments.env_steps) budget += fmt::format(" --env-steps {:.0f}", *arguments.env_steps);
  const Json& shares = result["importances"];
  for (const auto& [key, value] : best["settings"].items()) {
    std::cout << "  " << printable(key + " = " + value.dump());
    if (shares.contains(key))
      std::cout << fmt::format(" (importance {:.0f}%)", 100 * shares[key].get<double>());
    std::cout << '\n';
  }
  std::cout << "Its run is in " << best["run"].get<std::string>()
            << ". To train with its settings: muzero train " << shell_word(best["file"]) << budget
            << "\nTo see every trial: muzero report " << shell_word(result["out"])
            << env_flag_for(arguments.env.empty() ? arguments.target : arguments.env)
            << " -o report.html\n";
}

}  // namespace

int sweep_command(const SweepArguments& arguments) {
  if (arguments.target.empty() && arguments.env.empty())
    throw InputError("name a preset, a TOML file or an environment to sweep");
  if (!arguments.opponent.empty()) require_opponent(arguments.opponent);
  const Json request = sweep_request(arguments);
  const PythonFeatures& python = python_features("sweep");
  install_stop_handlers();
  const Json result = Json::parse(python.sweep(request.dump()));
  if (arguments.json) {
    print_json(result);
  } else {
    print_sweep(result, arguments);
  }
  return 0;
}

}  // namespace muzero::cli
