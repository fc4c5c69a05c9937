// The value of a state, for the player to move or for each player.

#include "model/heads/player_outputs.h"

namespace muzero {
namespace {

class ValueHead final : public Head {
 public:
  ValueHead(const NetworkSettings& settings, ModelSpec& spec)
      : layers_(settings.value),
        learns_past_the_end_(!settings.end_head),
        outputs_("value", Per::state, spec.value_support, spec) {}

  void add_to_prediction_graph(HeadGraph& graph) override {
    outputs_.add_to(graph, graph.layers("network.value", layers_, graph.trunk()));
  }

  void decode(Decoding& decoding) const override {
    decoding.value = outputs_.decode(decoding.prediction_graph);
  }

  void write_targets(const Trajectory& trajectory, BatchRow row) const override {
    const auto loss_weight = static_cast<float>(trajectory.loss_weights.value);
    for (size_t step = 0; step < trajectory.states.size(); ++step) {
      const UnrolledState& state = trajectory.states[step];
      const bool known = state.has_values || (state.terminal && learns_past_the_end_);
      outputs_.write_targets(row, step, known ? state.weight * loss_weight : 0, state.values);
    }
  }

  void add_loss(UnrollBuilder& unroll) const override {
    outputs_.add_loss(unroll, &UnrollBuilder::prediction);
    unroll.set_root_values(unroll.prediction(outputs_.movers_output()));
  }

 private:
  Layers layers_;
  bool learns_past_the_end_;  // an end head discounts those values to nothing
  PlayerOutputs outputs_;
};

std::unique_ptr<Head> make_value_head(const NetworkSettings& settings, ModelSpec& spec) {
  return std::make_unique<ValueHead>(settings, spec);
}

const bool kValueHead = register_head({"value", 20, make_value_head});

}  // namespace
}  // namespace muzero
