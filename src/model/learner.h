#pragma once

#include "model/model_spec.h"

namespace muzero {

enum class OptimizerKind : uint8_t { adam, adamw, sgd };
enum class Schedule : uint8_t { constant, linear, cosine, exponential };
enum class WarmupStart : uint8_t { first_update, first_step };

/// config/fields.cc documents every setting.
struct OptimizerSettings {
  OptimizerKind name = OptimizerKind::adamw;
  double learning_rate = 1e-3;
  Schedule schedule = Schedule::constant;
  double final_factor = 0.1;
  double warmup = 0;
  WarmupStart warmup_from = WarmupStart::first_update;
  double weight_decay = 1e-4;
  double momentum = 0.9;
  double beta2 = 0.999;
  double clip_norm = 5;

  /// `progress` is the steps played, and `learned` the steps that earn the updates up to and with
  /// this one, both over train.env_steps.
  double rate_at(double progress, double learned) const;
  /// What gradients of this norm are multiplied by.
  double clip_factor(double norm) const;
};
/// Of the loss that pulls a chance encoder towards the code that it chose.
inline constexpr double kCommitmentWeight = 0.1;
inline constexpr double kAdamEpsilon = 1e-8;

/// Targets for one head, step by step: entry step × rows + row. The loss is the sum of weight ×
/// loss, so the weights hold masks, importance, step scaling and the batch's mean.
struct Targets {
  Targets(size_t entries, size_t width) : values(entries * width), weights(entries) {}

  std::vector<float> values;  // one number, or a distribution, for each entry
  std::vector<float> weights;
};

struct Batch {
  Batch(const ModelSpec& spec, int rows, int moves);

  int rows;
  int unroll_steps;  // of the dynamics: see Network::steps_for
  std::vector<float> inputs;
  std::vector<int> actions;  // these four have unroll_steps steps
  Targets reward, turn, end;
  Targets policy, value;        // and these one more, since they start at the root
  std::vector<float> controls;  // in place of `actions`
  /// After each move, for consistency and learned codes. The weights are the consistency loss's.
  std::vector<float> later_inputs, later_weights;
};

struct Losses {
  double policy = 0;
  double value = 0;
  double reward = 0;  // with the turn and end heads'

  double consistency = 0;

  double total() const { return policy + value + reward + consistency; }
  Losses& operator+=(const Losses& other);
};

struct LearnerState {
  Weights weights;
  std::vector<float> first_moment, second_moment;
  int64_t steps = 0;

  static LearnerState starting_from(Weights weights);
};

/// Fits the network to batches of one size. The gradient into each dynamics step is halved.
class Learner {
 public:
  virtual ~Learner() = default;

  /// `root_values` gets the value that the network gave each row's first step.
  virtual Losses compute_gradients(const Batch& batch, std::span<float> root_values) = 0;
  /// Flat, laid out as the parameters are.
  virtual std::vector<float> gradients() const = 0;
  virtual void set_gradients(std::span<const float> gradients) = 0;
  /// Returns the norm before clipping, and changes nothing if that is not finite.
  virtual double apply_gradients(double learning_rate) = 0;

  virtual Weights weights() const = 0;
  /// Batch norm's, where the network has any.
  virtual void set_statistics(std::span<const float> /*statistics*/) {}
  virtual LearnerState state() const = 0;
  virtual void restore(const LearnerState& state) = 0;
};

}  // namespace muzero
