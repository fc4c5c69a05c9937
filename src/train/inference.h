#pragma once

#include "config/settings.h"

namespace muzero {

/// A network and settings for an environment, from its spaces and a little random play.
Settings infer_settings(const EnvironmentSource& source);

/// The discount is the user's to change, and the value's support follows it.
void fit_value_support(Settings& settings, int players);

}  // namespace muzero
