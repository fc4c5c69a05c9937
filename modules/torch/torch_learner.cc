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

class TorchLearner final : public Learner {
 public:
  TorchLearner(const Network& network, const OptimizerSettings& optimizer,
               const TorchOptions& options)
      : network_(network),
        optimizer_(optimizer),
        options_(options),
        runner_(network.layout, options, true),
        gradients_(at::zeros_like(runner_.flat_parameters())),
        first_moment_(at::zeros_like(gradients_)),
        second_moment_(at::zeros_like(gradients_)) {}

  Losses compute_gradients(const Batch& batch, std::span<float> root_values) override {
    const TraceScope trace(Phase::update);
    const TorchScope scope(options_, true);
    const auto [latents, features] = unroll(batch);
    const std::vector<at::Tensor> predicted = runner_.run(network_.prediction, latents);
    const std::vector<at::Tensor> edges = runner_.run(network_.reward, features);
    at::Tensor reward_loss = loss(edges[Network::kReward], batch.reward, &network_.reward_support);
    if (network_.predicts_turn())
      reward_loss = reward_loss + loss(edges[Network::kTurn], batch.turn, nullptr);
    const at::Tensor losses = at::stack(
        {loss(predicted[Network::kPolicy], batch.policy, nullptr),
         loss(predicted[Network::kValue], batch.value, &network_.value_support), reward_loss});
    std::vector<at::Tensor> gradients = torch::autograd::grad({losses.sum()}, runner_.leaves());

    const c10::AutoGradMode no_gradients(false);
    for (at::Tensor& gradient : gradients) gradient = gradient.reshape(-1);
    at::cat_out(gradients_, gradients);
    const at::Tensor values =
        decode(network_.value_support, predicted[Network::kValue].narrow(0, 0, batch.rows));
    const std::vector<float> report = to_vector(at::cat({losses, values.reshape(-1)}));
    std::copy(report.begin() + 3, report.end(), root_values.begin());
    return {report[0], report[1], report[2]};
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

  /// Every step's latent states, and what the reward head reads, each as one batch.
  std::pair<at::Tensor, at::Tensor> unroll(const Batch& batch) const {
    const at::Tensor actions = upload(at::from_blob(const_cast<int*>(batch.actions.data()),
                                                    {batch.unroll_steps, batch.rows}, at::kInt));
    std::vector latents{runner_.run(network_.representation,
                                    upload(view_of(batch.inputs)).view({batch.rows, -1}))[0]};
    std::vector<at::Tensor> features;
    for (int step = 0; step < batch.unroll_steps; ++step) {
      const at::Tensor same_with_half_gradient =
          at::lerp(latents.back(), latents.back().detach(), 0.5);
      const std::vector<at::Tensor> next =
          runner_.run(network_.dynamics, same_with_half_gradient, actions[step]);
      latents.push_back(next[Network::kLatent]);
      features.push_back(next[Network::kRewardInput]);
    }
    return {at::cat(latents), at::cat(features)};
  }

  /// Without a support, the targets are distributions.
  at::Tensor loss(const at::Tensor& head, const Targets& targets, const Support* support) const {
    const at::Tensor weights = upload(view_of(targets.weights)).unsqueeze(1);
    at::Tensor wanted = upload(view_of(targets.values)).view({head.size(0), -1});
    if (support != nullptr && support->scalar()) return ((head - wanted).square() * weights).sum();
    if (support != nullptr) wanted = two_hot(*support, wanted);
    return (head.log_softmax(1) * (wanted * -weights)).sum();
  }

  const Network& network_;
  OptimizerSettings optimizer_;
  TorchOptions options_;
  GraphRunner runner_;
  at::Tensor gradients_, first_moment_, second_moment_;
  int64_t steps_ = 0;
};

}  // namespace

std::unique_ptr<Learner> make_torch_learner(const Network& network,
                                            const OptimizerSettings& optimizer,
                                            const TorchOptions& options) {
  return std::make_unique<TorchLearner>(network, optimizer, options);
}

}  // namespace muzero
