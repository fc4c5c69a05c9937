// Passes logged episodes between the Python package and the engine.

#include "bindings.h"
#include "core/bytes.h"

namespace muzero::python {
namespace {

/// `moves` are muzero._logged.LoggedMove.
LoggedEpisode logged_episode_from(nb::handle moves, const Spaces& spaces) {
  LoggedEpisode episode;
  for (const nb::handle move : moves) {
    TimeStep& step =
        episode.emplace_back(TimeStep(spaces), nb::cast<int>(move.attr("action"))).step;
    read_view(move.attr("view"), step);
    step.action_vector = nb::cast<std::vector<float>>(move.attr("control"));
  }
  return episode;
}

nb::list moves_for_python(const LoggedEpisode& episode, int players) {
  const nb::object view_type = nb::module_::import_("muzero._views").attr("View");
  const nb::object move_type = nb::module_::import_("muzero._logged").attr("LoggedMove");
  nb::list moves;
  for (const auto& [step, action] : episode) {
    nb::list rewards;
    for (int player = 0; player < players; ++player) rewards.append(step.outcome.reward(player));
    const nb::object view = view_type(
        as_bytes(bytes_of(step.frame)), as_bytes(bytes_of(step.legal)), step.player,
        nb::tuple(rewards), step.outcome.terminated, step.outcome.truncated, step.outcome.chance);
    moves.append(move_type(view, action, step.action_vector));
  }
  return moves;
}

}  // namespace

std::shared_ptr<const EpisodeLog> episode_log_from(nb::object given) {
  if (given.is_none()) return nullptr;
  const auto log = std::make_shared<EpisodeLog>();
  log->settings = nb::cast<std::string>(given.attr("settings"));
  log->steps = nb::cast<int64_t>(given.attr("steps"));
  if (const nb::object spaces = given.attr("spaces"); !spaces.is_none()) {
    log->source = without_games(spaces_from(spaces));
    log->source->tables = tables_of(spaces);
  }
  log->read = [held = share(std::move(given))](const Spaces& spaces, EpisodeLog::Reading reading,
                                               const auto& take) {
    call_python([&] {
      for (const nb::handle moves :
           held->attr("encoded")(describe_spaces(spaces), reading == EpisodeLog::Reading::preview,
                                 reading == EpisodeLog::Reading::with_chances)) {
        if (!take(logged_episode_from(moves, spaces))) break;
      }
    });
  };
  return log;
}

std::shared_ptr<const EpisodeLog> open_episodes(const std::string& name) {
  return call_python([&] {
    return episode_log_from(nb::module_::import_("muzero._episode_logs").attr("open_log")(name));
  });
}

std::string episode_file(std::span<const LoggedEpisode> episodes, const Spaces& spaces,
                         const Settings& settings) {
  return call_python([&] {
    nb::list all;
    for (const LoggedEpisode& episode : episodes)
      all.append(moves_for_python(episode, spaces.players));
    const auto file = nb::cast<nb::bytes>(
        nb::module_::import_("muzero._episode_files")
            .attr("file_bytes")(all, describe_spaces(spaces), to_toml(settings)));
    return std::string(file.c_str(), file.size());
  });
}

}  // namespace muzero::python
