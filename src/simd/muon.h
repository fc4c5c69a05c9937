#pragma once

#include "simd/kernels.h"

namespace muzero {

/// A weight matrix with its gradients and momentum, each row by row in a FloatBuffer.
struct MuonMatrix {
  int rows, columns;
  const float* gradients;
  float* weights;
  float* momentum;
};

/// One step of Muon (Jordan et al., 2024). It moves the weights along the Nesterov momentum, with
/// all that matrix's singular values brought near 1, so that rare directions are learned as fast
/// as common ones. muzero/_torch/muon.py has the PyTorch version.
void muon_step(const Kernels& kernels, const OptimizerStep& step, const MuonMatrix& matrix);

}  // namespace muzero
