#pragma once

#include <cstdint>

namespace muzero {

/// The coefficients of one update, which both back ends apply alike.
struct OptimizerStep {
  bool adam;
  float gradient_factor;  // from clipping
  float penalty;          // L2 weight decay, added to the gradient
  float shrink;           // decoupled weight decay, as a factor on the weights
  float rate;             // includes Adam's bias correction of the first moment
  float beta1, beta2;
  float second_correction;
  float epsilon;
  /// This is 0 except under Muon. Each hidden matrix then moves by its orthogonalised momentum,
  /// scaled to this root mean square, and only the other parameters take Adam's step.
  float muon_rate;
};

enum class OptimizerKind : uint8_t { adam, adamw, sgd, muon };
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
  double average_share = 0;

  /// The learning rate. `progress` is the environment steps played, and `learned` is the steps that
  /// the updates so far, including this one, account for. Both are fractions of train.env_steps.
  double rate_at(double progress, double learned) const;
  /// `number` counts the updates from 1, and `norm` is the gradient norm before clipping.
  OptimizerStep step(int64_t number, double rate, double norm) const;
};

}  // namespace muzero
