// Predicts who moves next, as an offset in seats from the mover, where turns need not alternate.

#include <algorithm>

#include "model/unroll.h"

namespace muzero {
namespace {

class TurnHead final : public Head {
 public:
  explicit TurnHead(ModelSpec& spec)
      : players_(spec.players),
        zero_sum_(!spec.values_each_player()),
        targets_(spec.add_targets("turn", Per::transition, players_)) {}

  void add_to_reward_graph(HeadGraph& graph) override {
    output_ = graph.add_output(graph.output_layer(graph.trunk(), players_));
  }

  void decode(Decoding& decoding) const override {
    GraphBuilder& graph = decoding.reward_graph;
    const int logits = graph.output(output_);
    if (zero_sum_) {
      decoding.discount = graph.append({Op::turn_discount, {decoding.discount, logits}, {1, 1, 1}});
    } else {
      decoding.turn = graph.append({Op::argmax, {logits}, {1, 1, 1}});
    }
  }

  void write_targets(const Trajectory& trajectory, BatchRow row) const override {
    for (size_t step = 0; step + 1 < trajectory.states.size(); ++step) {
      const UnrolledState& to = trajectory.states[step + 1];
      const bool known = to.played && !to.is_afterstate;
      float* target = row.target(targets_, step, known ? to.weight : 0);
      std::fill_n(target, players_, 0.0F);
      target[known ? (to.player - trajectory.states[step].player + players_) % players_ : 0] = 1;
    }
  }

  void add_loss(UnrollBuilder& unroll) const override {
    unroll.add_loss("reward", loss_of(Op::cross_entropy), unroll.reward(output_), targets_);
  }

 private:
  int players_;
  bool zero_sum_;
  TargetColumns targets_;
  int output_ = 0;
};

std::unique_ptr<Head> make_turn_head(const NetworkSettings& /*settings*/, ModelSpec& spec) {
  if (!spec.irregular_turns || !spec.learns_model) return nullptr;
  return std::make_unique<TurnHead>(spec);
}

const bool kTurnHead = register_head({"turn", 50, make_turn_head});

}  // namespace
}  // namespace muzero
