#pragma once

#include "replay/episode.h"

namespace muzero {

/// Move i has the frame i, the action i % 2, the value 10 (i + 1), and the given reward.
inline Episode episode_of(const std::vector<float>& rewards, Ending ending, int players = 1,
                          int64_t number = 0, size_t frame_bytes = 1) {
  Episode episode{.number = number, .ending = ending, .final_value = 100};
  for (const float reward : rewards) {
    const int i = episode.length();
    episode.add({.action = i % 2,
                 .value = 10.0F * static_cast<float>(i + 1),
                 .player = static_cast<uint8_t>(i % players)},
                std::vector<uint8_t>(frame_bytes, i), std::vector<float>{0.25, 0.75},
                std::vector<uint8_t>{1, 1});
    episode.add_rewards(players, reward);
  }
  return episode;
}

}  // namespace muzero
