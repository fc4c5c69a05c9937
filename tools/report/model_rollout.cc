#include "report/model_rollout.h"

#include <algorithm>

namespace muzero::report {

ModelRollout::ModelRollout(const PlannerSetup& setup)
    : spec_(setup.spec),
      evaluator_(setup.model.evaluator(1, 2)),
      predicted_(spec_.predictions(1)) {}

void ModelRollout::step(int action, std::span<const float> action_vector) {
  const std::array parent{slot_};
  slot_ = 1 - slot_;
  const std::array child{slot_};
  if (action_vector.empty()) {
    evaluator_->recurrent(parent, std::array{action}, child, predicted_);
  } else {
    std::vector<float> encoded(spec_.actions.encoded_size());
    spec_.actions.encode(action_vector, encoded.data());
    evaluator_->recurrent_by_vectors(parent, encoded, child, predicted_);
  }
}

std::vector<Predicted> ModelRollout::unroll(const FrameHistory& start,
                                            std::span<const Match::Turn> turns) {
  std::vector<Predicted> predicted;
  if (spec_.real_rules()) return predicted;
  std::vector<float> input(spec_.input.size());
  start.write(input.data());
  evaluator_->initial(1, input.data(), predicted_);
  slot_ = 0;
  for (const Match::Turn& turn : turns) {
    step(turn.action, turn.action_vector);
    if (spec_.learns_codes() || (spec_.outcomes > 0 && turn.outcome.chance >= spec_.outcomes)) {
      // The game does not say which of the model's outcomes came up, so take the likeliest.
      const std::vector<float>& logits = predicted_.logits;
      step(static_cast<int>(std::max_element(logits.begin() + spec_.actions.count, logits.end()) -
                            logits.begin()),
           {});
    } else if (spec_.outcomes > 0) {
      step(spec_.actions.count + turn.outcome.chance, {});
    }
    const float continue_probability = spec_.has_head("end") && spec_.discount != 0
                                           ? std::abs(predicted_.discount[0] / spec_.discount)
                                           : 1;
    predicted.push_back({predicted_.reward[0], continue_probability * predicted_.value[0]});
  }
  return predicted;
}

}  // namespace muzero::report
