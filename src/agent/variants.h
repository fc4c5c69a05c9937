#pragma once

#include "model/evaluator.h"
#include "model/model_spec.h"

namespace muzero {

/// The base of MuZero's variants. Each wraps the network's evaluator, so that the search itself
/// does not change.
class WrappedEvaluator : public Evaluator {
 public:
  WrappedEvaluator(const ModelSpec& spec, std::unique_ptr<Evaluator> inner)
      : spec_(spec), inner_(std::move(inner)) {}

  void initial(int rows, const float* inputs, Predictions& out) override {
    inner_->initial(rows, inputs, out);
  }
  void grow(int slots) override { inner_->grow(slots); }
  std::vector<float> latent(int slot) override { return inner_->latent(slot); }

 protected:
  const ModelSpec& spec_;
  std::unique_ptr<Evaluator> inner_;
};

/// Stochastic MuZero: an action leads to a chance node, and an outcome on to a decision.
class ChanceEvaluator final : public WrappedEvaluator {
 public:
  using WrappedEvaluator::WrappedEvaluator;
  void recurrent(std::span<const int> parents, std::span<const int> actions,
                 std::span<const int> children, Predictions& out) override;
};

}  // namespace muzero
