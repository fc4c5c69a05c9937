#pragma once

#include "core/random.h"
#include "model/evaluator.h"
#include "model/model_spec.h"

namespace muzero {

// Each variant is an evaluator around the network's own, so the search stays as it is.

class WrappedEvaluator : public Evaluator {
 public:
  WrappedEvaluator(const ModelSpec& spec, std::unique_ptr<Evaluator> inner)
      : spec_(spec), inner_(std::move(inner)) {}

  void initial(int rows, const float* inputs, Predictions& out) override {
    inner_->initial(rows, inputs, out);
  }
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

/// Sampled MuZero: a node's edges are draws from its policy, and the search numbers those.
class SampledEvaluator final : public WrappedEvaluator {
 public:
  SampledEvaluator(const ModelSpec& spec, std::unique_ptr<Evaluator> inner, int samples, int rows,
                   int slots);

  /// Fills only the values. `open_roots` must follow before a search.
  void initial(int rows, const float* inputs, Predictions& out) override;
  /// Without noise the first sample is the policy's mode. `out.legal` gets the roots' masks.
  void open_roots(int rows, std::span<const uint8_t> legal, std::span<Random> noise,
                  Predictions& out);
  void recurrent(std::span<const int> parents, std::span<const int> edges,
                 std::span<const int> children, Predictions& out) override;
  /// Vectors, or the numbers of actions.
  std::span<const float> samples_of(size_t slot) const {
    return {&samples_[slot * per_slot_], per_slot_};
  }

 private:
  void open(std::span<const int> slots, std::span<const uint8_t> legal, Predictions& out);
  void draw_vectors(std::span<const int> slots);
  void draw_actions(size_t row, int slot, const uint8_t* legal, Predictions& out);

  size_t count_, per_slot_;
  bool greedy_ = false;
  std::vector<float> samples_;
  std::vector<uint64_t>
      keys_;  // by slot, from the path to it, so that no tree's draws depend on another
  Predictions raw_;
  std::vector<int> numbers_;
  std::vector<float> vectors_;
  std::vector<double> means_, scales_, draws_;
  std::vector<uint64_t> draw_keys_;
};

}  // namespace muzero
