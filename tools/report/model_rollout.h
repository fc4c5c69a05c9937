#pragma once

#include "agent/match.h"

namespace muzero::report {

/// What the learned model expects of a move: its reward, and the value of the position after it.
struct Predicted {
  float reward, value;
};

/// Unrolls the model from one position along the moves that really followed.
class ModelRollout {
 public:
  explicit ModelRollout(const PlannerSetup& setup);

  std::vector<Predicted> unroll(const FrameHistory& start, std::span<const Match::Turn> turns);

 private:
  void step(int action, std::span<const float> action_vector);

  const ModelSpec& spec_;
  std::unique_ptr<Evaluator> evaluator_;
  Predictions predicted_;
  int slot_ = 0;
};

}  // namespace muzero::report
