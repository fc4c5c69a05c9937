#pragma once

#include "agent/planner.h"
#include "replay/episode.h"

namespace muzero {

/// A position, what was done there and what it led to.
struct LoggedMove {
  TimeStep step;
  int action;
};

/// An episode that no search played. Until it is reanalysed, its policies are the actions taken
/// and its values the returns that followed. `number` counts from 0, and names it in errors.
Episode episode_from(const std::vector<LoggedMove>& moves, int64_t number, const Spaces& spaces,
                     const Network& network, const SearchSettings& search);

}  // namespace muzero
