#pragma once

#include "agent/evaluation.h"
#include "core/trace.h"
#include "metrics/metrics_file.h"
#include "run/progress.h"
#include "run/rounds.h"

namespace muzero {

struct TrainOptions {
  Path out;
  /// Continue the run in `out`, if there is one.
  bool resume = false;
  /// A run or weights file to start from.
  Path init_from;
  /// Set under MPI. Every rank calls `train`, and only the coordinator has a folder and a result.
  Job* job = nullptr;
  /// Logged episodes, which a new run's replay starts with.
  std::vector<Episode> episodes = {};
  /// For evaluations, in place of the training environment.
  std::optional<EnvironmentSource> evaluation_source;
  /// When to stop, in place of or before train.env_steps. None of these changes what is learned,
  /// unless a round outlasts the time by seconds, and is dropped.
  std::optional<double> seconds;
  std::optional<int64_t> env_steps;
  std::optional<double> until_return;
  /// The share of its steps after which the run pauses.
  double share = 1;
  /// Once it is interrupted, the run saves and returns.
  StopSignal* stop = nullptr;
  /// Started when the user asked for the run. Set-up time counts towards `seconds`, apart from a
  /// short allowance.
  Stopwatch stopwatch = {};

  /// Called after each round.
  std::function<void(const Progress&)> on_progress = [](const Progress&) {};
  /// Called with each line of metrics.jsonl.
  std::function<void(int64_t env_steps, const Scalars&)> on_metrics = [](int64_t, const Scalars&) {
  };
  /// The first is called with each warning, and the second with every other message.
  Notify on_notice = [](const std::string&) {};
  Notify on_message = [](const std::string&) {};
};

enum class Stop : uint8_t { env_steps, time, until, interrupted };

struct TrainResult {
  Stop stop = Stop::env_steps;
  RunCounts counts;
  double seconds = 0;  // of this call
  int threads = 0;
  PhaseSeconds phases{};
  std::string weights_sha256;
  Scalars metrics;
  /// The evaluation of the final weights, unless it was interrupted or turned off.
  std::optional<Evaluation> evaluation;
};

/// Trains or resumes a run until it has a reason to stop. Everything is checked before the folder
/// is touched.
TrainResult train(Settings settings, const EnvironmentSource& source, TrainOptions options);

}  // namespace muzero
