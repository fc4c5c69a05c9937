// The reward of a move, for the player who made it or for each player.

#include "model/heads/player_outputs.h"

namespace muzero {
namespace {

class RewardHead final : public Head {
 public:
  RewardHead(const NetworkSettings& settings, ModelSpec& spec)
      : learns_past_the_end_(!settings.end_head),
        outputs_("reward", Per::transition, spec.reward_support, spec) {}

  void add_to_reward_graph(HeadGraph& graph) override { outputs_.add_to(graph, graph.trunk()); }

  void decode(Decoding& decoding) const override {
    decoding.reward = outputs_.decode(decoding.reward_graph);
  }

  void write_targets(const Trajectory& trajectory, BatchRow row) const override {
    const auto loss_weight = static_cast<float>(trajectory.loss_weights.reward);
    for (size_t step = 0; step + 1 < trajectory.states.size(); ++step) {
      const UnrolledState& from = trajectory.states[step];
      const UnrolledState& to = trajectory.states[step + 1];
      // With chance the reward comes with the outcome, and not with the action.
      const bool known =
          !to.is_afterstate && (from.played || (from.terminal && learns_past_the_end_));
      outputs_.write_targets(row, step, known ? to.weight * loss_weight : 0,
                             known ? from.rewards : PerPlayer());
    }
  }

  void add_loss(UnrollBuilder& unroll) const override {
    outputs_.add_loss(unroll, &UnrollBuilder::reward);
  }

 private:
  bool learns_past_the_end_;  // an end head discounts those rewards to nothing
  PlayerOutputs outputs_;
};

std::unique_ptr<Head> make_reward_head(const NetworkSettings& settings, ModelSpec& spec) {
  if (!spec.learns_model || spec.prefix_horizon > 0) return nullptr;
  return std::make_unique<RewardHead>(settings, spec);
}

const bool kRewardHead = register_head({"reward", 40, make_reward_head});

}  // namespace
}  // namespace muzero
