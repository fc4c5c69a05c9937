#include "run/ladder.h"

#include <numeric>

#include "agent/kept_weights.h"
#include "agent/snapshot.h"
#include "core/text.h"
#include "env/checks.h"

namespace muzero {
namespace {

constexpr int kHighestRung = 4;
constexpr double kPointsToClimb = 0.75;

/// 10, 30, 100, 300 or 1,000.
int rollouts_of(int64_t rung) {
  return std::array<int, kHighestRung + 1>{10, 30, 100, 300, 1000}.at(
      std::clamp<int64_t>(rung, 0, kHighestRung));
}

}  // namespace

Ladder::Ladder(const Settings& settings, const ModelSpec& spec, const TrainOptions& options,
               RunEvaluations& evaluations)
    : settings_(settings), spec_(spec), options_(options), evaluations_(evaluations) {}

bool Ladder::is_rung_due(int64_t steps, const LadderState& state) {
  // Each of the opponents' moves plays its rollouts to the end, which is half a game on average.
  constexpr double kShareOfSteps = 0.2;
  const std::vector<int>& lengths = evaluations_.at(steps)->lengths;
  const double length =
      std::reduce(lengths.begin(), lengths.end(), 0.0) / static_cast<double>(lengths.size());
  const double rollout_steps = settings_.eval.episodes * rollouts_of(state.rung) * length * length /
                               2 * (spec_.players - 1) / spec_.players;
  const double steps_per_move = 1 + (spec_.real_rules() ? settings_.search.simulations : 0);
  if (rollout_steps > kShareOfSteps * steps_per_move * static_cast<double>(steps - state.played_at))
    return false;
  if (!allows_rollouts_) {
    // An opponent that foresaw the luck, or saw hidden cards, would be no measure.
    const EnvironmentSource& source = evaluations_.source();
    allows_rollouts_ = !spec_.actions.is_vector() && source.copy_problem().empty() &&
                       ProbeGame(source).environment->clone(0) &&
                       !check_for_leaks(source, {.stop = options_.stop}).leak_observed;
  }
  return *allows_rollouts_;
}

std::optional<Weights> Ladder::past_weights(int64_t steps) const {
  const std::vector<int64_t> kept = kept_steps(options_.out);
  const auto after_half = std::ranges::upper_bound(kept, steps / 2);
  if (after_half == kept.begin()) return std::nullopt;
  try {
    Weights weights = load_snapshot(kept_weights_file(options_.out, *(after_half - 1))).weights;
    if (weights.fits(spec_.layout)) return weights;
  } catch (const InputError& error) {
    options_.on_notice(error.what());  // a damaged file does not harm the run
  }
  return std::nullopt;
}

Scalars Ladder::play(const Weights& weights, int64_t steps, LadderState& state,
                     const std::function<bool()>& cancelled) {
  Scalars metrics;
  if (spec_.players == 1 || !settings_.eval.ladder || evaluations_.at(steps) == nullptr)
    return metrics;
  if (is_rung_due(steps, state)) {
    const int rollouts = rollouts_of(state.rung);
    const Opponent opponent = scripted_opponent(fmt::format("mcts:{}", rollouts), options_.stop);
    if (const std::optional<Evaluation> result =
            evaluations_.play_against(opponent, weights, steps, cancelled)) {
      metrics = {{"ladder_rollouts", rollouts}, {"ladder_points", result->points()}};
      // With more players, a fair share of the points is smaller.
      const bool climbs = result->points() >= kPointsToClimb * 2 / spec_.players;
      state = {std::min<int64_t>(state.rung + (climbs ? 1 : 0), kHighestRung), steps};
    }
  }
  if (const std::optional<Weights> past = past_weights(steps)) {
    if (const std::optional<Evaluation> result =
            evaluations_.play_against(*past, weights, steps, cancelled))
      metrics.emplace_back("past_points", result->points());
  }
  return metrics;
}

}  // namespace muzero
