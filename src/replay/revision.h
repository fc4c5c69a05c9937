#pragma once

#include <cstdint>
#include <vector>

namespace muzero {

/// What reanalysis found for consecutive moves of one episode.
struct Revision {
  int64_t position = 0;         // of the first move, in the replay
  int64_t weights_version = 0;  // how many updates the searching weights had had
  /// Each has the same number of entries for every move.
  std::vector<float> values = {}, policies = {}, samples = {}, advantages = {};
  std::vector<float> player_values = {}, player_advantages = {};

  template <class Archive>
  void transfer(Archive& archive) {
    archive(position, weights_version, values, policies, samples, advantages, player_values,
            player_advantages);
  }
};

}  // namespace muzero
