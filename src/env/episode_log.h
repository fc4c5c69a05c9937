#pragma once

#include <filesystem>

#include "env/probe.h"

namespace muzero {

/// One logged step: the observation, the action taken, and in `step.outcome` that action's result.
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

  /// Encodes each episode in the given spaces and passes it to `take`, until that returns false.
  std::function<void(const Spaces&, Reading, const std::function<bool(const LoggedEpisode&)>& take)>
      read;
  /// A source that has the episodes' spaces and no games, if the log records its spaces.
  std::optional<EnvironmentSource> source = std::nullopt;
  /// Settings as TOML, whose env section names the environment that was played. It is empty if that
  /// is unknown.
  std::string settings = {};
  /// How many moves they have, or 0 if that is unknown until they have been read.
  int64_t steps = 0;
};

/// A source for a run that has no environment. Asking it for games is an error.
EnvironmentSource without_games(Spaces spaces);

/// Throws, naming the episode and the step, if a move does not fit the spaces. `number` counts from
/// 0.
void check_logged_episode(const LoggedEpisode& episode, int64_t number, const Spaces& spaces);

/// Throws unless episodes could be saved at `path`, so that a mistake shows before any is played.
/// `option` is the option that gave the path, for the message.
void check_episode_file_name(const std::filesystem::path& path, const char* option);

/// Passes the log's first `moves` moves to `on_step`, as `follow_random_play` does with random
/// ones. Returns how many it passed.
int follow_logged_play(const EpisodeLog& log, const Spaces& spaces, int moves,
                       const std::function<void(const RandomStep&)>& on_step);

}  // namespace muzero
