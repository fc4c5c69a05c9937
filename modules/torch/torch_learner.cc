#include "torch_learner.h"

#include <ATen/TensorOperators.h>
#include <ATen/ops/arange.h>
#include <ATen/ops/cat.h>
#include <ATen/ops/from_blob.h>
#include <ATen/ops/lerp.h>
#include <ATen/ops/stack.h>
#include <ATen/ops/zeros_like.h>
#include <torch/csrc/autograd/autograd.h>

#include "core/trace.h"
#include "model/normal_policy.h"
#include "torch_model.h"

namespace muzero {
namespace {

at::Tensor two_hot(const Support& support, const at::Tensor& numbers) {
  const at::Tensor x = numbers.clamp(-support.limit, support.limit);
  const at::Tensor squashed = x / ((x.abs() + 1).sqrt() + 1) + 0.001 * x;
  const at::Tensor place =
      ((squashed - support.lowest()) / support.spacing()).clamp(0, support.bins - 1);
  return (1 - (place - at::arange(support.bins, x.options())).abs()).clamp_min(0);
}

/// As ControlPolicy::fit. Along the last dimension, the two numbers of each control alternate.
at::Tensor control_losses(const at::Tensor& head, const at::Tensor& moments, float least_scale) {
  const auto every_other = [](const at::Tensor& x, int first) {
    return x.slice(-1, first, std::nullopt, 2);
  };
  const at::Tensor mean = every_other(head, 0).tanh();
  const at::Tensor scale = least_scale + NormalPolicy::kScaleRange * every_other(head, 1).sigmoid();
  const at::Tensor mass =
      at::special_ndtr((1 - mean) / scale) - at::special_ndtr((-1 - mean) / scale);
  const at::Tensor squares =
      every_other(moments, 1) - 2 * mean * every_other(moments, 0) + mean.square();
  return squares / (2 * scale.square()) + (scale * mass).log();
}

class TorchLearner final : public Learner {
 public:
  TorchLearner(const ModelSpec& spec, const OptimizerSettings& optimizer,
               const TorchOptions& options)
      : spec_(spec),
        optimizer_(optimizer),
        options_(options),
        runner_(spec.layout, options, true),
        gradients_(at::zeros_like(runner_.flat_parameters())),
        first_moment_(at::zeros_like(gradients_)),
        second_moment_(at::zeros_like(gradients_)) {}

  Losses compute_gradients(const Batch& batch, std::span<float> root_values) override {
    const TraceScope trace(Phase::update);
    const TorchScope scope(options_, true);
    const Unrolled unrolled = unroll(batch);
    const std::vector<at::Tensor> predicted =
        runner_.run(spec_.prediction, at::cat(unrolled.latents));
    const at::Tensor nothing = at::zeros({}, gradients_.options());
    const at::Tensor losses =
        at::stack({policy_loss(predicted[ModelSpec::kPolicy], batch, unrolled),
                   loss(predicted[ModelSpec::kValue], batch.value, &spec_.value_support),
                   spec_.real_rules ? nothing : reward_loss(unrolled.features, batch),
                   spec_.has_consistency() ? consistency_loss(unrolled, batch) : nothing});
    std::vector<at::Tensor> gradients = torch::autograd::grad({losses.sum()}, runner_.leaves());

    const c10::AutoGradMode no_gradients(false);
    for (at::Tensor& gradient : gradients) gradient = gradient.reshape(-1);
    at::cat_out(gradients_, gradients);
    const at::Tensor values =
        decode(spec_.value_support, predicted[ModelSpec::kValue].narrow(0, 0, batch.rows));
    const std::vector<float> report = to_vector(at::cat({losses, values.reshape(-1)}));
    std::copy(report.begin() + 4, report.end(), root_values.begin());
    return {report[0], report[1], report[2], report[3]};
  }

  std::vector<float> gradients() const override { return to_vector(gradients_); }
  void set_gradients(std::span<const float> gradients) override {
    gradients_.copy_(view_of(gradients));
  }

