#include "report/elo.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>
#include <utility>

namespace muzero::report {
namespace {

using Matrix = std::vector<std::vector<double>>;

/// Uses Gauss-Jordan elimination, which needs no pivoting for a positive definite matrix.
Matrix inverse_of(Matrix matrix) {
  const size_t size = matrix.size();
  for (size_t pivot = 0; pivot < size; ++pivot) {
    const double divisor = std::exchange(matrix[pivot][pivot], 1);
    for (double& entry : matrix[pivot]) entry /= divisor;
    for (size_t row = 0; row < size; ++row) {
      if (row == pivot) continue;
      const double factor = std::exchange(matrix[row][pivot], 0);
      for (size_t column = 0; column < size; ++column)
        matrix[row][column] -= factor * matrix[pivot][column];
    }
  }
  return matrix;
}

}  // namespace

std::vector<Rating> fit_ratings(int agents, int players, std::span<const MatchResult> matches) {
  constexpr int kNewtonSteps = 100;
  constexpr double kEloPerLogit = 400 / std::numbers::ln10;
  constexpr double kStandardErrorsFor95Percent = 1.96;
  std::vector<double> strengths(agents);
  Matrix covariance;
  for (int step = 0; step < kNewtonSteps; ++step) {
    // Matches determine only the differences between strengths. Adding 1 / agents to every entry
    // fixes their mean, and adds the same amount to every entry of the inverse.
    Matrix information(agents, std::vector(agents, 1.0 / agents));
    std::vector<double> gradient(agents);
    for (const auto& [agent, rival, points, games] : matches) {
      const double expected =
          1 / (1 + (players - 1) * std::exp(strengths[rival] - strengths[agent]));
      // One more game, which is drawn, keeps the rating of an agent that never loses finite.
      const double residual = points + 1.0 / players - (games + 1) * expected;
      const double weight = (games + 1) * expected * (1 - expected);
      gradient[agent] += residual;
      gradient[rival] -= residual;
      information[agent][agent] += weight;
      information[rival][rival] += weight;
      information[agent][rival] -= weight;
      information[rival][agent] -= weight;
    }
    covariance = inverse_of(information);
    for (int agent = 0; agent < agents; ++agent) {
      // Half steps do not overshoot where a match was one-sided.
      strengths[agent] +=
          std::inner_product(gradient.begin(), gradient.end(), covariance[agent].begin(), 0.0) / 2;
    }
  }
  std::vector<Rating> ratings;
  for (int agent = 0; agent < agents; ++agent) {
    const double variance = covariance[agent][agent] - 1.0 / agents;
    ratings.push_back({kEloPerLogit * strengths[agent],
                       kEloPerLogit * kStandardErrorsFor95Percent * std::sqrt(variance)});
  }
  return ratings;
}

}  // namespace muzero::report
