#include "report/elo.h"

#include "helpers.h"

namespace muzero::report {
namespace {

TEST(Elo, TwoAgentsDifferByTheLogOddsOfTheirMatch) {
  // With the added draw, this is 75 points from 100 games.
  const std::vector<Rating> ratings = fit_ratings(2, 2, std::array{MatchResult{1, 0, 74.5, 99}});
  EXPECT_NEAR(ratings[1].elo, 400 * std::log10(3) / 2, 1e-6);
  EXPECT_NEAR(ratings[0].elo, -ratings[1].elo, 1e-6);
  EXPECT_NEAR(ratings[0].margin, 1.96 * 400 / std::log(10) / std::sqrt(100 * 0.75 * 0.25) / 2,
              1e-6);
}

TEST(Elo, WinningAThirdOfThreePlayerGamesRatesEvenAndWinningAllRatesFinite) {
  EXPECT_NEAR(fit_ratings(2, 3, std::array{MatchResult{1, 0, 10, 30}})[1].elo, 0, 1e-6);
  const auto ratings =
      fit_ratings(3, 2, std::array{MatchResult{1, 0, 1000, 1000}, MatchResult{2, 1, 1000, 1000}});
  EXPECT_NEAR(ratings[2].elo, 400 * std::log10(2001), 1e-3);
}

TEST(Elo, IntervalsCoverTheTrueRatingsNineteenTimesInTwenty) {
  constexpr std::array kTrue{-250.0, -20.0, 100.0, 170.0};
  constexpr int kTournaments = 500, kGames = 40;
  Random random(1, Stream::check);
  int covered = 0;
  for (int tournament = 0; tournament < kTournaments; ++tournament) {
    std::vector<MatchResult> matches;
    for (int agent = 0; agent < 4; ++agent) {
      for (int rival = 0; rival < agent; ++rival) {
        MatchResult& match = matches.emplace_back(MatchResult{agent, rival, 0, kGames});
        const double win_probability = 1 / (1 + std::pow(10, (kTrue[rival] - kTrue[agent]) / 400));
        for (int game = 0; game < kGames; ++game)
          match.points += random.uniform() < win_probability ? 1 : 0;
      }
    }
    for (size_t agent = 0; const Rating& rating : fit_ratings(4, 2, matches))
      covered += std::abs(rating.elo - kTrue[agent++]) <= rating.margin ? 1 : 0;
  }
  EXPECT_NEAR(covered / (4.0 * kTournaments), 0.95, 0.02);
}

}  // namespace
}  // namespace muzero::report
