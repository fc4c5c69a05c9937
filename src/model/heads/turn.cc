// Whether the turn passes to the other player, in a game whose two players need not alternate.

#include "model/unroll.h"

namespace muzero {
namespace {

class TurnHead final : public Head {
 public:
  explicit TurnHead(ModelSpec& spec) : targets_(spec.add_targets("turn", Per::transition, 2)) {}

  void add_to_reward_graph(HeadGraph& graph) override {
    output_ = graph.add_output(graph.output_layer(graph.trunk(), 2));
  }

  void decode(Decoding& decoding) const override {
    GraphBuilder& graph = decoding.reward_graph;
    decoding.discount =
        graph.append({Op::turn_discount, {decoding.discount, graph.output(output_)}, {1, 1, 1}});
  }

  void write_targets(const Trajectory& trajectory, BatchRow row) const override {
    for (size_t step = 0; step + 1 < trajectory.states.size(); ++step) {
      const UnrolledState& to = trajectory.states[step + 1];
      const bool known = to.played && !to.is_afterstate;
      const bool passes = known && to.player != trajectory.states[step].player;
      row.write_yes_or_no(targets_, step, passes, known ? to.weight : 0);
    }
  }

  void add_loss(UnrollBuilder& unroll) const override {
    unroll.add_loss("reward", loss_of(Op::cross_entropy), unroll.reward(output_), targets_);
  }

 private:
  TargetColumns targets_;
  int output_ = 0;
};

std::unique_ptr<Head> make_turn_head(const NetworkSettings& /*settings*/, ModelSpec& spec) {
  if (!spec.irregular_turns || spec.real_rules()) return nullptr;
  return std::make_unique<TurnHead>(spec);
}

const bool kTurnHead = register_head({"turn", 50, make_turn_head});

}  // namespace
}  // namespace muzero
