#include "report/tournament.h"

#include <deque>
#include <nlohmann/json.hpp>
#include <numeric>

#include "agent/kept_weights.h"
#include "report/elo.h"

namespace muzero::report {
namespace {

/// Loads an evenly spaced choice of the kept weights, oldest first, and then the latest. The same
/// weights may have been kept under several names, so repeats are left out.
std::deque<LoadedAgent> entrants_of(const Path& run, const Snapshot& latest) {
  constexpr size_t kMostKept = 7;
  std::vector<int64_t> kept = kept_steps(run);
  std::erase_if(kept, [&](int64_t steps) { return steps > latest.env_steps; });
  const size_t count = std::min(kept.size(), kMostKept);
  std::deque<LoadedAgent> entrants;
  for (size_t i = 0; i < count; ++i) {
    const Path file = kept_weights_file(run, kept[i * kept.size() / count]);
    Snapshot snapshot = load_snapshot(file);
    require_same_network(latest.settings, snapshot.settings, file.string());
    require_same_spaces(snapshot.spaces, latest.spaces, file.string());
    snapshot.settings = latest.settings;
    const bool is_new =
        entrants.empty() || snapshot.env_steps > entrants.back().snapshot().env_steps;
    if (is_new && snapshot.env_steps < latest.env_steps) entrants.emplace_back(std::move(snapshot));
  }
  entrants.emplace_back(latest);
  return entrants;
}

/// Neighbours come first, since their matches alone connect everyone. With more than two players a
/// match is one against many, so each pair meets both ways.
std::vector<std::pair<int, int>> pairings(int entrants, int players) {
  std::vector<std::pair<int, int>> pairs;
  for (int distance = 1; distance < entrants; ++distance) {
    for (int older = 0; older + distance < entrants; ++older) {
      pairs.emplace_back(older + distance, older);
      if (players > 2) pairs.emplace_back(older, older + distance);
    }
  }
  return pairs;
}

}  // namespace

Json rate_kept_weights(const Path& run, const Snapshot& latest, const EnvironmentSource& source,
                       const PlayBudget& budget) {
  const std::deque<LoadedAgent> entrants = entrants_of(run, latest);
  const int count = static_cast<int>(entrants.size());
  if (count < 2)
    return "The run has kept no earlier weights. It does if checkpoint.keep_steps is set.";
  const int players = source.spaces.players;
  std::vector<MatchResult> matches;
  std::vector<int> games(count);
  for (const auto& [agent, rival] : pairings(count, players)) {
    EvaluationOptions options = budget.options();
    // Each opening is played from every seat, and each match has openings of its own.
    options.episodes = (budget.episodes + players - 1) / players * players;
    options.seed += matches.size();
    options.rival = &entrants[rival].planner_setup();
    const std::optional<Evaluation> played = entrants[agent].evaluate(source, options);
    if (!played) break;
    const std::vector<double> points = points_of(*played);
    matches.push_back({agent, rival, std::reduce(points.begin(), points.end()), options.episodes});
    games[agent] += options.episodes;
    games[rival] += options.episodes;
  }
  if (games.back() == 0) return "The time ran out before all the weights had played. Raise --time.";
  Json rows = Json::array();
  for (int i = 0; const auto& [elo, margin] : fit_ratings(count, players, matches)) {
    rows.push_back({{"env_steps", entrants[i].snapshot().env_steps},
                    {"elo", elo},
                    {"margin", margin},
                    {"games", games[i]}});
    ++i;
  }
  return rows;
}

}  // namespace muzero::report
