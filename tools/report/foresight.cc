#include "report/foresight.h"

#include <algorithm>

namespace muzero::report {

Foresight::Foresight(const Player& player)
    : spec_(player.spec),
      evaluator_(player.model.evaluator(1, 2)),
      predicted_(1, spec_.policy_width()) {}

void Foresight::step(int action, std::span<const float> control) {
  const std::array parent{slot_};
  const std::array child{slot_ = 1 - slot_};
  control.empty() ? evaluator_->recurrent(parent, std::array{action}, child, predicted_)
                  : evaluator_->recurrent_by_vectors(parent, control, child, predicted_);
}

std::vector<Foreseen> Foresight::unroll(const FrameHistory& start,
                                        std::span<const Match::Turn> turns) {
  std::vector<Foreseen> foreseen;
  if (spec_.real_rules()) return foreseen;
  std::vector<float> input(spec_.input.size());
  start.write(input.data());
  evaluator_->initial(1, input.data(), predicted_);
  slot_ = 0;
  for (const Match::Turn& turn : turns) {
    step(turn.action, turn.control);
    if (spec_.learns_codes() || (spec_.outcomes > 0 && turn.outcome.chance >= spec_.outcomes)) {
      // The game does not say which of the model's outcomes came up, so take the likeliest.
      const std::vector<float>& logits = predicted_.logits;
      step(static_cast<int>(std::max_element(logits.begin() + spec_.actions.count, logits.end()) -
                            logits.begin()),
           {});
    } else if (spec_.outcomes > 0) {
      step(spec_.actions.count + turn.outcome.chance, {});
    }
    const float goes_on = spec_.has_head("end") && spec_.discount != 0
                              ? std::abs(predicted_.discount[0] / spec_.discount)
                              : 1;
    foreseen.push_back({predicted_.reward[0], goes_on * predicted_.value[0]});
  }
  return foreseen;
}

}  // namespace muzero::report
