#pragma once

#include <map>

#include "model/optimizer.h"
#include "model/unroll.h"

namespace muzero {

/// The losses of a batch, by the names of the unroll's loss terms.
using Losses = std::map<std::string, double>;
double total_of(const Losses& losses);

/// What a learner needs to resume: the weights and the optimiser's state.
struct LearnerState {
  Weights weights;
  std::vector<float> first_moment, second_moment;
  int64_t steps = 0;

  static LearnerState starting_from(Weights weights);
  static constexpr auto columns() {
    return std::tuple{StoredAs{"weights", &LearnerState::weights},
                      StoredAs{"first_moment", &LearnerState::first_moment},
                      StoredAs{"second_moment", &LearnerState::second_moment},
                      StoredAs{"steps", &LearnerState::steps}};
  }
};

class UpdateQueue;

/// Differentiates an Unroll over batches of one size, and updates the weights.
class Learner {
 public:
  virtual ~Learner() = default;

  /// `root_values` gets the value that the network gave each row's first step.
  virtual Losses compute_gradients(const Batch& batch, std::span<float> root_values) = 0;
  /// The gradients as one flat array, laid out like the parameters.
  virtual std::vector<float> gradients() const = 0;
  virtual void set_gradients(std::span<const float> gradients) = 0;
  /// Returns the norm before clipping, and changes nothing if that is not finite.
  virtual double apply_gradients(double learning_rate) = 0;
  /// A queue that runs whole updates asynchronously, on batches of `rows` rows, or null if the back
  /// end has none. The learner owns it. No other function may be called while one of its updates is
  /// under way.
  virtual UpdateQueue* queue(int /*rows*/) { return nullptr; }

  virtual Weights weights() const = 0;
  /// The running statistics, laid out as those of the weights.
  virtual std::vector<float> statistics() const = 0;
  virtual void set_statistics(std::span<const float> statistics) = 0;
  virtual LearnerState state() const = 0;
  virtual void restore(const LearnerState& state) = 0;
};

}  // namespace muzero
