#pragma once

#include "config/settings.h"

namespace muzero {

struct Inference {
  Settings settings;
  /// The share of moves that may come to pay the largest reward.
  double reward_frequency;

  /// The discount is the user's to change, and the value's support follows it.
  void fit_value_support();
};

/// A network and settings for an environment, from its spaces and a little random play.
Inference infer_settings(const EnvironmentSource& source);

}  // namespace muzero
