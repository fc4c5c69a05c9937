// Losses. Each reads a head's output and its target, and gives one number a row.

#include <algorithm>
#include <cmath>

#include "model/normal_policy.h"
#include "simd/operations.h"

namespace muzero {
namespace {

/// One row of a loss's two inputs.
struct LossRow {
  ptrdiff_t number;
  int width;  // of the output
  const float* output;
  const float* target;

  /// This row's part of an array that is shaped like the output.
  float* part_of(float* array) const { return array + number * width; }
};

template <class Visit>
void for_each_loss_row(const NodeRun& run, const Visit& visit) {
  const int width = run.input_shape(0).size();
  const int target_width = run.input_shape(1).size();
  const float* outputs = run.input(0);
  const float* targets = run.input(1);
  for (ptrdiff_t row = 0; row < run.rows; ++row)
    visit(LossRow{row, width, outputs + row * width, targets + row * target_width});
}

void squared_error(const NodeRun& run, float* out) {
  const int width = run.input_shape().size();
  run.kernels.squared_distances(run.rows, width, run.input(0), run.input(1), out);
  for (int row = 0; row < run.rows; ++row) out[row] /= static_cast<float>(width);
}

void squared_error_backward(const NodeRun& run, const NodeGradients& gradients) {
  for_each_loss_row(run, [&](const LossRow& row) {
    const float weight = gradients.of_output[row.number] / static_cast<float>(row.width);
    float* sum = row.part_of(gradients.of_inputs[0]);
    for (int i = 0; i < row.width; ++i) sum[i] += 2 * weight * (row.output[i] - row.target[i]);
  });
}

// It saves the softmax for its backward pass.
void cross_entropy(const NodeRun& run, float* out) {
  run.kernels.softmax(run.rows, run.input_shape().size(), run.input(), run.saved, out);
  for_each_loss_row(run, [&](const LossRow& row) {
    float loss = out[row.number];
    for (int i = 0; i < row.width; ++i) loss -= row.target[i] * row.output[i];
    out[row.number] = loss;
  });
}

void cross_entropy_backward(const NodeRun& run, const NodeGradients& gradients) {
  for_each_loss_row(run, [&](const LossRow& row) {
    const float weight = gradients.of_output[row.number];
    const float* softmax = row.part_of(run.saved);
    float* sum = row.part_of(gradients.of_inputs[0]);
    for (int i = 0; i < row.width; ++i) sum[i] += weight * (softmax[i] - row.target[i]);
  });
}

// The forward pass also computes the gradient, and saves it for the backward pass.
void two_hot_cross_entropy(const NodeRun& run, float* out) {
  const Support support = run.node.support;
  run.kernels.softmax(run.rows, support.bins, run.input(), run.saved, out);
  for_each_loss_row(run, [&](const LossRow& row) {
    const auto [lower, upper_share] = support.encode(*row.target);
    out[row.number] -= (1 - upper_share) * row.output[lower] + upper_share * row.output[lower + 1];
    float* gradient = row.part_of(run.saved);
    gradient[lower] -= 1 - upper_share;
    gradient[lower + 1] -= upper_share;
  });
}

struct Cosine {
  double output_norm, target_norm, similarity;
};

Cosine cosine_of(const LossRow& row) {
  constexpr double kLeastNorm = 1e-8;  // PyTorch's
  double product = 0;
  double output_squares = 0;
  double target_squares = 0;
  for (int i = 0; i < row.width; ++i) {
    product += double{row.output[i]} * row.target[i];
    output_squares += double{row.output[i]} * row.output[i];
    target_squares += double{row.target[i]} * row.target[i];
  }
  const double output_norm = std::max(std::sqrt(output_squares), kLeastNorm);
  const double target_norm = std::max(std::sqrt(target_squares), kLeastNorm);
  return {output_norm, target_norm, product / (output_norm * target_norm)};
}

void cosine_distance(const NodeRun& run, float* out) {
  for_each_loss_row(run, [&](const LossRow& row) {
    out[row.number] = static_cast<float>(1 - cosine_of(row).similarity);
  });
}

void cosine_distance_backward(const NodeRun& run, const NodeGradients& gradients) {
  for_each_loss_row(run, [&](const LossRow& row) {
    const Cosine cosine = cosine_of(row);
    const double weight = gradients.of_output[row.number] / cosine.output_norm;
    const auto along_output = static_cast<float>(weight * cosine.similarity / cosine.output_norm);
    const auto along_target = static_cast<float>(weight / cosine.target_norm);
    float* sum = row.part_of(gradients.of_inputs[0]);
    for (int i = 0; i < row.width; ++i)
      sum[i] += along_output * row.output[i] - along_target * row.target[i];
  });
}

// The forward pass also computes the gradient, and saves it for the backward pass.
void truncated_normal_loss(const NodeRun& run, float* out) {
  for_each_loss_row(run, [&](const LossRow& row) {
    float* gradient = row.part_of(run.saved);
    out[row.number] = 0;
    for (int i = 0; i < row.width; i += 2) {
      const NormalPolicy policy(row.output[i], row.output[i + 1], run.node.constant);
      const NormalPolicy::Fit fit = policy.fit(row.target[i], row.target[i + 1]);
      out[row.number] += fit.loss;
      gradient[i] = fit.raw_mean_gradient;
      gradient[i + 1] = fit.raw_scale_gradient;
    }
  });
}

void saturation_penalty(const NodeRun& run, float* out) {
  for_each_loss_row(run, [&](const LossRow& row) {
    float squares = 0;
    for (int i = 0; i < row.width; i += 2) squares += row.output[i] * row.output[i];
    out[row.number] = run.node.constant * squares;
  });
}

void saturation_penalty_backward(const NodeRun& run, const NodeGradients& gradients) {
  for_each_loss_row(run, [&](const LossRow& row) {
    const float weight = 2 * run.node.constant * gradients.of_output[row.number];
    float* sum = row.part_of(gradients.of_inputs[0]);
    for (int i = 0; i < row.width; i += 2) sum[i] += weight * row.output[i];
  });
}

bool register_loss(Op op, Operation operation) {
  operation.differentiable_inputs = 1;
  return register_operation(op, operation);
}

const bool kSquaredError =
    register_loss(Op::squared_error, {squared_error, squared_error_backward});
const bool kCrossEntropy = register_loss(
    Op::cross_entropy,
    {.forward = cross_entropy, .backward = cross_entropy_backward, .saves_for_backward = true});
const bool kTwoHotCrossEntropy = register_loss(
    Op::two_hot_cross_entropy,
    {.forward = two_hot_cross_entropy, .backward = add_saved_gradient, .saves_for_backward = true});
const bool kSaturationPenalty =
    register_loss(Op::saturation_penalty, {saturation_penalty, saturation_penalty_backward});
const bool kCosineDistance =
    register_loss(Op::cosine_distance, {cosine_distance, cosine_distance_backward});
const bool kTruncatedNormalLoss = register_loss(
    Op::truncated_normal_loss,
    {.forward = truncated_normal_loss, .backward = add_saved_gradient, .saves_for_backward = true});

}  // namespace
}  // namespace muzero