  double apply_gradients(double rate) override {
    const TraceScope trace(Phase::update);
    const TorchScope scope(options_, false);
    const double norm = std::sqrt(gradients_.dot(gradients_).item<double>());
    if (!std::isfinite(norm)) return norm;
    const auto steps = static_cast<double>(++steps_);
    const at::Tensor& parameters = runner_.flat_parameters();
    if (const double factor = optimizer_.clip_factor(norm); factor < 1) gradients_.mul_(factor);
    if (optimizer_.name == OptimizerKind::adamw) {
      parameters.mul_(1 - rate * optimizer_.weight_decay);
    } else {
      gradients_.add_(parameters, optimizer_.weight_decay);
    }
    if (optimizer_.name == OptimizerKind::sgd) {
      parameters.sub_(first_moment_.mul_(optimizer_.momentum).add_(gradients_), rate);
      return norm;
    }
    first_moment_.lerp_(gradients_, 1 - optimizer_.momentum);
    second_moment_.mul_(optimizer_.beta2).addcmul_(gradients_, gradients_, 1 - optimizer_.beta2);
    const at::Tensor spread = second_moment_.sqrt()
                                  .div_(std::sqrt(1 - std::pow(optimizer_.beta2, steps)))
                                  .add_(kAdamEpsilon);
    parameters.addcdiv_(first_moment_, spread, -rate / (1 - std::pow(optimizer_.momentum, steps)));
    return norm;
  }

  void set_statistics(std::span<const float> statistics) override {
    runner_.flat_statistics().copy_(view_of(statistics));
  }
  Weights weights() const override { return runner_.weights(); }
  LearnerState state() const override {
    return {weights(), to_vector(first_moment_), to_vector(second_moment_), steps_};
  }

  void restore(const LearnerState& state) override {
    const TorchScope scope(options_, false);
    runner_.load(state.weights);
    first_moment_.copy_(view_of(state.first_moment));
    second_moment_.copy_(view_of(state.second_moment));
    steps_ = state.steps;
  }

 private:
  /// libtorch keeps its pinned blocks for reuse, each until its copy has finished.
  at::Tensor upload(const at::Tensor& host) const {
    return runner_.device().is_cuda()
               ? host.pin_memory().to(runner_.device(), host.scalar_type(), true)
               : host;
  }

  struct Unrolled {
    std::vector<at::Tensor> latents, features;
    at::Tensor later_inputs;
    /// Learned codes, by move: the encoder's beliefs, and its choices as rows of the policy's
    /// width.
    at::Tensor beliefs, codes;
  };

  /// A code is one-hot going forward, and passes its gradient straight on to the encoder.
  void encode_chance(const at::Tensor& inputs, Unrolled& unrolled) const {
    const at::Tensor& later = unrolled.later_inputs;
    const at::Tensor earlier =
        at::cat({inputs, later.narrow(0, 0, later.size(0) - inputs.size(0))});
    unrolled.beliefs =
        runner_.run(spec_.chance_encoder, at::cat({earlier, later}, 1))[0].softmax(1);
    const at::Tensor chosen =
        at::one_hot(unrolled.beliefs.argmax(1), spec_.outcomes).to(at::kFloat);
    unrolled.codes = at::constant_pad_nd(chosen + (unrolled.beliefs - unrolled.beliefs.detach()),
                                         {spec_.actions, 0})
                         .view({-1, inputs.size(0), spec_.policy_width()});
  }

  Unrolled unroll(const Batch& batch) const {
    const at::Tensor inputs = upload(view_of(batch.inputs)).view({batch.rows, -1});
    Unrolled unrolled{runner_.run(spec_.representation, inputs)};
    if (batch.unroll_steps == 0) return unrolled;
    const at::Tensor actions =
        spec_.controls > 0
            ? upload(view_of(batch.controls)).view({batch.unroll_steps, batch.rows, -1})
            : upload(at::from_blob(const_cast<int*>(batch.actions.data()),
                                   {batch.unroll_steps, batch.rows}, at::kInt));
    if (!batch.later_inputs.empty())
      unrolled.later_inputs = upload(view_of(batch.later_inputs)).view({-1, inputs.size(1)});
    if (spec_.learns_codes()) encode_chance(inputs, unrolled);
    for (int step = 0; step < batch.unroll_steps; ++step) {
      const at::Tensor same_with_half_gradient =
          at::lerp(unrolled.latents.back(), unrolled.latents.back().detach(), 0.5);
      const bool by_code = spec_.learns_codes() && step % 2 == 1;
      const std::vector<at::Tensor> next =
          runner_.run(spec_.dynamics, same_with_half_gradient,
                      by_code ? unrolled.codes[step / 2] : actions[step]);
      unrolled.latents.push_back(next[ModelSpec::kLatent]);
      unrolled.features.push_back(next[ModelSpec::kRewardInput]);
    }
    return unrolled;
  }

