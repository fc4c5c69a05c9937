#pragma once

#include <span>
#include <vector>

namespace muzero::report {

/// The games that one agent played against another, who took all the other seats.
struct MatchResult {
  int agent, rival;
  /// The total that `agent` won in these games.
  double points;
  int games;
};

struct Rating {
  double elo;
  /// Half the width of its 95% confidence interval.
  double margin;
};

/// Fits the Bradley-Terry model to matches that connect all the agents. The ratings' mean is 0.
std::vector<Rating> fit_ratings(int agents, int players, std::span<const MatchResult> matches);

}  // namespace muzero::report
