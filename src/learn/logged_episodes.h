#pragma once

#include "agent/planner.h"
#include "env/episode_log.h"
#include "replay/episode.h"
#include "replay/reward_offset.h"

namespace muzero {

/// Builds an episode from the user's logged moves. Until it is reanalysed, its policies are the
/// actions taken and its values are the returns that followed. `number` counts from 0, and names it
/// in errors.
Episode episode_from(const LoggedEpisode& moves, int64_t number, const Spaces& spaces,
                     const ModelSpec& spec, const SearchSettings& search,
                     const RewardOffset& offset);

int64_t steps_in(std::span<const Episode> episodes);

/// Bootstraps the returns of truncated logged episodes from the network's value of their last
/// position.
class LoggedBootstrap {
 public:
  LoggedBootstrap(const ModelSpec& spec, const Model& model);

  void refresh(Episode& episode);

 private:
  const ModelSpec& spec_;
  std::unique_ptr<Evaluator> evaluator_;
  std::vector<float> input_;
  Predictions predicted_;
};

}  // namespace muzero
