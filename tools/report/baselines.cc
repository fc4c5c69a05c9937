#include "report/baselines.h"

#include <nlohmann/json.hpp>
#include <numeric>

namespace muzero::report {
namespace {

double mean_of(std::span<const double> numbers) {
  return std::reduce(numbers.begin(), numbers.end()) / static_cast<double>(numbers.size());
}

/// Both sides played the same episodes, so the standard error is that of the paired differences.
Json comparison(std::span<const double> agent, std::span<const double> other) {
  std::vector<double> differences(agent.size());
  std::ranges::transform(agent, other, differences.begin(), std::minus());
  const double mean = mean_of(differences);
  double squares = 0;
  for (const double difference : differences) squares += (difference - mean) * (difference - mean);
  const auto count = static_cast<double>(differences.size());
  return {{"agent", mean_of(agent)},
          {"other", mean_of(other)},
          {"standard_error", std::sqrt(squares / (count - 1) / count)}};
}

void compare_in_matches(const LoadedAgent& agent, const EnvironmentSource& source,
                        const PlayBudget& budget, Json& found) {
  const std::vector<double> fair_shares(budget.episodes, 1.0 / source.spaces.players);
  EvaluationOptions options = budget.options();
  options.scripted = scripted_opponent("random");
  if (const std::optional<Evaluation> games = agent.evaluate(source, options))
    found["random"] = comparison(points_of(*games), fair_shares);
  PlannerSetup without_search = agent.planner_setup();
  without_search.search.simulations = 0;
  options.scripted = nullptr;
  options.rival = &without_search;
  if (const std::optional<Evaluation> games = agent.evaluate(source, options))
    found["policy"] = comparison(points_of(*games), fair_shares);
}

void compare_returns(const LoadedAgent& agent, const EnvironmentSource& source,
                     const PlayBudget& budget, Json& found) {
  EvaluationOptions options = budget.options();
  const std::optional<Evaluation> own = agent.evaluate(source, options);
  if (!own) return;
  if (const std::optional<Evaluation> policy = agent.evaluate(source, options, 0))
    found["policy"] = comparison(own->returns, policy->returns);
  options.at_random = true;
  if (const std::optional<Evaluation> random = agent.evaluate(source, options, 0))
    found["random"] = comparison(own->returns, random->returns);
}

}  // namespace

bool is_competitive(const Snapshot& snapshot) {
  return snapshot.spaces.players > 1 && snapshot.settings.eval.opponent != kSelfOpponent;
}

std::vector<double> points_of(const Evaluation& games) {
  std::vector<double> points;
  for (size_t i = 0; i < games.returns.size(); ++i) {
    const double lead = games.returns[i] - games.best_other_returns[i];
    points.push_back(lead == 0 ? 1.0 / games.players : static_cast<double>(lead > 0));
  }
  return points;
}

Json compare_with_baselines(const LoadedAgent& agent, const EnvironmentSource& source,
                            const PlayBudget& budget) {
  const bool in_matches = is_competitive(agent.snapshot());
  Json found{{"episodes", budget.episodes},
             {"in_matches", in_matches},
             {"simulations", agent.planner_setup().search.simulations}};
  if (in_matches) {
    compare_in_matches(agent, source, budget, found);
  } else {
    compare_returns(agent, source, budget, found);
  }
  return found;
}

}  // namespace muzero::report
