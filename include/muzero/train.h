#pragma once

#include <functional>
#include <map>

#include "muzero/agent.h"

namespace muzero {

/// What `train` should do. Only `out` must be given. New fields will be added at the end.
struct Training {
  /// The run's folder.
  std::filesystem::path out;
  /// Settings as the command's --set takes them, such as "train.discount=0.9".
  std::vector<std::string> settings = {};
  /// A preset or a TOML file. If it describes no network, the settings are inferred from the game.
  std::string preset = {};
  /// Continue the run in `out`, if there is one.
  bool resume = false;
  /// Stop at this many steps, counted across resumes.
  std::optional<int64_t> env_steps = {};
  /// Stop after this long.
  std::optional<double> seconds = {};
  /// Stop once 100 evaluation episodes have this mean return.
  std::optional<double> until_return = {};
  /// Gets each line of metrics.jsonl. Returning false saves the run and stops it.
  std::function<bool(const std::map<std::string, double>&)> on_metrics = {};
  /// Gets the inferred settings and any warnings. Without it they go to stderr.
  std::function<void(const std::string&)> on_message = {};
};

/// Trains on the games that `make_game` returns, and gives the agent with its latest weights.
/// `make_game` is called from several threads.
Agent train(const std::function<std::unique_ptr<Game>()>& make_game, const Training& training);

}  // namespace muzero
