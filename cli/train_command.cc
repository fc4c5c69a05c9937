#include <iostream>
#include <nlohmann/json.hpp>

#include "cli/arguments.h"
#include "cli/commands.h"
#include "cli/core_binding.h"
#include "cli/progress_line.h"
#include "cli/python_features.h"
#include "cli/ranks.h"
#include "cli/restart.h"
#include "cli/signals.h"
#include "config/presets.h"
#include "core/text.h"
#include "model/torch_backend.h"
#include "run/logged_recipe.h"
#include "run/prepare.h"
#include "run/run_folder.h"
#include "run/summary.h"
#include "run/train.h"

namespace muzero::cli {
namespace {

TrainOptions options_from(const TrainArguments& arguments) {
  TrainOptions options{.out = arguments.out,
                       .resume = arguments.resume,
                       .init_from = arguments.init_from,
                       .until_return = arguments.until,
                       .stop = &stop_signal()};
  if (!arguments.time.empty()) options.seconds = parse_duration(arguments.time, "--time");
  if (arguments.until && !std::isfinite(*arguments.until))
    throw InputError("--until takes a number");
  options.env_steps = checked_env_steps(arguments.env_steps);
  options.share = arguments.share;
  return options;
}

std::string next_command(Stop stop, const Settings& settings, const std::string& folder) {
  const std::string env = env_flag_for(settings.env.name);
  if (stop == Stop::interrupted || stop == Stop::time)
    return fmt::format("muzero train --resume {}{}", folder,
                       settings.train.offline && settings.eval.episodes == 0 ? "" : env);
  if (settings.env.name.empty()) return fmt::format("muzero report {} -o report.html", folder);
  return fmt::format("muzero eval {}{}", folder, env);
}

void print_summary(const TrainResult& result, const Settings& settings, int players,
                   const Path& folder) {
  std::cout << (result.stop == Stop::interrupted ? "Interrupted at " : "Trained to ")
            << with_commas(static_cast<double>(result.counts.env_steps)) << " steps and "
            << with_commas(static_cast<double>(result.counts.updates)) << " updates in "
            << fmt::format("{:.1f}", result.seconds) << " s.\n";
  std::cout << time_table(result, settings) << outcome_text(result, settings, players)
            << "The run is in " << folder.string()
            << ". Next: " << next_command(result.stop, settings, shell_word(folder.string()))
            << '\n';
}

Json train_once(const Settings& settings, const EnvironmentSource& source, TrainOptions options,
                bool json) {
  TrainResult result;
  {
    ProgressLine progress;
    options.on_progress = [&](const Progress& latest) { progress.show(latest); };
    options.on_notice = [&](const std::string& message) { progress.print("warning: " + message); };
    options.on_message = [&](const std::string& message) { progress.print(message); };
    result = train(settings, source, options);
  }
  if (json) {
    std::cerr << time_table(result, settings);
  } else {
    print_summary(result, settings, source.spaces.players, options.out);
  }
  constexpr std::array kStopNames{"env_steps", "time", "until", "interrupted"};
  Json object{{"run", options.out.string()},
              {"env_steps", result.counts.env_steps},
              {"updates", result.counts.updates},
              {"seconds", result.seconds},
              {"weights_sha256", result.weights_sha256},
              {"stopped_by", kStopNames[static_cast<size_t>(result.stop)]},
              {"busy_share", busy_share(result)}};
  for (size_t i = 0; i < result.phases.size(); ++i)
    object["phase_seconds"][kPhaseNames[i]] = result.phases[i];
  if (result.evaluation) object["mean_return"] = result.evaluation->mean();
  return object;
}

Json train_each_seed(const Settings& shared, const EnvironmentSource& source, TrainOptions options,
                     const TrainArguments& arguments) {
  const std::vector<int64_t> seeds = parse_seeds(arguments.seeds);
  const Path parent = options.out;
  const auto folder_of = [&](int64_t seed) { return parent / fmt::format("seed-{}", seed); };
  for (const int64_t seed : seeds) {
    if (!options.resume) RunFolder::require_unused(folder_of(seed));
  }
  Json runs = Json::array();
  for (size_t i = 0; i < seeds.size() && !stop_signal().interrupted(); ++i) {
    Settings settings = shared;
    settings.train.seed = seeds[i];
    options.out = folder_of(seeds[i]);
    if (options.resume && RunFolder::holds_run(options.out)) {
      Recipe recipe = arguments.recipe();
      recipe.overrides.push_back(fmt::format("train.seed={}", seeds[i]));
      recipe.continues = options.out;
      settings = prepare(recipe, [](const std::string&) {}).first;
    }
    runs.push_back(train_once(settings, source, options, arguments.json));
    options.stopwatch = {};
  }
  return {{"run", parent.string()}, {"runs", runs}};
}

/// Chooses the run's folder, and sees whether it holds a run to continue. Under MPI only the
/// coordinator may call this, since the other ranks need not have the folder.
Recipe resolve_run_folder(const TrainArguments& arguments, Recipe recipe, TrainOptions& options) {
  if (!recipe.continues.empty()) {
    options.out = recipe.continues;
    return recipe;
  }
  if (options.out.empty()) options.out = default_folder(recipe, arguments.seed, arguments.resume);
  if (arguments.resume && RunFolder::holds_run(options.out)) recipe.continues = options.out;
  return recipe;
}

Recipe given_recipe(const TrainArguments& arguments) {
  Recipe recipe = arguments.recipe();
  recipe.init_from = arguments.init_from;
  // A checkpoint holds the episodes, so their file may be gone by the time of a resume.
  const Path folder = arguments.out.empty() ? arguments.target : arguments.out;
  const bool has_checkpoint =
      arguments.resume && !folder.empty() && std::filesystem::exists(folder / "latest.safetensors");
  if (!arguments.data.empty() && !has_checkpoint)
    recipe.log = python_features("--data").open_episodes(arguments.data);
  // A rank need not have the run's folder, so it takes a target that names nothing else to be that
  // folder.
  const std::string& target = arguments.target;
  const bool names_remote_run = launched_as_rank() && arguments.resume && !target.empty() &&
                                find_preset(target) == nullptr && !target.ends_with(".toml") &&
                                !EnvironmentName(target).has_prefix() &&
                                !std::filesystem::exists(target);
  if (names_weights(target) || names_remote_run) {
    if (!arguments.resume || !arguments.out.empty() || !arguments.seeds.empty()) {
      throw InputError(
          fmt::format("{} is not a preset or a TOML file. To continue a run, give --resume and no "
                      "--out or --seeds; to start from its weights, give a preset and --init-from",
                      target));
    }
    recipe.continues = std::exchange(recipe.preset, "");
  }
  if (arguments.seed) recipe.overrides.push_back(fmt::format("train.seed={}", *arguments.seed));
  return recipe;
}

/// Throws NeedsPython or NeedsPyTorch if the run must be restarted in Python. A rank has to know
/// that before it joins its job, which it can do only once.
void require_python_early(const Recipe& recipe, bool resume) {
  if (recipe.python) return;
  Settings settings = given_settings(recipe);
  const bool takes_stored_settings =
      resume && (recipe.preset.empty() || !settings.network.has_layers());
  const bool has_run_folder = !recipe.continues.empty() && RunFolder::holds_run(recipe.continues);
  if (takes_stored_settings && has_run_folder)
    settings = given_settings(recipe, RunFolder::stored_settings(recipe.continues));
  const EnvironmentName name(settings.env.name);
  if (name.has_prefix() || (name.type != nullptr && name.steps_in_python()))
    throw NeedsPython(settings.env.name);
  // A rank without the run's folder learns only later whether the run used PyTorch.
  const bool may_need_torch =
      takes_stored_settings && !has_run_folder && launched_as_rank() && has_python_package();
  if (settings.compute.needs_torch() || may_need_torch) throw NeedsPyTorch();
}

/// Trains as one rank of `job`, or alone if `job` is null.
void train_as(Job* job, const TrainArguments& arguments, const Recipe& given,
              TrainOptions options) {
  const Notify explain = [](const std::string& text) { std::cerr << text << '\n'; };
  const auto resolved = [&] {
    Recipe recipe = resolve_run_folder(arguments, given, options);
    recipe.allows_workers = job == nullptr;
    return recipe;
  };
  auto [settings, source] =
      job != nullptr ? prepare_ranks(*job, given, resolved, explain) : prepare(resolved(), explain);
  warn_of_core_binding(job, given_settings(given).compute.threads);
  options.job = job;
  install_stop_handlers();
  TraceFile trace(arguments.trace, job);
  if (job != nullptr && job->rank() > 0) {
    options.on_notice = [&](const std::string& message) {
      std::cerr << fmt::format("warning: rank {}: {}\n", job->rank(), message);
    };
    train(settings, source, options);
    trace.write();
    return;
  }
  options.episodes = read_logged_episodes(given, source.spaces, settings);
  const Json result = arguments.seeds.empty()
                          ? train_once(settings, source, options, arguments.json)
                          : train_each_seed(settings, source, options, arguments);
  trace.write();
  if (arguments.json) print_json(result);
}

}  // namespace

int train_command(const TrainArguments& arguments) {
  const TrainOptions options = options_from(arguments);
  Recipe given = given_recipe(arguments);
  given.seconds = options.seconds;
  given.limits_steps = options.env_steps.has_value();
  require_python_early(given, arguments.resume);
  if (!launched_as_rank()) {
    train_as(nullptr, arguments, given, options);
    return 0;
  }
  if (!arguments.seeds.empty()) throw InputError("under MPI a job trains one seed: give --seed");

  const std::unique_ptr<Job> job = join_job();
  try {
    train_as(job.get(), arguments, given, options);
  } catch (const std::exception& error) {
    job->abort(fmt::format("rank {}: {}", job->rank(), error.what()), exit_status_of(error));
  }
  std::cout.flush();
  job->leave();
  return 0;
}

}  // namespace muzero::cli
