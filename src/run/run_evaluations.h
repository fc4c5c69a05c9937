#pragma once

#include <set>

#include "run/train.h"

namespace muzero {

/// Plays a run's evaluations, and keeps the latest.
class RunEvaluations {
 public:
  /// The arguments must outlive it. It refuses an opponent that cannot play this game.
  RunEvaluations(const Settings& settings, const EnvironmentSource& source, const ModelSpec& spec,
                 const TrainOptions& options, ThreadPool& pool);

  /// Loads weights into the evaluation model, which holds them until the next call.
  const Model& load(const Weights& weights);
  /// Evaluates the weights that the run has after that many steps. False if it was cancelled.
  bool play(const Weights& weights, int64_t steps, int episodes,
            const std::function<bool()>& cancelled);
  /// The mean return of a few episodes, which are not kept. Nothing if it was cancelled.
  std::optional<double> quick_estimate(const Weights& weights, int64_t steps,
                                       const std::function<bool()>& cancelled);
  /// These play eval.episodes games that are not kept, or nothing if they are cancelled.
  std::optional<Evaluation> play_against(const Opponent& opponent, const Weights& weights,
                                         int64_t steps, const std::function<bool()>& cancelled);
  std::optional<Evaluation> play_against(const Weights& rival, const Weights& weights,
                                         int64_t steps, const std::function<bool()>& cancelled);
  const EnvironmentSource& source() const { return source_; }
  /// The latest evaluation if it was played after that many steps, and otherwise null.
  const Evaluation* at(int64_t steps) const { return steps == played_at_ ? &latest_ : nullptr; }
  /// How many steps to postpone the next evaluation by. Episodes that never end would cost far more
  /// than training, so an evaluation of only those postpones the next by as many steps as it took.
  int64_t steps_to_skip(int64_t steps) const;

 private:
  EvaluationOptions options_for(int64_t steps, int episodes,
                                const std::function<bool()>& cancelled);
  std::optional<Evaluation> evaluate_weights(const Weights& weights,
                                             const EvaluationOptions& options);

  const Settings& settings_;
  const EnvironmentSource& source_;
  const ModelSpec& spec_;
  const TrainOptions& options_;
  ThreadPool& pool_;
  Opponent opponent_;
  std::unique_ptr<Model> model_;
  Evaluation latest_;
  int64_t played_at_ = -1;
  std::set<std::string> warnings_;
};

}  // namespace muzero
