#pragma once

#include "replay/episode.h"

namespace muzero {

/// A chunk is a file of ended episodes, which a run writes once. These functions encode and
/// decode one.
std::string chunk_bytes(const std::vector<const Episode*>& episodes);
std::vector<Episode> chunk_episodes(std::string_view bytes);

/// What reanalysis has changed in an episode since it went into its chunk.
struct RevisedEpisode {
  int64_t game = 0, number = 0;
  std::vector<Move> moves;
  std::vector<float> policies, samples, player_values, player_advantages;

  static constexpr auto columns() {
    return std::tuple{StoredAs{"game", &RevisedEpisode::game},
                      StoredAs{"number", &RevisedEpisode::number},
                      StoredAs{"moves", &RevisedEpisode::moves},
                      StoredAs{"policies", &RevisedEpisode::policies},
                      StoredAs{"samples", &RevisedEpisode::samples},
                      StoredAs{"player_values", &RevisedEpisode::player_values},
                      StoredAs{"player_advantages", &RevisedEpisode::player_advantages}};
  }
};

/// Positions that follow each other both in the replay and in one episode.
struct PositionRange {
  int64_t game = 0, number = 0;
  int32_t first_move = 0, moves = 0;

  static constexpr auto columns() {
    return std::tuple{StoredAs{"game", &PositionRange::game},
                      StoredAs{"number", &PositionRange::number},
                      StoredAs{"first_move", &PositionRange::first_move},
                      StoredAs{"moves", &PositionRange::moves}};
  }
};

/// An entry of replay.window: the move that comes `moves_later` after a position, in its episode.
struct SearchedMove {
  int64_t position = 0;
  int32_t moves_later = 0;

  static constexpr auto columns() {
    return std::tuple{StoredAs{"position", &SearchedMove::position},
                      StoredAs{"moves_later", &SearchedMove::moves_later}};
  }
};

/// All that a checkpoint holds of one replay, apart from the chunks themselves.
struct StoredReplay {
  std::vector<int64_t> chunks;
  std::vector<Episode> open_episodes;
  std::vector<RevisedEpisode> revised_episodes;
  int64_t first_position = 0;
  std::vector<PositionRange> positions;
  std::vector<double> priorities;  // by position, unless the replay is uniform
  double greatest_priority = 1;
  std::vector<SearchedMove> window;

  static constexpr auto columns() {
    return std::tuple{StoredAs{"chunks", &StoredReplay::chunks},
                      StoredAs{"open_episodes", &StoredReplay::open_episodes},
                      StoredAs{"revised_episodes", &StoredReplay::revised_episodes},
                      StoredAs{"first_position", &StoredReplay::first_position},
                      StoredAs{"positions", &StoredReplay::positions},
                      StoredAs{"priorities", &StoredReplay::priorities},
                      StoredAs{"greatest_priority", &StoredReplay::greatest_priority},
                      StoredAs{"window", &StoredReplay::window}};
  }
};

}  // namespace muzero
