#include "run/resume.h"

#include <cmath>
#include <map>
#include <nlohmann/json.hpp>

#include "core/caller.h"
#include "core/text.h"

namespace muzero {
namespace {

/// A priority is an error to the power of the exponent.
void rescale_priorities(double wanted, double stored, StoredReplay& replay) {
  if (wanted == stored || wanted == 0 || stored == 0) return;
  for (double& priority : replay.priorities) priority = std::pow(priority, wanted / stored);
  replay.greatest_priority = std::pow(replay.greatest_priority, wanted / stored);
}

}  // namespace

void require_resumable(const Settings& wanted, const Settings& stored, const std::string& problem) {
  const std::vector<std::string> conflicts = resume_conflicts(wanted, stored);
  if (conflicts.empty()) return;
  throw InputError(
      fmt::format("{} {}, which a resume cannot change: keep the run's own, or start a new run "
                  "with {}",
                  problem, join(conflicts), kInitFromOption));
}

std::vector<SettingChange> setting_changes(const Settings& wanted, const Settings& stored,
                                           int64_t env_steps) {
  const auto values_of = [](const Settings& settings) {
    const auto texts = setting_texts(settings);
    return std::map<std::string, std::string>(texts.begin(), texts.end());
  };
  const auto before = values_of(stored);
  const auto after = values_of(wanted);
  std::vector<SettingChange> changes;
  for (const std::string& key : learning_differences(wanted, stored))
    changes.push_back({env_steps, key, before.at(key), after.at(key)});
  return changes;
}

bool outgrows_open_episodes(const Settings& wanted, const Settings& stored) {
  return wanted.targets.lookahead() > stored.targets.lookahead();
}

void adapt_state(const Settings& wanted, const Settings& stored, RunState& state) {
  RunCounts& counts = state.training.counts;
  if (wanted.actor.games != stored.actor.games) state.games.resize(wanted.actor.games);
  if (wanted.steps_per_round() < stored.steps_per_round())
    counts.paced_steps = std::max(counts.paced_steps, counts.env_steps - wanted.steps_per_round());
  if (outgrows_open_episodes(wanted, stored)) {
    for (StoredGame& game : state.games) game.has_state = false;
  }
  if (wanted.reanalyses() != stored.reanalyses()) {
    state.target_weights = wanted.reanalyses() ? state.training.learner.weights : Weights();
    counts.target_updates = counts.updates;
  }
  if (wanted.optimizer.average_share == 0) state.averaged_weights = {};
  for (StoredReplay& replay : state.replays)
    rescale_priorities(wanted.replay.priority_exponent, stored.replay.priority_exponent, replay);
  // Episodes of another length have scores of another size.
  if (wanted.env.max_steps != stored.env.max_steps) state.reporting.best_return = -INFINITY;
  if (wanted.evaluation_period() != stored.evaluation_period())
    state.reporting.scheduled_evaluations = counts.env_steps / wanted.evaluation_period();
}

std::string changes_text(const std::vector<SettingChange>& changes) {
  using Json = nlohmann::ordered_json;
  // The TOML of a number, a flag, text or a list is JSON too. A table stays as text.
  const auto value = [](const std::string& toml) {
    return Json::accept(toml) ? Json::parse(toml) : Json(toml);
  };
  std::string text;
  for (const SettingChange& change : changes) {
    const Json line{{"env_steps", change.env_steps},
                    {"setting", change.key},
                    {"from", value(change.from)},
                    {"to", value(change.to)}};
    text += line.dump(-1, ' ', false, Json::error_handler_t::replace) + '\n';
  }
  return text;
}

}  // namespace muzero
