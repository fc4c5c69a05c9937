// The policy over discrete actions. At an afterstate it is the distribution of chance outcomes.

#include <algorithm>

#include "core/text.h"
#include "model/unroll.h"

namespace muzero {
namespace {

class PolicyHead final : public Head {
 public:
  PolicyHead(const NetworkSettings& settings, ModelSpec& spec)
      : layers_(settings.policy),
        per_cell_(settings.policy_per_cell),
        actions_(spec.actions.count),
        width_(spec.policy_width()),
        targets_(spec.add_targets("policy", Per::state, width_)) {}

  void add_to_prediction_graph(HeadGraph& graph) override {
    const int hidden = graph.layers("network.policy", layers_, graph.trunk());
    output_ = graph.add_output(per_cell_ ? logits_by_cell(graph, hidden)
                                         : graph.output_layer(hidden, width_));
  }

  void decode(Decoding& decoding) const override {
    decoding.policy = decoding.prediction_graph.output(output_);
  }

  void write_targets(const Trajectory& trajectory, BatchRow row) const override {
    for (size_t step = 0; step < trajectory.states.size(); ++step) {
      const UnrolledState& state = trajectory.states[step];
      float* target = row.target(targets_, step, state.played && !state.stale ? state.weight : 0);
      std::fill_n(target, width_, 0.0F);
      if (state.is_afterstate) {
        target[actions_ + state.outcome] = 1;
        continue;
      }
      for (size_t i = 0; i < state.policy.size(); ++i) {
        int action =
            state.samples.empty() ? static_cast<int>(i) : static_cast<int>(state.samples[i]);
        if (trajectory.symmetry != nullptr) action = trajectory.symmetry->actions[action];
        target[action] += state.policy[i];
      }
    }
  }

  void add_loss(UnrollBuilder& unroll) const override {
    Blocks targets = unroll.column(targets_.values);
    const Blocks weights = unroll.column(targets_.weights);
    if (unroll.spec().learns_codes()) {
      // The outcome to predict is the code that the encoder chose. The commitment loss, a sum of
      // squares over the codes, pulls the encoder towards that choice.
      constexpr float kCommitmentWeight = 0.1F;
      const UnrollBuilder::Codes& codes = unroll.codes();
      for (size_t move = 0; move < codes.as_action.size(); ++move)
        targets[2 * move + 1] = codes.as_action[move];
      unroll.add_loss("policy", loss_of(Op::squared_error), codes.probabilities, codes.chosen,
                      every(weights, 1, 2),
                      kCommitmentWeight * static_cast<float>(unroll.spec().outcomes));
    }
    unroll.add_loss("policy", loss_of(Op::cross_entropy), unroll.prediction(output_), targets,
                    weights);
  }

 private:
  /// A 1 × 1 convolution gives the logits of each cell's actions. The logits of any other actions,
  /// such as a pass, come from the mean over the cells.
  int logits_by_cell(HeadGraph& graph, int hidden) const {
    const Shape in = graph.shape(hidden);
    if (in.pixels() == 1 || actions_ < in.pixels()) {
      graph.fail(
          fmt::format("network.policy_per_cell needs an image with at most a cell for each "
                      "of the {} actions, and gets {}",
                      actions_, in.text()));
    }
    const int by_cell = graph.linear(Op::conv, {.kernel = 1}, hidden, actions_ / in.pixels(), 0);
    const int covered = graph.shape(by_cell).size();
    if (covered == width_) return graph.slice(by_cell, 0, {1, 1, width_});
    return graph.concatenate(
        {by_cell, graph.output_layer(graph.pixel_mean(hidden), width_ - covered)});
  }

  Layers layers_;
  bool per_cell_;
  int actions_, width_;
  TargetColumns targets_;
  int output_ = 0;
};

std::unique_ptr<Head> make_policy_head(const NetworkSettings& settings, ModelSpec& spec) {
  if (spec.actions.is_vector()) return nullptr;
  return std::make_unique<PolicyHead>(settings, spec);
}

const bool kPolicyHead = register_head({"policy", 10, make_policy_head});

}  // namespace
}  // namespace muzero
