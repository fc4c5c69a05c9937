#include "simd/unroll.h"

#include "model/normal_policy.h"

namespace muzero {

UnrollWeights::UnrollWeights(const ModelSpec& spec, const Kernels& kernels, const float* parameters)
    : representation(spec.representation, kernels, parameters),
      dynamics(spec.dynamics, kernels, parameters),
      reward(spec.reward, kernels, parameters),
      prediction(spec.prediction, kernels, parameters) {}

Unroll::Unroll(const ModelSpec& spec, const Kernels& kernels, const UnrollWeights& weights,
               int rows, int steps)
    : spec_(spec),
      kernels_(kernels),
      rows_(rows),
      steps_(steps),
      representation_(weights.representation, rows, false),
      dynamics_(weights.dynamics, rows * steps, true),
      reward_(weights.reward, rows * steps, true),
      prediction_(weights.prediction, rows * (steps + 1), true),
      seen_(weights.representation, spec.matches_latents ? rows : 0, false),
      log_sums_(rows) {}

Losses Unroll::run(const Batch& batch, int first_row, std::span<float> root_values,
                   float* gradients) {
  forward(batch, first_row);
  const Support& values = spec_.value_support;
  const Support& rewards = spec_.reward_support;
  Losses losses{
      spec_.controls > 0 ? fit_controls(batch, first_row)
                         : fit(prediction_, ModelSpec::kPolicy, spec_.policy_width(), nullptr,
                               batch.policy, batch.rows, first_row),
      fit(prediction_, ModelSpec::kValue, values.bins, &values, batch.value, batch.rows, first_row),
      fit(reward_, ModelSpec::kReward, rewards.bins, &rewards, batch.reward, batch.rows,
          first_row)};
  if (spec_.predicts_turn)
    losses.reward += fit(reward_, ModelSpec::kTurn, 2, nullptr, batch.turn, batch.rows, first_row);
  if (spec_.predicts_end)
    losses.reward += fit(reward_, spec_.end_output(), 2, nullptr, batch.end, batch.rows, first_row);
  const std::span<float> mine = root_values.subspan(first_row, rows_);
  if (values.scalar()) {
    std::copy_n(prediction_.output(ModelSpec::kValue), rows_, mine.begin());
  } else {
    kernels_.mean_bin(rows_, values.bins, prediction_.output(ModelSpec::kValue), mine.data());
    values.decode(mine);
  }
  losses.consistency = backward(batch, first_row, gradients);
  return losses;
}

void Unroll::forward(const Batch& batch, int first_row) {
  representation_.forward(
      0, {rows_, &batch.inputs[static_cast<size_t>(first_row) * spec_.input.size()]});
  const float* latents = representation_.output(0);
  prediction_.forward(0, {rows_, latents});
  for (int step = 0; step < steps_; ++step) {
    const size_t entry = step * batch.rows + first_row;
    dynamics_.forward(step * rows_, {rows_, latents, &batch.actions[entry],
                                     batch.controls.data() + entry * spec_.controls});
    latents = dynamics_.output(ModelSpec::kLatent, step * rows_);
  }
  if (steps_ == 0) return;
  prediction_.forward(rows_, {rows_ * steps_, dynamics_.output(ModelSpec::kLatent)});
  reward_.forward(0, {rows_ * steps_, dynamics_.output(ModelSpec::kRewardInput)});
}

double Unroll::backward(const Batch& batch, int first_row, float* gradients) {
  prediction_.backward(0, rows_ * (steps_ + 1), gradients);
  prediction_.add_matrix_gradients(gradients);
  if (steps_ > 0) reward_.backward(0, rows_ * steps_, gradients);
  reward_.add_matrix_gradients(gradients);

  const size_t latent_floats = static_cast<size_t>(rows_) * spec_.latent().size();
  const size_t feature_floats = static_cast<size_t>(rows_) * spec_.reward.input_size;
  const auto set_latent_gradient = [&](int state, float* out) {
    const float* from_heads = prediction_.input_gradient(state * rows_);
    if (state == steps_) {
      std::copy_n(from_heads, latent_floats, out);
      return;
    }
    const float* from_next_step = dynamics_.input_gradient(state * rows_);
    for (size_t i = 0; i < latent_floats; ++i) out[i] = from_heads[i] + 0.5F * from_next_step[i];
  };
  double mismatch = 0;
  for (int step = steps_ - 1; step >= 0; --step) {
    float* latent = dynamics_.output_gradient(ModelSpec::kLatent, step * rows_);
    float* features = dynamics_.output_gradient(ModelSpec::kRewardInput, step * rows_);
    set_latent_gradient(step + 1, latent);
    if (spec_.matches_latents && (step + 1) % spec_.steps_for(1) == 0)
      mismatch += match_latents(batch, first_row, step, latent);
    if (features == latent) {
      kernels_.add_rows(1, feature_floats, reward_.input_gradient(step * rows_), features);
    } else {
      std::copy_n(reward_.input_gradient(step * rows_), feature_floats, features);
    }
    dynamics_.backward(step * rows_, rows_, gradients);
  }
  dynamics_.add_matrix_gradients(gradients);
  set_latent_gradient(0, representation_.output_gradient(0));
  representation_.backward(0, rows_, gradients);
  representation_.add_matrix_gradients(gradients);
  return mismatch;
}

double Unroll::match_latents(const Batch& batch, int first_row, int step, float* gradient) {
  const size_t first = step / spec_.steps_for(1) * batch.rows + first_row;
  const int size = spec_.latent().size();
  seen_.forward(0, {rows_, &batch.later_inputs[first * spec_.input.size()]});
  const float* seen = seen_.output(0);
  const float* foreseen = dynamics_.output(ModelSpec::kLatent, step * rows_);
  double loss = 0;
  for (int row = 0; row < rows_; ++row, seen += size, foreseen += size, gradient += size) {
    const float weight = batch.later_weights[first + row] / static_cast<float>(size);
    float squares = 0;
    for (int i = 0; i < size; ++i) {
      const float error = foreseen[i] - seen[i];
      squares += error * error;
      gradient[i] += 2 * weight * error;
    }
    loss += weight * squares;
  }
  return loss;
}

double Unroll::fit_controls(const Batch& batch, int first_row) {
  const float* out = prediction_.output(ModelSpec::kPolicy);
  float* gradient = prediction_.output_gradient(ModelSpec::kPolicy);
  double loss = 0;
  for (int i = 0; i < (steps_ + 1) * rows_; ++i) {
    const size_t entry = i / rows_ * batch.rows + first_row + i % rows_;
    const float weight = batch.policy.weights[entry];
    const float* moments = &batch.policy.values[entry * spec_.policy_width()];
    for (int d = 0; d < spec_.controls; ++d, out += 2, moments += 2) {
      const NormalPolicy::Fit fitted =
          NormalPolicy(out[0], out[1], spec_.least_scale).fit(moments[0], moments[1]);
      loss += weight * fitted.loss;
      *gradient++ = weight * fitted.raw_mean_gradient;
      *gradient++ = weight * fitted.raw_scale_gradient;
    }
  }
  return loss;
}

double Unroll::fit(Tape& tape, int head, int width, const Support* support, const Targets& targets,
                   int batch_rows, int first_row) {
  const bool scalar = support != nullptr && support->scalar();
  double loss = 0;
  for (int step = 0; step < std::ssize(targets.weights) / batch_rows; ++step) {
    const float* out = tape.output(head, step * rows_);
    float* gradient = tape.output_gradient(head, step * rows_);
    if (!scalar) kernels_.softmax(rows_, width, out, gradient, log_sums_.data());
    for (int row = 0; row < rows_; ++row, out += width, gradient += width) {
      const size_t entry = step * batch_rows + first_row + row;
      const float weight = targets.weights[entry];
      float own_loss = log_sums_[row];
      if (scalar) {
        const float error = *out - targets.values[entry];
        own_loss = error * error;
        *gradient = 2 * weight * error;
      } else if (support != nullptr) {
        const auto [lower, upper_share] = support->encode(targets.values[entry]);
        own_loss -= (1 - upper_share) * out[lower] + upper_share * out[lower + 1];
        for (int i = 0; i < width; ++i) gradient[i] *= weight;
        gradient[lower] -= weight * (1 - upper_share);
        gradient[lower + 1] -= weight * upper_share;
      } else {
        const float* target = &targets.values[entry * width];
        for (int i = 0; i < width; ++i) {
          own_loss -= target[i] * out[i];
          gradient[i] = weight * (gradient[i] - target[i]);
        }
      }
      loss += weight * own_loss;
    }
  }
  return loss;
}

}  // namespace muzero
