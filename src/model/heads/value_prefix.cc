// EfficientZero's value prefix, in place of the reward head. An LSTM predicts the sum of the
// rewards since it last started, so it need not know exactly which move earns a reward.

#include "model/unroll.h"

namespace muzero {
namespace {

class ValuePrefixHead final : public Head {
 public:
  ValuePrefixHead(const NetworkSettings& settings, ModelSpec& spec)
      : layers_(settings.prefix),
        units_(settings.prefix_units),
        horizon_(spec.prefix_horizon),
        support_(spec.reward_support),
        targets_(spec.add_targets("reward", Per::transition, 1)) {
    spec.initial_memory_column = spec.add_column("initial memory", Per::row, 2 * units_);
  }

  void add_to_reward_graph(HeadGraph& graph) override {
    const Shape state{1, 1, units_};
    memory_operand_ = graph.add_operand(true);
    const int earlier_output = graph.input(memory_operand_, "memory output", state);
    const int earlier_cell = graph.input(memory_operand_, "memory cell", state);
    // The gates are in PyTorch's order: input, forget, candidate, output.
    const int gates = graph.linear(
        Op::dense, {}, graph.concatenate({graph.trunk(), earlier_output}), 4 * units_, 1);
    const int cell = graph.append({Op::lstm_cell, {gates, earlier_cell}, state});
    const int output = graph.append({Op::lstm_output, {gates, cell}, state});
    const int hidden = graph.layers("network.prefix", layers_, output);
    prefix_output_ = graph.add_output(graph.output_layer(hidden, support_.bins));
    memory_output_ = graph.add_output(graph.concatenate({output, cell}));
  }

  // The search needs each step's reward, which is the difference of two prefixes. Its memory
  // therefore has two more numbers after the LSTM's state: the prefix so far, and its step count.
  void decode(Decoding& decoding) const override {
    GraphBuilder& graph = decoding.reward_graph;
    const Shape number{1, 1, 1};
    const int earlier_prefix = graph.input(memory_operand_, "prefix", number);
    const int earlier_steps = graph.input(memory_operand_, "steps", number);
    const int prefix = decode_number(graph, graph.output(prefix_output_), support_);
    const int steps = graph.add({earlier_steps, graph.constant(1)});
    const int memory = graph.concatenate({graph.output(memory_output_), prefix, steps});
    decoding.reward = graph.append({Op::subtract, {prefix, earlier_prefix}, number});
    decoding.memory = graph.append({.op = Op::reset_rows,
                                    .inputs = {memory},
                                    .shape = graph.shape(memory),
                                    .constant = static_cast<float>(horizon_)});
  }

  void write_targets(const Trajectory& trajectory, BatchRow row) const override {
    const auto loss_weight = static_cast<float>(trajectory.loss_weights.reward);
    float prefix = 0;
    for (size_t step = 0; step + 1 < trajectory.states.size(); ++step) {
      const UnrolledState& from = trajectory.states[step];
      if (step % horizon_ == 0) prefix = 0;
      prefix += from.rewards[0];
      const float weight = trajectory.states[step + 1].weight * loss_weight;
      *row.target(targets_, step, from.played || from.terminal ? weight : 0) = prefix;
    }
  }

  void add_loss(UnrollBuilder& unroll) const override {
    unroll.add_loss("reward", loss_over(support_), unroll.reward(prefix_output_), targets_);
  }

 private:
  Layers layers_;
  int units_, horizon_;
  Support support_;
  TargetColumns targets_;
  int memory_operand_ = 0, prefix_output_ = 0, memory_output_ = 0;
};

std::unique_ptr<Head> make_value_prefix_head(const NetworkSettings& settings, ModelSpec& spec) {
  if (spec.prefix_horizon == 0) return nullptr;
  return std::make_unique<ValuePrefixHead>(settings, spec);
}

const bool kValuePrefixHead = register_head({"value prefix", 40, make_value_prefix_head});

}  // namespace
}  // namespace muzero
