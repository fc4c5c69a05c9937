#pragma once

#include "agent/variants.h"
#include "core/random.h"
#include "search/search.h"

namespace muzero {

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
  /// The vectors are as a TimeStep holds them, and not encoded.
  void recurrent_by_vectors(std::span<const int> parents, std::span<const float> vectors,
                            std::span<const int> children, Predictions& out) override;
  void redraw(std::span<Redraw> requests) override;
  void grow(int slots) override;
  /// The actions sampled at a root or an expanded node: vectors, or else action indices.
  std::span<const float> samples_of(size_t slot) const {
    return {&samples_[slot * floats_per_slot_], floats_per_slot_};
  }

 private:
  void resize_slots(size_t slots);
  /// `legal` is empty, or has a mask for each of the slots.
  void sample_edges(std::span<const int> slots, std::span<const uint8_t> legal, Predictions& out);
  /// Draws the action vectors of those of the slots that have none yet.
  void draw_vectors(std::span<const int> wanted);
  void draw_components(std::span<const int> slots);
  void draw_options(int slot);
  /// At a root with multi-discrete actions, draws until each edge has a different action, or until
  /// a limit on the draws is reached.
  void draw_distinct_options(int slot, Predictions& out);
  void draw_actions(size_t row, int slot, const uint8_t* legal, Predictions& out);
  /// The logits of a slot's factors.
  std::span<float> option_logits(size_t slot);

  size_t samples_per_node_, floats_per_sample_, floats_per_slot_;
  double widening_;  // multiplies a continuous policy's scale in a search with noise
  float prior_temperature_;
  bool greedy_ = false;
  std::vector<float> samples_;
  /// Each slot's seed is derived from the path to it, so that no tree's draws depend on another.
  std::vector<uint64_t> seeds_;
  /// By slot: a policy over vectors, and whether its actions have yet to be drawn.
  std::vector<float> policies_;
  std::vector<bool> undrawn_;
  Predictions network_outputs_;
  std::vector<int> indices_;
  std::vector<float> vectors_, encoded_;
  std::vector<double> means_, scales_, draws_;
  std::vector<uint64_t> draw_seeds_;
};

}  // namespace muzero
