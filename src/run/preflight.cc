#include "run/preflight.h"

#include "agent/backends.h"
#include "agent/snapshot.h"
#include "core/text.h"
#include "env/checks.h"
#include "learn/logged_episodes.h"
#include "run/memory.h"
#include "run/resume.h"
#include "run/run_folder.h"

namespace muzero {

void settle_precision(ComputeSettings& compute, const Path& resumed_run) {
  if (compute.precision == Precision::automatic && !resumed_run.empty()) {
    const bool was_int16 =
        RunFolder::stored_settings(resumed_run).compute.precision == Precision::int16;
    compute.precision = was_int16 ? Precision::int16 : Precision::float32;
  }
  compute.precision = chosen_precision(compute);
}

void check_run_folder(Settings& settings, const TrainOptions& options) {
  if (!options.resume || !RunFolder::holds_run(options.out)) {
    RunFolder::require_unused(options.out);
    settings.compute.threads = settings.compute.thread_count();
    settle_precision(settings.compute, {});
    return;
  }
  settle_precision(settings.compute, options.out);
  const Settings stored = RunFolder::stored_settings(options.out);
  inherit_first_release_meaning(settings, stored);
  if (settings.compute.threads == 0) settings.compute.threads = stored.compute.thread_count();
  require_resumable(settings, stored,
                    fmt::format("the run in {} has another", options.out.string()));
  if (stored.compute.threads > 0 && settings.compute.threads != stored.compute.threads &&
      options.job == nullptr) {
    options.on_notice(
        fmt::format("this run used {}; with {} it learns as well, but not bit for bit alike",
                    counted(stored.compute.threads, "thread"), settings.compute.threads));
  }
}

void require_room_for_log(const Settings& settings, int64_t steps, double bytes) {
  if (steps > settings.replay.capacity)
    throw InputError(fmt::format(
        "the logged episodes have {} steps: raise replay.capacity to hold them", steps));
  if (settings.train.offline && bytes > 1e6 * settings.replay.memory_mb)
    throw InputError(fmt::format("the logged episodes take {}: raise replay.memory_mb to hold them",
                                 readable_bytes(bytes)));
}

void check_training_settings(const Settings& settings, const EnvironmentSource& source,
                             const ModelSpec& spec, const TrainOptions& options) {
  if (settings.self_play_search().simulations < 1)
    throw InputError("search.simulations must be at least 1 to train");
  if (settings.targets.symmetries && spec.symmetries.empty())
    throw InputError("train.symmetries needs an environment that states its symmetries");
  if (settings.train.reward_offset != 0 && spec.players > 1)
    throw InputError("train.reward_offset needs a game of one player");
  if (spec.prefix_horizon > settings.targets.unroll_steps) {
    options.on_notice(
        "network.prefix_horizon is more than train.unroll_steps, so the search reads value "
        "prefixes that were never trained: lower the one or raise the other");
  }
  if (const std::vector<std::string> ignored = ignored_environment_options(settings.env);
      !ignored.empty())
    options.on_notice(
        fmt::format("the environment {} does not read {}", settings.env.name, join(ignored)));
  double logged_bytes = 0;
  for (const Episode& episode : options.episodes)
    logged_bytes += static_cast<double>(Replay::bytes_for(episode));
  require_room_for_log(settings, steps_in(options.episodes), logged_bytes);
  if (settings.train.offline && options.job != nullptr)
    throw InputError("train.offline runs in one process: start it without MPI");
  if (settings.train.offline && options.episodes.empty() &&
      !(options.resume && RunFolder::holds_run(options.out)))
    throw InputError("there are no logged episodes to learn from");
  require_modules(settings.compute, spec);
  require_backends(settings.compute);
  require_memory_to_train(settings, spec, source,
                          probe_limits(settings.actor.games, options.seconds, options.stop),
                          options.job != nullptr);
  if (!options.env_steps || settings.train.open_ended) return;
  const auto planned = static_cast<double>(settings.train.env_steps);
  const auto asked = static_cast<double>(*options.env_steps);
  if (asked < planned / 2 || asked > planned * 2) {
    options.on_notice(
        fmt::format("stopping at {} steps, though the schedules span train.env_steps = {}; set "
                    "that to fit them to the run",
                    with_commas(asked), with_commas(planned)));
  }
}

void check_environments(const Settings& settings, const EnvironmentSource& source,
                        const TrainOptions& options) {
  if (options.evaluation_source)
    require_same_spaces(source.spaces, options.evaluation_source->spaces, "the agent");
  const bool resuming = options.resume && RunFolder::holds_run(options.out);
  const ProbeLimits limits = probe_limits(settings.actor.games, options.seconds, options.stop);
  const auto report_finding = [&](const std::string& finding) {
    if (!finding.empty()) options.on_notice("the environment: " + finding);
  };
  if (!resuming) report_finding(check_action_bounds(source.spaces));
  const bool evaluates = settings.eval.episodes > 0 || options.until_return;
  // This throws at once if there is nothing to play in.
  if (!source.has_games && evaluates) ProbeGame(options.evaluation_source.value_or(source));
  if (source.user_defined)
    std::ranges::for_each(check_environment_briefly(source, limits), report_finding);
  if (settings.network.real_rules && !ProbeGame(source).environment->clone(0)) {
    const std::string problem = source.copy_problem();
    throw InputError("network.real_rules needs an environment whose games can be copied" +
                     (problem.empty() ? "" : ", and " + problem));
  }
  if (!source.user_defined) return;
  if (evaluates) {
    // Evaluations are opened while the training games are.
    const ProbeGame training(source);
    const ProbeGame evaluation(options.evaluation_source.value_or(source));
  }
  const bool opponent_searches = evaluates && source.spaces.players > 1 &&
                                 settings.eval.opponent != "random" &&
                                 settings.eval.opponent != kSelfOpponent;
  if (!settings.network.real_rules && !opponent_searches) return;
  const LeakCheck found =
      check_for_leaks(source, probe_limits(settings.actor.games, options.seconds, options.stop));
  if (found.leak_observed && settings.network.real_rules && !resuming)
    throw InputError(found.finding);
  report_finding(found.finding);
}

StartingWeights starting_weights(const Settings& settings, const Spaces& spaces,
                                 const ModelSpec& spec, const Path& init_from) {
  if (init_from.empty()) {
    Weights weights = initial_weights(spec.layout, settings.train.seed);
    if (settings.compute.modules) settings.compute.modules->write_weights(spec.layout, weights);
    return {std::move(weights)};
  }
  Snapshot start = load_snapshot(init_from);
  require_same_spaces(start.spaces, spaces, init_from.string());
  try {
    require_same_tensors(spec.layout, start.spec().layout, init_from.string());
  } catch (const InputError& error) {
    const std::vector<std::string> changed = network_differences(settings, start.settings);
    throw InputError(fmt::format("{}: it was trained with another {}", error.what(),
                                 changed.empty() ? "environment" : join(changed)));
  }
  require_same_network(settings, start.settings, init_from.string());
  return {std::move(start.weights), is_count(start.updates) ? start.updates : 0};
}

Opponent training_opponent(const Settings& settings, const EnvironmentSource& source,
                           const StopSignal* stop) {
  if (source.spaces.players == 1 || settings.eval.opponent == kSelfOpponent || !source.has_games)
    return nullptr;
  Opponent opponent = scripted_opponent(settings.eval.opponent, stop);
  if (!opponent) {
    throw InputError(fmt::format(
        "eval.opponent cannot be '{}'; {}", settings.eval.opponent,
        suggestion(settings.eval.opponent, {"random", "perfect", "mcts:100", kSelfOpponent})));
  }
  // Play one move now, so that an opponent that cannot play this game fails before any training.
  const std::unique_ptr<Environment> environment = source.make(1, Purpose::evaluation);
  TimeStep step(source.spaces);
  Random random;
  environment->reset(0, 0, step);
  const bool searches = settings.eval.opponent.starts_with("mcts:");
  const Opponent trial = searches ? scripted_opponent("mcts:1", stop) : opponent;
  trial(*environment, 0, step, random);
  return opponent;
}

}  // namespace muzero
