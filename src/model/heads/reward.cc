// The reward of a move, for the player who made it.

#include "model/unroll.h"

namespace muzero {
namespace {

class RewardHead final : public Head {
 public:
  RewardHead(const NetworkSettings& settings, ModelSpec& spec)
      : support_(spec.reward_support),
        learns_past_the_end_(!settings.end_head),
        targets_(spec.add_targets("reward", Per::transition, 1)) {}

  void add_to_reward_graph(HeadGraph& graph) override {
    output_ = graph.add_output(graph.output_layer(graph.trunk(), support_.bins));
  }

  void decode(Decoding& decoding) const override {
    GraphBuilder& graph = decoding.reward_graph;
    decoding.reward = decode_number(graph, graph.output(output_), support_);
  }

  void write_targets(const Trajectory& trajectory, BatchRow row) const override {
    const auto loss_weight = static_cast<float>(trajectory.loss_weights.reward);
    for (size_t step = 0; step + 1 < trajectory.states.size(); ++step) {
      const UnrolledState& from = trajectory.states[step];
      const UnrolledState& to = trajectory.states[step + 1];
      // With chance the reward comes with the outcome, and not with the action.
      const bool known =
          !to.is_afterstate && (from.played || (from.terminal && learns_past_the_end_));
      *row.target(targets_, step, known ? to.weight * loss_weight : 0) = known ? from.reward : 0;
    }
  }

  void add_loss(UnrollBuilder& unroll) const override {
    unroll.add_loss("reward", loss_over(support_), unroll.reward(output_), targets_);
  }

 private:
  Support support_;
  bool learns_past_the_end_;  // an end head discounts those rewards to nothing
  TargetColumns targets_;
  int output_ = 0;
};

std::unique_ptr<Head> make_reward_head(const NetworkSettings& settings, ModelSpec& spec) {
  if (spec.real_rules() || spec.prefix_horizon > 0) return nullptr;
  return std::make_unique<RewardHead>(settings, spec);
}

const bool kRewardHead = register_head({"reward", 40, make_reward_head});

}  // namespace
}  // namespace muzero
