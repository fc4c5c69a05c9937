#pragma once

#include "env/environment.h"

namespace muzero {

/// A continuous action's numbers, or a discrete one's name.
std::string action_text(int action, std::span<const float> control, const Spaces& spaces);

/// A frame's numbers, for a game that has no better way to show itself.
std::string observation_text(std::span<const uint8_t> frame, const Spaces& spaces);

/// How many moves a second suit the eye: what can be read as text is taken to go by turns.
double watching_speed(const Environment& environment, int game);

}  // namespace muzero
