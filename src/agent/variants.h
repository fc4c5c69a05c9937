#pragma once

#include "core/random.h"
#include "model/evaluator.h"
#include "model/model_spec.h"
#include "search/search.h"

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

/// Sampled MuZero: a node's edges are draws from its policy, and the search knows them only by
/// index.
class SampledEvaluator final : public WrappedEvaluator {
 public:
  SampledEvaluator(const ModelSpec& spec, std::unique_ptr<Evaluator> inner, int samples,
                   const SearchSettings& search, int rows, int slots);

  /// Fills only the values. `sample_roots` must follow before a search.
  void initial(int rows, const float* inputs, Predictions& out) override;
  /// Without noise the first sample is the policy's mode. `out.legal` gets the roots' masks.
  void sample_roots(int rows, std::span<const uint8_t> legal, std::span<Random> noise,
                    Predictions& out);
  void recurrent(std::span<const int> parents, std::span<const int> edges,
                 std::span<const int> children, Predictions& out) override;
  void recurrent_by_vectors(std::span<const int> parents, std::span<const float> vectors,
                            std::span<const int> children, Predictions& out) override {
    inner_->recurrent_by_vectors(parents, vectors, children, out);
  }
  /// The actions sampled at a root or a parent: vectors if they are continuous, and otherwise
  /// action indices.
  std::span<const float> samples_of(size_t slot) const {
    return {&samples_[slot * floats_per_slot_], floats_per_slot_};
  }

 private:
  void sample_edges(std::span<const int> slots, std::span<const uint8_t> legal, Predictions& out);
  /// Draws the continuous actions of those of the slots that have none yet.
  void draw_vectors(std::span<const int> wanted);
  void draw_actions(size_t row, int slot, const uint8_t* legal, Predictions& out);

  size_t samples_per_node_, floats_per_slot_;
  double widening_;  // of a continuous policy's scale, in a search with noise
  bool greedy_ = false;
  std::vector<float> samples_;
  /// By slot. Each is derived from the path to it, so that no tree's draws depend on another tree.
  std::vector<uint64_t> seeds_;
  /// By slot: a continuous policy, and whether its actions have yet to be drawn.
  std::vector<float> policies_;
  std::vector<bool> undrawn_;
  Predictions network_outputs_;
  std::vector<int> indices_;
  std::vector<float> vectors_;
  std::vector<double> means_, scales_, draws_;
  std::vector<uint64_t> draw_seeds_;
};

}  // namespace muzero
