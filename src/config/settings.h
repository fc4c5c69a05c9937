#pragma once

#include "config/migration.h"
#include "core/files.h"
#include "env/registry.h"
#include "model/compute_settings.h"
#include "replay/reward_offset.h"
#include "replay/sampler.h"
#include "search/search.h"

namespace muzero {

// fields.cc documents every setting.

struct ActorSettings {
  int games = 64;
  int simulations = 0;
  int moves_per_round = 4;
  int64_t publish_updates = 1;
  std::vector<double> temperatures{1};
  std::vector<double> temperature_changes;
  double random_share = 0;
  double explorer_random_share = 0;
  int random_repeats = 1;
  int random_opening = 0;
  int max_steps = 0;
  int short_episode_steps = 0;

  bool is_explorer(int game) const { return explorer_random_share > 0 && game % 4 == 3; }
  bool is_short(int game) const { return short_episode_steps > 0 && game % 4 != 0; }
};

struct TrainSettings {
  int64_t env_steps = 100'000;
  bool open_ended = false;
  int64_t seed = 0;
  bool offline = false;

  int batch_size = 128;
  double updates_per_step = 0.05;
  int64_t warmup_steps = 1000;

  double reward_offset = 0;
  int64_t offset_steps = 0;
};

struct ReanalyseSettings {
  double share = 0;
  int moves = 1;
  int64_t target_updates = 100;
};

struct ClusterSettings {
  int learners = 1;
  int lag = 1;
  double timeout = 20;
};

struct EvalSettings {
  int episodes = 20;
  int64_t every_steps = 0;
  int max_steps = 0;
  std::string opponent = "random";
  bool ladder = true;
};

/// What the actors and reanalysis need of the settings.
struct SelfPlaySettings {
  ActorSettings actor;
  SearchSettings search;
  ComputeSettings compute;
  int64_t seed;
  int env_max_steps;
  bool reanalyses;
  RewardOffset reward_offset;
  bool plays = true;
};

/// What a learner needs of the settings.
struct LearnerSettings {
  TrainSettings train;
  TargetSettings targets;
  OptimizerSettings optimizer;
  ComputeSettings compute;
};

/// Every setting. Only what reads, stores or coordinates a whole run takes all of them.
struct Settings {
  EnvSettings env;
  NetworkSettings network;
  SearchSettings search;
  ActorSettings actor;
  TrainSettings train;
  ComputeSettings compute;
  TargetSettings targets;
  OptimizerSettings optimizer;
  ReplaySettings replay;
  ReanalyseSettings reanalyse;
  ClusterSettings cluster;
  EvalSettings eval;
  int64_t metrics_every_steps = 0;
  double checkpoint_seconds = 60;
  int64_t keep_steps = 0;

  bool reanalyses() const { return reanalyse.share > 0 || train.offline; }
  int64_t steps_per_round() const { return int64_t{actor.games} * actor.moves_per_round; }
  int64_t evaluation_period() const { return period(eval.every_steps, 10); }
  int64_t metrics_period() const { return period(metrics_every_steps, 200); }
  RewardOffset reward_offset() const {
    return {train.reward_offset, train.offset_steps, targets.discount};
  }
  SearchSettings self_play_search() const {
    SearchSettings in_self_play = search;
    if (actor.simulations > 0) in_self_play.simulations = actor.simulations;
    return in_self_play;
  }
  SelfPlaySettings self_play() const {
    return {actor,         self_play_search(), compute,         train.seed,
            env.max_steps, reanalyses(),       reward_offset(), !train.offline};
  }
  LearnerSettings learner() const { return {train, targets, optimizer, compute}; }

 private:
  /// A period in steps: `setting`, or if that is 0, the run's length divided by `parts`.
  int64_t period(int64_t setting, int64_t parts) const {
    return setting > 0 ? setting : std::max<int64_t>(train.env_steps / parts, 1);
  }
};

/// Reads a preset by its name, or a TOML file, over `settings`.
Settings load_settings(const std::string& preset_or_path, Settings settings = {},
                       PresetEdition edition = PresetEdition::current);
/// Parses settings that do not extend others. `origin` names the text in error messages.
Settings parse_settings(std::string_view text, const std::string& origin);
/// Applies `key=value` overrides.
void override_settings(Settings& settings, const std::vector<std::string>& assignments);
/// Every setting, in a form that parse_settings reads back.
std::string to_toml(const Settings& settings);
/// Every key, with its value as TOML.
std::vector<std::pair<std::string, std::string>> setting_texts(Settings settings);
inline constexpr std::string_view kArgumentPrefix = "env.args.";
/// Each of the environment's arguments, with its value as TOML. Keys start with kArgumentPrefix.
std::vector<std::pair<std::string, std::string>> argument_texts(const EnvSettings& env);
/// The keys whose values differ.
std::vector<std::string> differences(const Settings& a, const Settings& b);
std::vector<std::string> network_differences(const Settings& a, const Settings& b);
/// The keys under `env.` that are not at their defaults, and that this environment does not read.
std::vector<std::string> ignored_environment_options(const EnvSettings& env);
/// The differing keys that bear on what is learned. Those for hardware, evaluation, metrics and
/// checkpoints do not.
std::vector<std::string> learning_differences(const Settings& a, const Settings& b);
/// The differing keys that forbid a resume, since the run's stored data would not fit them.
std::vector<std::string> resume_conflicts(const Settings& wanted, const Settings& stored);
/// The reference of every setting, in Markdown.
std::string settings_reference();

/// A single network graph, as `bench network` takes it.
struct GraphFile {
  Shape input;
  Layers layers;
};
/// Returns nothing if the text has neither `input` nor `layers`.
std::optional<GraphFile> parse_graph_file(std::string_view text, const std::string& origin);

inline constexpr uint64_t kLargestSettingsFile = 1'000'000;

}  // namespace muzero
