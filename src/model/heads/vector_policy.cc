// The policy over actions that are vectors: a truncated normal for each continuous component (see
// NormalPolicy), and a softmax for each factor. These are independent, and their outputs are
// concatenated.

#include <algorithm>

#include "model/unroll.h"

namespace muzero {
namespace {

class VectorPolicyHead final : public Head {
 public:
  VectorPolicyHead(const NetworkSettings& settings, ModelSpec& spec)
      : layers_(settings.policy),
        actions_(spec.actions),
        width_(spec.policy_width()),
        saturation_penalty_(static_cast<float>(settings.saturation_penalty)),
        targets_(spec.add_targets("policy", Per::state, width_)) {}

  void add_to_prediction_graph(HeadGraph& graph) override {
    const int hidden = graph.layers("network.policy", layers_, graph.trunk());
    output_ = graph.add_output(graph.output_layer(hidden, width_));
  }

  void decode(Decoding& decoding) const override {
    decoding.policy = decoding.prediction_graph.output(output_);
  }

  // A normal's likelihood needs only the first two moments of the weighted samples, and a
  // factor's only the share of each option.
  void write_targets(const Trajectory& trajectory, BatchRow row) const override {
    for (size_t step = 0; step < trajectory.states.size(); ++step) {
      const UnrolledState& state = trajectory.states[step];
      float* target = row.target(targets_, step, state.played && !state.stale ? state.weight : 0);
      std::fill_n(target, width_, 0.0F);
      const float* sample = state.samples.data();
      for (const float share : state.policy) {
        float* part = target;
        for (int d = 0; d < actions_.dimensions; ++d, ++sample, part += 2) {
          part[0] += share * *sample;
          part[1] += share * *sample * *sample;
        }
        for (const int options : actions_.factors) {
          part[static_cast<int>(*sample++)] += share;
          part += options;
        }
      }
    }
  }

  void add_loss(UnrollBuilder& unroll) const override {
    const auto add = [&](const Loss& loss) {
      unroll.add_loss("policy", loss, unroll.prediction(output_), targets_);
    };
    if (!actions_.factors.empty()) add(loss_of_factors());
    if (actions_.dimensions == 0) return;
    add(of_part(loss_of(Op::truncated_normal_loss, actions_.least_scale), 0,
                2 * actions_.dimensions));
    if (saturation_penalty_ == 0) return;
    add(of_part(loss_of(Op::saturation_penalty, saturation_penalty_), 0, 2 * actions_.dimensions));
  }

 private:
  /// A loss on `size` of the outputs, from `first` on.
  Loss of_part(const Loss& loss, int first, int size) const {
    if (size == width_) return loss;
    return [=](GraphBuilder& graph, int output, int target) {
      const int part = graph.slice(output, first, {1, 1, size});
      return loss(graph, part, graph.slice(target, first, {1, 1, size}));
    };
  }

  Loss loss_of_factors() const {
    return [this](GraphBuilder& graph, int output, int target) {
      std::vector<int> losses;
      for (int first = 2 * actions_.dimensions; const int options : actions_.factors) {
        losses.push_back(
            of_part(loss_of(Op::cross_entropy), first, options)(graph, output, target));
        first += options;
      }
      return graph.add(losses);
    };
  }

  Layers layers_;
  ActionSpace actions_;
  int width_;
  float saturation_penalty_;
  TargetColumns targets_;
  int output_ = 0;
};

std::unique_ptr<Head> make_vector_policy_head(const NetworkSettings& settings, ModelSpec& spec) {
  if (!spec.actions.is_vector()) return nullptr;
  return std::make_unique<VectorPolicyHead>(settings, spec);
}

const bool kVectorPolicyHead = register_head({"vector policy", 10, make_vector_policy_head});

}  // namespace
}  // namespace muzero
