#pragma once

#include <filesystem>

#include "env/probe.h"

namespace muzero {

/// A position, what was done there and what it led to.
struct LoggedMove {
  TimeStep step;
  int action;
};
/// A last entry with kNoAction is the position in which the episode ended.
using LoggedEpisode = std::vector<LoggedMove>;

/// The user's logged episodes, which are read one at a time since there may be very many.
struct EpisodeLog {
  enum class Reading : uint8_t {
    preview,  // they can be read again afterwards
    final,
    with_chances  // as `final`, and each step must have its chance label
  };

  /// Encodes each episode for those spaces, until `take` returns false.
  std::function<void(const Spaces&, Reading, const std::function<bool(const LoggedEpisode&)>& take)>
      read;
  /// Their own spaces, with no games, if the log says what they are.
  std::optional<EnvironmentSource> source = std::nullopt;
  /// TOML whose env section says where they were played. It is empty if that is unknown.
  std::string settings = {};
};

/// A source for a run that has no environment. Asking it for games is an error.
EnvironmentSource without_games(Spaces spaces);

/// Throws, naming the episode and the step, if a move does not fit the spaces. `number` counts from
/// 0.
void check_logged_episode(const LoggedEpisode& episode, int64_t number, const Spaces& spaces);

/// Throws, before any episode is played, unless they could be saved there. `option` names the path.
void check_episode_file_name(const std::filesystem::path& path, const char* option);

/// As `follow_random_play`, for the log's first moves.
int follow_logged_play(const EpisodeLog& log, const Spaces& spaces, int moves,
                       const std::function<void(const RandomStep&)>& on_step);

}  // namespace muzero
