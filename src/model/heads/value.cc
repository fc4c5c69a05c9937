// The value of a state, for the player to move.

#include "model/unroll.h"

namespace muzero {
namespace {

class ValueHead final : public Head {
 public:
  ValueHead(const NetworkSettings& settings, ModelSpec& spec)
      : layers_(settings.value),
        support_(spec.value_support),
        learns_past_the_end_(!settings.end_head),
        targets_(spec.add_targets("value", Per::state, 1)) {}

  void add_to_prediction_graph(HeadGraph& graph) override {
    const int hidden = graph.layers("network.value", layers_, graph.trunk());
    output_ = graph.add_output(graph.output_layer(hidden, support_.bins));
  }

  void decode(Decoding& decoding) const override {
    GraphBuilder& graph = decoding.prediction_graph;
    decoding.value = decode_number(graph, graph.output(output_), support_);
  }

  void write_targets(const Trajectory& trajectory, BatchRow row) const override {
    const auto loss_weight = static_cast<float>(trajectory.loss_weights.value);
    for (size_t step = 0; step < trajectory.states.size(); ++step) {
      const UnrolledState& state = trajectory.states[step];
      const bool known = state.value || (state.terminal && learns_past_the_end_);
      *row.target(targets_, step, known ? state.weight * loss_weight : 0) = state.value.value_or(0);
    }
  }

  void add_loss(UnrollBuilder& unroll) const override {
    unroll.add_loss("value", loss_over(support_), unroll.prediction(output_), targets_);
    unroll.set_root_values(unroll.prediction(output_));
  }

 private:
  Layers layers_;
  Support support_;
  bool learns_past_the_end_;  // an end head discounts those values to nothing
  TargetColumns targets_;
  int output_ = 0;
};

std::unique_ptr<Head> make_value_head(const NetworkSettings& settings, ModelSpec& spec) {
  return std::make_unique<ValueHead>(settings, spec);
}

const bool kValueHead = register_head({"value", 20, make_value_head});

}  // namespace
}  // namespace muzero
