#include "agent/evaluation.h"
#include "env/chance.h"
#include "env/checks.h"
#include "env/plain_game.h"
#include "helpers.h"
#include "simd/simd_model.h"
#include "toy_games.h"

namespace muzero {
namespace {

struct CoinTossState {
  Random random;
  int moves_made;
  int coin;
};

/// The first action stops for 0.6, or tosses a coin. The second wins 1 by calling that coin, and
/// loses 0.2 otherwise. So tossing is worth 1 if the coin is shown, and 0.4 if it is not.
template <bool kShown, bool kReseeds = true>
class CoinToss final : public PlainGame<CoinToss<kShown, kReseeds>, CoinTossState> {
 public:
  Spaces spaces() const override { return {{{"stage", DataType::uint8, {2}}}, 2}; }
  void reset(uint64_t seed) override { this->state_ = {Random(seed, Stream::environment), 0, 0}; }
  void observe(std::span<uint8_t> frame) const override {
    frame[0] = this->state_.moves_made;
    frame[1] = kShown ? this->state_.coin : 0;
  }
  Outcome step(int action) override {
    CoinTossState& state = this->state_;
    if (state.moves_made++ == 1) return {{action == state.coin ? 1.0F : -0.2F, 0}, true};
    if (action == 0) return {{0.6F, 0}, true};
    state.coin = state.random.below(2);
    return {};
  }
  bool reseed(uint64_t seed) override {
    if (kReseeds) this->state_.random = Random(seed, Stream::environment);
    return kReseeds;
  }
};

SearchResult search_start(const EnvironmentSource& source, const char* algorithm, uint64_t seed) {
  const Settings settings = settings_with(
      "cartpole", {"network.real_rules=true", "search.simulations=4000", "train.discount=1",
                   fmt::format("search.algorithm={}", algorithm)});
  const ModelSpec spec(settings.network, source.spaces, 1);
  const std::unique_ptr<Model> model = make_simd_model(spec);
  model->load(initial_weights(spec.layout, 0));
  const ProbeGame probe(source, seed);
  FrameHistory history(spec.input);
  history.push(probe.now.frame, kNoAction);
  Planner planner({spec, *model, settings.search}, 1);
  planner.add(history, probe.now, *probe.environment, 0, Random(0, Stream::game_copies));
  return planner.search()[0];
}

TEST(RandomOutcomes, SearchReactsToVisibleOutcomesAndAveragesHiddenOnes) {
  for (const char* algorithm : {"gumbel", "puct"}) {
    const SearchResult shown = search_start(source_of<CoinToss<true>>(), algorithm, 1);
    EXPECT_NEAR(shown.q[1], 1, 0.05) << algorithm;
    EXPECT_EQ(shown.action, 1);
    const SearchResult hidden = search_start(source_of<CoinToss<false>>(), algorithm, 1);
    EXPECT_NEAR(hidden.q[1], 0.4, 0.12) << algorithm;
    EXPECT_FLOAT_EQ(hidden.q[0], 0.6F);
    EXPECT_EQ(hidden.action, 0);
    EXPECT_EQ(hidden.visits[0] + hidden.visits[1], 4000);
    // The result does not depend on the episode's seed.
    EXPECT_EQ(search_start(source_of<CoinToss<false>>(), algorithm, 2).q, hidden.q);
  }
}

TEST(RandomOutcomes, RolloutOpponentReactsToVisibleOutcomesAndAveragesHiddenOnes) {
  const auto choice = [](const EnvironmentSource& source, uint64_t seed) {
    ProbeGame probe(source, seed);
    Random random(seed, Stream::check);
    return scripted_opponent("mcts:5000")(*probe.environment, 0, probe.now, random);
  };
  for (uint64_t seed = 0; seed < 10; ++seed) {
    EXPECT_EQ(choice(source_of<CoinToss<true>>(), seed), 1);
    EXPECT_EQ(choice(source_of<CoinToss<false>>(), seed), 0);
  }
}

TEST(RandomOutcomes, LeakCheckDetectsCopiesThatAreNotReseeded) {
  EXPECT_TRUE(check_for_leaks(source_of<CoinToss<true, false>>(), {}).leak_observed);
  EXPECT_EQ(check_for_leaks(source_of<CoinToss<true>>(), {}).finding, "");
  for (const char* name : {"2048", "tictactoe", "connect4"})
    EXPECT_EQ(check_for_leaks(open_environment({.name = name}), {}).finding, "") << name;
}

}  // namespace
}  // namespace muzero
