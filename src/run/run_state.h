#pragma once

// What a checkpoint's state file holds. The names here are part of the stored format.

#include "metrics/metric_sums.h"
#include "replay/stored_replay.h"
#include "selfplay/stored_game.h"

namespace muzero {

/// How far a run has got, over all its learners.
struct RunCounts {
  int64_t env_steps = 0;
  int64_t updates = 0;
  int64_t episodes = 0;
  int64_t paced_steps = 0;        // the steps whose updates have been made
  int64_t published_updates = 0;  // `updates` when the actors' weights were copied
  int64_t target_updates = 0;     // `updates` when the target weights were copied
  int64_t replay_steps = 0;
  int64_t replay_bytes = 0;
  int64_t drawing_rows = 0;       // the batch's rows, over the learners whose replay is not empty
  int64_t inherited_updates = 0;  // those that the starting weights had had

  static constexpr auto columns() {
    return std::tuple{StoredAs{"env_steps", &RunCounts::env_steps},
                      StoredAs{"updates", &RunCounts::updates},
                      StoredAs{"episodes", &RunCounts::episodes},
                      StoredAs{"paced_steps", &RunCounts::paced_steps},
                      StoredAs{"published_updates", &RunCounts::published_updates},
                      StoredAs{"target_updates", &RunCounts::target_updates},
                      StoredAs{"replay_steps", &RunCounts::replay_steps},
                      StoredAs{"replay_bytes", &RunCounts::replay_bytes},
                      StoredAs{"drawing_rows", &RunCounts::drawing_rows},
                      StoredAs{"inherited_updates", &RunCounts::inherited_updates}};
  }
};

/// The sizes of the two logs, so that resuming can drop what came later.
struct LogSizes {
  uint64_t metrics = 0;
  uint64_t events = 0;

  static constexpr auto columns() {
    return std::tuple{StoredAs{"metrics", &LogSizes::metrics},
                      StoredAs{"events", &LogSizes::events}};
  }
};

/// Which opponent self-play is judged against.
struct LadderState {
  int64_t rung = 0;
  int64_t played_at = 0;  // the steps at the last games on the ladder

  static constexpr auto columns() {
    return std::tuple{StoredAs{"rung", &LadderState::rung},
                      StoredAs{"played_at", &LadderState::played_at}};
  }
};

/// A setting that a resume changed. Its values are TOML.
struct SettingChange {
  int64_t env_steps = 0;
  std::string key, from, to;

  static constexpr auto columns() {
    return std::tuple{StoredAs{"env_steps", &SettingChange::env_steps},
                      StoredAs{"key", &SettingChange::key}, StoredAs{"from", &SettingChange::from},
                      StoredAs{"to", &SettingChange::to}};
  }
};

/// How far evaluating and logging have got.
struct Reporting {
  int64_t logged_at = 0;  // the steps at the last line of metrics
  int64_t scheduled_evaluations = 0;
  double best_return = -INFINITY;
  double seconds = 0;
  LogSizes log_sizes;
  LadderState ladder = {};
  std::vector<SettingChange> changes = {};

  static constexpr auto columns() {
    return std::tuple{StoredAs{"logged_at", &Reporting::logged_at},
                      StoredAs{"scheduled_evaluations", &Reporting::scheduled_evaluations},
                      StoredAs{"best_return", &Reporting::best_return},
                      StoredAs{"seconds", &Reporting::seconds},
                      StoredAs{"log_sizes", &Reporting::log_sizes},
                      StoredAs{"ladder", &Reporting::ladder},
                      StoredAs{"changes", &Reporting::changes}};
  }
};

/// What every learner has a copy of.
struct ReplicatedState {
  RunCounts counts;
  std::vector<NamedSum> metric_sums;
  LearnerState learner;

  static constexpr auto columns() {
    return std::tuple{StoredAs{"counts", &ReplicatedState::counts},
                      StoredAs{"metric_sums", &ReplicatedState::metric_sums},
                      StoredAs{"learner", &ReplicatedState::learner}};
  }
};

/// Everything in a checkpoint except the replay's chunks.
struct RunState {
  std::string settings;  // as TOML
  std::string spaces;    // as spaces_text gives them
  Reporting reporting;
  ReplicatedState training;
  std::vector<StoredGame> games;
  Weights published_weights;          // the actors'; empty if they are the learner's
  Weights target_weights;             // for reanalysis
  Weights averaged_weights;           // empty without optimizer.average_share
  std::vector<StoredReplay> replays;  // by learner

  static constexpr auto columns() {
    return std::tuple{StoredAs{"settings", &RunState::settings},
                      StoredAs{"spaces", &RunState::spaces},
                      StoredAs{"reporting", &RunState::reporting},
                      StoredAs{"training", &RunState::training},
                      StoredAs{"games", &RunState::games},
                      StoredAs{"published_weights", &RunState::published_weights},
                      StoredAs{"target_weights", &RunState::target_weights},
                      StoredAs{"averaged_weights", &RunState::averaged_weights},
                      StoredAs{"replays", &RunState::replays}};
  }
};

}  // namespace muzero
