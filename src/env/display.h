#pragma once

#include "env/environment.h"

namespace muzero {

/// Formats an action for people: a continuous action's values, or a discrete action's name.
std::string action_text(int action, std::span<const float> action_vector, const Spaces& spaces);

/// Formats a frame's raw values, for a game that has neither text nor a picture.
std::string observation_text(std::span<const uint8_t> frame, const Spaces& spaces);

/// The default playback speed, in moves per second. A game that renders as text is assumed to be
/// turn-based, and is played more slowly.
double default_moves_per_second(const Environment& environment, int game);

}  // namespace muzero
