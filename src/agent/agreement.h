#pragma once

#include "env/environment.h"
#include "model/evaluator.h"
#include "model/model_spec.h"

namespace muzero {

inline constexpr double kAgreementTolerance = 1e-4;
inline constexpr int kAgreementSteps = 5;

/// How far one kind of output differs between two back ends.
struct Disagreement {
  std::string tensor;
  /// See relative_error.
  double error = 0;
};

/// The largest absolute difference, divided by the reference's largest magnitude or by
/// `least_size` if that is larger. It is infinite if any value is not finite.
double relative_error(std::span<const float> tested, std::span<const float> reference,
                      double least_size = 0);

/// Collects `rows` network inputs by playing the environment at random.
std::vector<float> sample_inputs(const EnvironmentSource& source, const InputLayout& layout,
                                 int rows);

using Tensors = std::vector<std::vector<float>>;

/// Runs the model along fixed random actions, and returns every step's outputs.
Tensors unrolled_outputs(const ModelSpec& spec, const Model& model, std::span<const float> inputs);
/// Compares two results of `unrolled_outputs`, and gives an entry for each kind of output.
std::vector<Disagreement> compare_outputs(const ModelSpec& spec, const Tensors& tested_outputs,
                                          const Tensors& reference_outputs);

}  // namespace muzero
