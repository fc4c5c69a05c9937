#include "env/episode_log.h"

#include "core/caller.h"
#include "core/text.h"

namespace muzero {

EnvironmentSource without_games(Spaces spaces) {
  check_spaces(spaces);
  EnvironmentSource source{std::move(spaces), [](int, Purpose) -> std::unique_ptr<Environment> {
                             throw InputError(
                                 fmt::format("this run has only logged episodes. Evaluations and "
                                             "network.real_rules need an environment "
                                             "too: give one with {} and set train.offline = true",
                                             kEnvOption));
                           }};
  source.has_games = false;
  return source;
}

void check_logged_episode(const LoggedEpisode& episode, int64_t number, const Spaces& spaces) {
  for (size_t at = 0; at < episode.size(); ++at) {
    const auto& [step, action] = episode[at];
    std::string problem = time_step_problem(step, spaces);
    if (problem.empty() && action != kNoAction && !is_legal(step, action))
      problem = "its action is not allowed";
    if (!problem.empty())
      throw InputError(fmt::format("logged episode {}, step {}: {}", number, at, problem));
  }
}

void check_episode_file_name(const std::filesystem::path& path, const char* option) {
  if (path.extension() != ".npz")
    throw InputError(
        fmt::format("{} writes NumPy's format: name a file that ends in .npz", option));
  if (path.has_parent_path() && !std::filesystem::is_directory(path.parent_path()))
    throw InputError(fmt::format("{}: there is no folder {}", option, path.parent_path().string()));
}

int follow_logged_play(const EpisodeLog& log, const Spaces& spaces, int moves,
                       const std::function<void(const RandomStep&)>& on_step) {
  int made = 0;
  int64_t number = 0;
  log.read(spaces, EpisodeLog::Reading::preview, [&](const LoggedEpisode& episode) {
    check_logged_episode(episode, number++, spaces);
    TimeStep now = episode[0].step;
    now.outcome = {};
    on_step({0, kNoAction, now});
    // A logged move holds the observation before its action, whereas `on_step` expects the one
    // after it.
    for (size_t at = 0; at < episode.size() && episode[at].action != kNoAction && made < moves;
         ++at) {
      now = episode[std::min(at + 1, episode.size() - 1)].step;
      const bool truncated = now.outcome.truncated;
      now.outcome = episode[at].step.outcome;
      now.outcome.truncated = truncated;
      now.action_vector = episode[at].step.action_vector;
      on_step({0, episode[at].action, now});
      ++made;
    }
    return made < moves;
  });
  if (made == 0) throw InputError("there are no logged episodes to learn from");
  return made;
}

}  // namespace muzero
