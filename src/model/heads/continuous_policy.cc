// The policy over continuous actions: a truncated normal for each dimension (see NormalPolicy).

#include <algorithm>

#include "model/unroll.h"

namespace muzero {
namespace {

class ContinuousPolicyHead final : public Head {
 public:
  ContinuousPolicyHead(const NetworkSettings& settings, ModelSpec& spec)
      : layers_(settings.policy),
        actions_(spec.actions),
        saturation_penalty_(static_cast<float>(settings.saturation_penalty)),
        targets_(spec.add_targets("policy", Per::state, spec.policy_width())) {}

  void add_to_prediction_graph(HeadGraph& graph) override {
    const int hidden = graph.layers("network.policy", layers_, graph.trunk());
    output_ = graph.add_output(graph.output_layer(hidden, 2 * actions_.dimensions));
  }

  void decode(Decoding& decoding) const override {
    decoding.policy = decoding.prediction_graph.output(output_);
  }

  // A normal's likelihood needs only the first two moments of the weighted samples.
  void write_targets(const Trajectory& trajectory, BatchRow row) const override {
    const size_t dimensions = actions_.dimensions;
    for (size_t step = 0; step < trajectory.states.size(); ++step) {
      const UnrolledState& state = trajectory.states[step];
      float* moments = row.target(targets_, step, state.played && !state.stale ? state.weight : 0);
      std::fill_n(moments, 2 * dimensions, 0.0F);
      for (size_t i = 0; i < state.policy.size(); ++i) {
        for (size_t d = 0; d < dimensions; ++d) {
          const float sample = state.samples[i * dimensions + d];
          moments[2 * d] += state.policy[i] * sample;
          moments[2 * d + 1] += state.policy[i] * sample * sample;
        }
      }
    }
  }

  void add_loss(UnrollBuilder& unroll) const override {
    unroll.add_loss("policy", loss_of(Op::truncated_normal_loss, actions_.least_scale),
                    unroll.prediction(output_), targets_);
    if (saturation_penalty_ == 0) return;
    unroll.add_loss("policy", loss_of(Op::saturation_penalty, saturation_penalty_),
                    unroll.prediction(output_), targets_);
  }

 private:
  Layers layers_;
  ActionSpace actions_;
  float saturation_penalty_;
  TargetColumns targets_;
  int output_ = 0;
};

std::unique_ptr<Head> make_continuous_policy_head(const NetworkSettings& settings,
                                                  ModelSpec& spec) {
  if (!spec.actions.continuous()) return nullptr;
  return std::make_unique<ContinuousPolicyHead>(settings, spec);
}

const bool kContinuousPolicyHead =
    register_head({"continuous policy", 10, make_continuous_policy_head});

}  // namespace
}  // namespace muzero