  at::Tensor policy_loss(const at::Tensor& head, const Batch& batch,
                         const Unrolled& unrolled) const {
    if (spec_.controls == 0 && !spec_.learns_codes()) return loss(head, batch.policy, nullptr);
    const at::Tensor weights = upload(view_of(batch.policy.weights)).view({-1, batch.rows, 1});
    const at::Tensor targets =
        upload(view_of(batch.policy.values)).view({weights.size(0), batch.rows, -1}).clone();
    if (spec_.controls > 0)
      return (weights * control_losses(head.view_as(targets), targets, spec_.least_scale)).sum();
    const auto at_afterstates = [](const at::Tensor& steps) {
      return steps.slice(0, 1, std::nullopt, 2);
    };
    const at::Tensor codes = unrolled.codes.detach();
    at_afterstates(targets).copy_(codes);
    const at::Tensor strays = unrolled.beliefs.view({-1, batch.rows, spec_.outcomes}) -
                              codes.narrow(2, spec_.actions, spec_.outcomes);
    return kCommitmentWeight * (at_afterstates(weights) * strays.square()).sum() -
           (head.view_as(targets).log_softmax(2) * targets * weights).sum();
  }

  at::Tensor reward_loss(const std::vector<at::Tensor>& features, const Batch& batch) const {
    if (spec_.memory == 0) {
      const std::vector<at::Tensor> edges = runner_.run(spec_.reward, at::cat(features));
      at::Tensor sum = loss(edges[ModelSpec::kReward], batch.reward, &spec_.reward_support);
      if (spec_.predicts_turn) sum = sum + loss(edges[ModelSpec::kTurn], batch.turn, nullptr);
      return spec_.predicts_end ? sum + loss(edges.back(), batch.end, nullptr) : sum;
    }
    std::vector<at::Tensor> prefixes;
    at::Tensor memory;
    for (const at::Tensor& step : features) {
      if (prefixes.size() % spec_.prefix_horizon == 0)
        memory = at::zeros({batch.rows, spec_.memory}, step.options());
      const std::vector<at::Tensor> outputs = runner_.run(spec_.reward, at::cat({step, memory}, 1));
      prefixes.push_back(outputs[ModelSpec::kReward]);
      memory = outputs[ModelSpec::kMemory];
    }
    return loss(at::cat(prefixes), batch.reward, &spec_.reward_support);
  }

  /// How far what the model foresaw is from what was then seen. With a projector it is SimSiam's.
  at::Tensor consistency_loss(const Unrolled& unrolled, const Batch& batch) const {
    const size_t stride = spec_.steps_for(1);
    std::vector<at::Tensor> foreseen;
    for (size_t step = stride; step < unrolled.latents.size(); step += stride)
      foreseen.push_back(unrolled.latents[step]);
    const auto through = [&](const Graph& graph, const at::Tensor& rows) {
      return spec_.matches_latents ? rows : runner_.run(graph, rows)[0];
    };
    const at::Tensor guess = through(spec_.predictor, through(spec_.projector, at::cat(foreseen)));
    const at::Tensor seen = [&] {
      const c10::AutoGradMode no_gradients(false);
      return through(spec_.projector, runner_.run(spec_.representation, unrolled.later_inputs)[0]);
    }();
    const at::Tensor distances = spec_.matches_latents ? (guess - seen).square().mean(1)
                                                       : 1 - at::cosine_similarity(guess, seen);
    return (distances * upload(view_of(batch.later_weights))).sum();
  }

  /// Without a support, the targets are distributions.
  at::Tensor loss(const at::Tensor& head, const Targets& targets, const Support* support) const {
    const at::Tensor weights = upload(view_of(targets.weights)).unsqueeze(1);
    at::Tensor wanted = upload(view_of(targets.values)).view({head.size(0), -1});
    if (support != nullptr && support->scalar()) return ((head - wanted).square() * weights).sum();
    if (support != nullptr) wanted = two_hot(*support, wanted);
    return (head.log_softmax(1) * (wanted * -weights)).sum();
  }

  const ModelSpec& spec_;
  OptimizerSettings optimizer_;
  TorchOptions options_;
  GraphRunner runner_;
  at::Tensor gradients_, first_moment_, second_moment_;
  int64_t steps_ = 0;
};

}  // namespace

std::unique_ptr<Learner> make_torch_learner(const ModelSpec& spec,
                                            const OptimizerSettings& optimizer,
                                            const TorchOptions& options) {
  return std::make_unique<TorchLearner>(spec, optimizer, options);
}

}  // namespace muzero
