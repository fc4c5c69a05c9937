#pragma once

#include "model/input.h"

namespace muzero {

/// Where one of the actors' games stands at a checkpoint.
struct StoredGame {
  /// False for a game whose rank had died. The rest is then empty.
  bool saved = false;
  int64_t episode = 0;
  int64_t moves_ever = 0;                     // over all its episodes
  int64_t moves = 0;                          // in this episode
  int64_t random_from = 0, random_until = 0;  // see Actor::Progress
  std::vector<uint8_t> frame, legal;
  int player = 0;
  bool starting = false;
  FrameHistory::Stored history;
  /// Whether `state` holds the environment's saved state. Not every environment can give one.
  bool has_state = false;
  std::string state;

  static constexpr auto columns() {
    return std::tuple{StoredAs{"saved", &StoredGame::saved},
                      StoredAs{"episode", &StoredGame::episode},
                      StoredAs{"moves_ever", &StoredGame::moves_ever},
                      StoredAs{"moves", &StoredGame::moves},
                      StoredAs{"random_from", &StoredGame::random_from},
                      StoredAs{"random_until", &StoredGame::random_until},
                      StoredAs{"frame", &StoredGame::frame},
                      StoredAs{"legal", &StoredGame::legal},
                      StoredAs{"player", &StoredGame::player},
                      StoredAs{"starting", &StoredGame::starting},
                      StoredAs{"history", &StoredGame::history},
                      StoredAs{"has_state", &StoredGame::has_state},
                      StoredAs{"state", &StoredGame::state}};
  }
};

/// One rank's games, as they travel between it and the coordinator.
struct StoredGames {
  std::vector<StoredGame> games;

  static constexpr auto columns() { return std::tuple{StoredAs{"games", &StoredGames::games}}; }
};

}  // namespace muzero
