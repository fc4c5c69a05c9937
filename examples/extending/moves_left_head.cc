// A head with a loss of its own: it predicts how many moves the episode has left.

#include "model/unroll.h"

namespace muzero {
namespace {

/// |output − target|, as the sum of two rectified differences.
int absolute_error(GraphBuilder& graph, int output, int target) {
  const auto excess = [&](int a, int b) {
    return graph.append({Op::subtract, {a, b}, graph.shape(a), Activation::relu});
  };
  return graph.add({excess(output, target), excess(target, output)});
}

class MovesLeftHead final : public Head {
 public:
  explicit MovesLeftHead(ModelSpec& spec)
      : targets_(spec.add_targets("moves left", Per::state, 1)) {}

  void add_to_prediction_graph(HeadGraph& graph) override {
    output_ = graph.add_output(graph.output_layer(graph.trunk(), 1));
  }

  void write_targets(const Trajectory& trajectory, BatchRow row) const override {
    for (size_t step = 0; step < trajectory.states.size(); ++step) {
      const UnrolledState& state = trajectory.states[step];
      const float weight = state.moves_left ? state.weight : 0;
      *row.target(targets_, step, weight) = static_cast<float>(state.moves_left.value_or(0));
    }
  }

  void add_loss(UnrollBuilder& unroll) const override {
    unroll.add_loss("moves_left", absolute_error, unroll.prediction(output_), targets_);
  }

 private:
  TargetColumns targets_;
  int output_ = 0;
};

std::unique_ptr<Head> make_moves_left_head(const NetworkSettings& /*settings*/, ModelSpec& spec) {
  return std::make_unique<MovesLeftHead>(spec);
}

const bool kMovesLeftHead = register_head({"moves left", 100, make_moves_left_head});

}  // namespace
}  // namespace muzero
