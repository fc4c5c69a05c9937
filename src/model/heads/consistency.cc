// Pulls each latent state that the dynamics predict towards the one that the representation gives
// for the real observation. With a projector this is EfficientZero's SimSiam loss. With
// network.match_latents it is the mean squared error of the latents themselves.

#include "model/unroll.h"
#include "muzero/error.h"

namespace muzero {
namespace {

class ConsistencyHead final : public Head {
 public:
  ConsistencyHead(const NetworkSettings& settings, ModelSpec& spec)
      : projector_layers_(settings.projector),
        predictor_layers_(settings.predictor),
        steps_per_move_(spec.steps_per_move()),
        weights_(spec.add_column("consistency weight", Per::move, 1)) {
    spec.require_next_observations();
  }

  void add_training_graphs(ModelSpec& spec) override {
    if (projector_layers_.empty()) return;
    const auto add_graph = [&](const std::string& name, const Layers& layers, Shape input) {
      GraphBuilder graph(name, &spec.layout);
      const int last = graph.layers("network." + name, layers, graph.input("input", input));
      return &spec.add_training_graph(graph.finish({last}));
    };
    projector_ = add_graph("projector", projector_layers_, spec.latent());
    predictor_ = add_graph("predictor", predictor_layers_, projector_->output_shape(0));
    if (predictor_->output_shape(0) != projector_->output_shape(0))
      throw InputError("network.predictor must end on the shape that network.projector gives");
  }

  void write_targets(const Trajectory& trajectory, BatchRow row) const override {
    const auto loss_weight = static_cast<float>(trajectory.loss_weights.consistency);
    for (size_t move = 0; move < static_cast<size_t>(row.batch.moves()); ++move) {
      const UnrolledState& next = trajectory.states[(move + 1) * steps_per_move_];
      *row.batch.at(weights_, move, row.row) = next.observed ? next.weight * loss_weight : 0;
    }
  }

  void add_loss(UnrollBuilder& unroll) const override {
    constexpr bool kNoGradient = false;
    const ModelSpec& spec = unroll.spec();
    Blocks predicted = every(unroll.latents(), steps_per_move_, steps_per_move_);
    Blocks observed = unroll.call(spec.representation,
                                  {{unroll.column(*spec.next_observation_column)}}, kNoGradient)[0];
    if (projector_ != nullptr) {
      predicted = unroll.call(*predictor_, {{unroll.call(*projector_, {{predicted}})[0]}})[0];
      observed = unroll.call(*projector_, {{observed}}, kNoGradient)[0];
    }
    unroll.add_loss("consistency",
                    loss_of(projector_ != nullptr ? Op::cosine_distance : Op::squared_error),
                    predicted, observed, unroll.column(weights_));
  }

 private:
  Layers projector_layers_, predictor_layers_;
  size_t steps_per_move_;
  int weights_;
  const Graph* projector_ = nullptr;
  const Graph* predictor_ = nullptr;
};

std::unique_ptr<Head> make_consistency_head(const NetworkSettings& settings, ModelSpec& spec) {
  if (!settings.match_latents && settings.projector.empty()) return nullptr;
  return std::make_unique<ConsistencyHead>(settings, spec);
}

const bool kConsistencyHead = register_head({"consistency", 30, make_consistency_head});

}  // namespace
}  // namespace muzero
