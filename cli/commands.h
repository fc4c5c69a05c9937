#pragma once

#include <nlohmann/json_fwd.hpp>
#include <optional>

#include "agent/snapshot.h"
#include "cli/trace_file.h"
#include "run/recipe.h"
#include "search/budget.h"

namespace muzero::cli {

using Json = nlohmann::ordered_json;

/// The flags that several commands share.
struct Common {
  std::string target;
  std::vector<std::string> assignments;
  std::optional<int> threads;
  std::string device;
  std::string env;
  bool json = false;
  TraceArguments trace;
  PythonOpener python;

  /// What --set, --threads and --device say, as `key=value`.
  std::vector<std::string> overrides() const;
  void apply_to(Settings& settings) const;
  /// Opens a stored run's environment, or the one that --env names. An environment that runs
  /// code must be named with --env, so that a run's files alone cannot make code run.
  EnvironmentSource open_stored(Settings& settings) const;
  /// The recipe for a target that is a preset, a TOML file or `gym:ID`, or is empty with --env.
  Recipe recipe() const;
  /// Loads a preset's or a run's settings, with the weights if there are any. The environment is
  /// opened only if there are none, since stored weights come with their spaces.
  std::pair<Snapshot, std::optional<EnvironmentSource>> load_target() const;
};

/// " --env NAME" if a later command must name that environment again, and otherwise nothing.
std::string env_flag_for(const std::string& environment);

struct TrainArguments : Common {
  std::string out, seeds, init_from, time, data;
  std::optional<int64_t> seed;
  std::optional<double> env_steps, until;
  bool resume = false;
  double share = 1;
};

struct SweepArguments : Common {
  std::vector<std::string> over;
  std::string out, seeds = "0", time, opponent;
  std::optional<double> env_steps;
  std::optional<int> trials, jobs;
  int episodes = 100;
  bool no_early_stopping = false;
};

/// The flags of the commands that play with a run's weights.
struct AgentArguments : Common {
  int64_t seed = 0;
  std::optional<int> simulations;
  std::string weights = "latest";
  std::optional<double> speed;
  std::string move_time;

  /// The search budget for one move. It has a time limit only with --move-time.
  Budget move_budget() const;
  /// Loads the agent with the flags applied, and opens its environment.
  std::pair<Snapshot, EnvironmentSource> open_agent() const;
};

struct EvalArguments : AgentArguments {
  std::optional<int> episodes;
  std::string opponent, record, save_episodes;
};

inline constexpr std::array kSeatNames{"first", "second", "third",   "fourth",
                                       "fifth", "sixth",  "seventh", "eighth"};

struct PlayArguments : AgentArguments {
  std::string seat = "first";
};

struct ReportArguments : AgentArguments {
  std::vector<std::string> runs;
  std::string out, csv, group_by;
  int moves = 200;
  std::optional<int> episodes;
  std::string time = "20s";
};

struct BenchArguments : Common {
  std::string net = "mlp";
  std::optional<int> batch, actions;
  double seconds = 2;
  std::string export_to;
};

// Each command returns its exit status.
int train_command(const TrainArguments& arguments);
int sweep_command(const SweepArguments& arguments);
int eval_command(const EvalArguments& arguments);
int play_command(const PlayArguments& arguments);
int list_command(bool settings, bool json);
int describe_command(const Common& arguments);
int check_command(const Common& arguments);
// These two are in the tools module.
int report_command(const ReportArguments& arguments);
int bench_command(const BenchArguments& arguments);

/// The seconds that a flag's text stands for.
double parse_duration(const std::string& text, const char* flag);
std::vector<int64_t> parse_seeds(const std::string& text);
std::optional<int64_t> checked_env_steps(std::optional<double> steps);
/// Throws unless --opponent could take that name.
void require_opponent(const std::string& name);
/// Quotes the text, where needed, so that a shell reads it as one word.
std::string shell_word(const std::string& text);
/// Whether a command's target is a run or a weights file, and not a preset or a TOML file.
bool names_weights(const std::string& target);
void print_json(const Json& object);
void require_other_file(const std::string& out, const std::vector<std::string>& inputs);
/// Writes to a file that is none of `inputs`, or to stdout for "-".
void write_output(const std::string& out, std::string_view bytes,
                  const std::vector<std::string>& inputs, bool json);

}  // namespace muzero::cli
