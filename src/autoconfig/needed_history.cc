#include "autoconfig/needed_history.h"

#include <numeric>

#include "autoconfig/least_squares.h"

namespace muzero {
namespace {

using Numbers = std::vector<double>;

constexpr size_t kNonlinearFeatures = 256;
constexpr size_t kMostFeaturesOfThePast = 256;
constexpr size_t kMostLags = 15;
constexpr size_t kMostActions = 32;

/// The features and targets of each move. The present comes first, and then one lag after another.
class Regression {
 public:
  Regression(const RandomPlay& play, const Spaces& spaces)
      : observation_size_(play.episodes[0].observations[0].size()),
        action_size_(spaces.action_vector_size() > 0 ? spaces.action_vector_size()
                                                     : spaces.actions),
        weights_(kNonlinearFeatures * linear_features()) {
    measure_observations(play);
    Random random(0, Stream::check);
    const double spread = 1 / std::sqrt(static_cast<double>(linear_features()));
    for (double& weight : weights_) weight = spread * random.normal();
  }

  size_t lags() const {
    return std::clamp<size_t>(kMostFeaturesOfThePast / lag_features(), 1, kMostLags);
  }
  size_t features_up_to(size_t lag) const {
    return linear_features() + kNonlinearFeatures + lag * lag_features();
  }
  size_t targets() const { return observation_size_ + 1; }

  Numbers row(const RandomEpisode& episode, size_t move) const {
    const Numbers now = standardized(episode.observations[move]);
    const Numbers action = encoded(episode.moves[move]);
    Numbers row{1};
    row.insert(row.end(), now.begin(), now.end());
    row.insert(row.end(), action.begin(), action.end());
    // Without these random features, the past would seem to help wherever the dynamics are merely
    // nonlinear.
    for (size_t first = 0; first < weights_.size(); first += linear_features()) {
      const double* weights = &weights_[first];
      row.push_back(std::tanh(
          std::inner_product(weights, weights + linear_features(), row.begin(), weights[0])));
    }
    for (size_t lag = 1; lag <= lags(); ++lag) {
      const Numbers past = standardized(episode.observations[move - std::min(lag, move)]);
      row.insert(row.end(), past.begin(), past.end());
      const Numbers past_action =
          lag <= move ? encoded(episode.moves[move - lag]) : Numbers(action_size_);
      row.insert(row.end(), past_action.begin(), past_action.end());
      // A reward often depends on whether the action matches something that was seen.
      for (size_t a = 0; a < interacting_actions(); ++a) {
        for (const double value : past) row.push_back(action[a] * value);
      }
    }
    const Numbers next = standardized(episode.observations[move + 1]);
    for (size_t i = 0; i < observation_size_; ++i) row.push_back(next[i] - now[i]);
    row.push_back(episode.moves[move].reward);
    return row;
  }

 private:
  size_t linear_features() const { return 1 + observation_size_ + action_size_; }
  size_t interacting_actions() const {
    return observation_size_ * (1 + action_size_) <= kMostFeaturesOfThePast / 4 ? action_size_ : 0;
  }
  size_t lag_features() const {
    return observation_size_ * (1 + interacting_actions()) + action_size_;
  }

  void measure_observations(const RandomPlay& play) {
    means_.resize(observation_size_);
    spreads_.resize(observation_size_);
    double count = 0;
    for (const RandomEpisode& episode : play.episodes) {
      for (const std::vector<float>& observation : episode.observations) {
        ++count;
        for (size_t i = 0; i < observation_size_; ++i) {
          const double distance = observation[i] - means_[i];
          means_[i] += distance / count;
          spreads_[i] += distance * (observation[i] - means_[i]);
        }
      }
    }
    for (double& spread : spreads_) spread = spread > 0 ? std::sqrt(spread / count) : 1;
  }

  Numbers standardized(const std::vector<float>& observation) const {
    Numbers numbers(observation_size_);
    for (size_t i = 0; i < observation_size_; ++i)
      numbers[i] = (observation[i] - means_[i]) / spreads_[i];
    return numbers;
  }

  Numbers encoded(const RandomMove& move) const {
    if (!move.action_vector.empty()) return {move.action_vector.begin(), move.action_vector.end()};
    Numbers one_hot(action_size_);
    one_hot[move.action] = 1;
    return one_hot;
  }

  size_t observation_size_, action_size_;
  Numbers weights_, means_, spreads_;
};

/// Both errors are shares of the target's variance. A fit on the present is never perfect, and the
/// past always removes a little of its error. So the smaller that error is, the larger the share of
/// it that the past must remove.
bool past_explains(double from_present, double with_past) {
  return from_present > 0.03 && with_past / from_present < std::min(0.1, from_present / 4);
}

}  // namespace

int needed_history(const RandomPlay& play, const Spaces& spaces) {
  constexpr int kLeastHistory = 4;
  constexpr int kFewestEvents = 50;
  const bool fits = !play.episodes[0].observations[0].empty() &&
                    std::max<size_t>(spaces.actions, spaces.low.size()) <= kMostActions;
  if (!fits || play.moves < RandomPlay::kMoves) return 1;

  const Regression regression(play, spaces);
  NestedLeastSquares fit(regression.features_up_to(regression.lags()), regression.targets());
  std::vector<int> events(regression.targets());  // the moves in which a target is not zero
  for (const RandomEpisode& episode : play.episodes) {
    for (size_t move = 0; move < episode.moves.size(); ++move) {
      const Numbers row = regression.row(episode, move);
      fit.add(row);
      for (size_t target = 0; const double value : std::span(row).last(events.size()))
        events[target++] += value != 0 ? 1 : 0;
    }
  }
  const std::vector<Numbers> errors = fit.errors();
  int history = 1;
  for (size_t target = 0; target < regression.targets(); ++target) {
    const double variance = errors[1][target];
    // Rare events are easily overfitted, and a constant's variance is only rounding error.
    if (events[target] < kFewestEvents || variance <= 1e-12 * errors[0][target]) continue;
    const auto error_with = [&](size_t lags) {
      return errors[regression.features_up_to(lags)][target] / variance;
    };
    for (size_t lags = 1; lags <= regression.lags(); ++lags) {
      if (!past_explains(error_with(0), error_with(lags))) continue;
      history = std::max({history, static_cast<int>(lags) + 1, kLeastHistory});
      break;
    }
  }
  return history;
}

}  // namespace muzero
