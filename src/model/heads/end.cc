// Predicts whether a move ends the episode. The search multiplies the discount by the probability
// that it does not.

#include "model/unroll.h"

namespace muzero {
namespace {

class EndHead final : public Head {
 public:
  explicit EndHead(ModelSpec& spec) : targets_(spec.add_targets("end", Per::transition, 2)) {}

  void add_to_reward_graph(HeadGraph& graph) override {
    output_ = graph.add_output(graph.output_layer(graph.trunk(), 2));
  }

  void decode(Decoding& decoding) const override {
    GraphBuilder& graph = decoding.reward_graph;
    decoding.discount =
        graph.append({Op::end_discount, {decoding.discount, graph.output(output_)}, {1, 1, 1}});
  }

  void write_targets(const Trajectory& trajectory, BatchRow row) const override {
    for (size_t step = 0; step + 1 < trajectory.states.size(); ++step) {
      const UnrolledState& to = trajectory.states[step + 1];
      const bool known = trajectory.states[step].played && !to.is_afterstate;
      row.write_yes_or_no(targets_, step, to.terminal, known ? to.weight : 0);
    }
  }

  void add_loss(UnrollBuilder& unroll) const override {
    unroll.add_loss("reward", loss_of(Op::cross_entropy), unroll.reward(output_), targets_);
  }

 private:
  TargetColumns targets_;
  int output_ = 0;
};

std::unique_ptr<Head> make_end_head(const NetworkSettings& settings, ModelSpec& spec) {
  if (!settings.end_head) return nullptr;
  return std::make_unique<EndHead>(spec);
}

const bool kEndHead = register_head({"end", 60, make_end_head});

}  // namespace
}  // namespace muzero
