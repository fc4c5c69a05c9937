#pragma once

#include "env/environment.h"
#include "model/evaluator.h"
#include "model/model_spec.h"

namespace muzero {

inline constexpr double kAgreementTolerance = 1e-4;
inline constexpr int kAgreementSteps = 5;

struct Disagreement {
  std::string tensor;
  /// The greatest difference over the reference's greatest size. Infinite for a NaN.
  double error = 0;
};

double relative_error(std::span<const float> tested, std::span<const float> reference,
                      double least_size = 0);

/// Rows of network input from random play.
std::vector<float> sample_inputs(const EnvironmentSource& source, const InputLayout& layout,
                                 int rows);

/// Unrolls two models along the same random actions, and compares each kind of output.
std::vector<Disagreement> compare_models(const ModelSpec& spec, const Model& tested,
                                         const Model& reference, std::span<const float> inputs);

}  // namespace muzero
