#pragma once

#include "autoconfig/random_play.h"

namespace muzero {

/// How many recent observations an agent needs to see, which is 1 unless they hide something.
///
/// It predicts each reward, and each change of the observation, from the present observation and
/// action, and then again with earlier observations too. If the past removes most of an error that
/// was large, it holds something that the present does not show.
int needed_history(const RandomPlay& play, const Spaces& spaces);

}  // namespace muzero
