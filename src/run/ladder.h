#pragma once

#include "run/run_evaluations.h"
#include "run/run_state.h"

namespace muzero {

/// Judges self-play after it has outgrown eval.opponent: against a ladder of ever stronger tree
/// searches with random rollouts, and against the run's own past weights.
class Ladder {
 public:
  /// The arguments must outlive it.
  Ladder(const Settings& settings, const ModelSpec& spec, const TrainOptions& options,
         RunEvaluations& evaluations);

  /// Plays what is due after the evaluation at these steps, and returns its metrics.
  Scalars play(const Weights& weights, int64_t steps, LadderState& state,
               const std::function<bool()>& cancelled);

 private:
  bool is_rung_due(int64_t steps, const LadderState& state);
  /// The weights that were kept at about half the steps, if any can be read.
  std::optional<Weights> past_weights(int64_t steps) const;

  const Settings& settings_;
  const ModelSpec& spec_;
  const TrainOptions& options_;
  RunEvaluations& evaluations_;
  std::optional<bool> allows_rollouts_;
};

}  // namespace muzero
