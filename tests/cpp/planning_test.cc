#include <bit>
#include <numeric>

#include "agent/evaluation.h"
#include "agent/long_planner.h"
#include "env/checks.h"
#include "helpers.h"
#include "muzero/train.h"
#include "simd/simd_model.h"
#include "toy_games.h"

namespace muzero {
namespace {

/// A game for three players. The first ends the game for (0.3, 0, 0), or hands over to the third,
/// who takes either (1, 0, 0.5) or (0, 1, 0.2). A search that took the others for enemies would not
/// hand over.
class Handover final : public PlainGame<Handover, int> {
 public:
  Spaces spaces() const override { return {{{"player", DataType::uint8, {1}}}, 2, 3, false}; }
  void reset(uint64_t /*seed*/) override { state_ = 0; }
  int player() const override { return state_; }
  void observe(std::span<uint8_t> frame) const override { frame[0] = state_; }
  Outcome step(int action) override {
    if (state_ == 2 && action == 0) return {{1, 0}, true, false, 0, {0.5F}};
    if (state_ == 2) return {{0, 1}, true, false, 0, {0.2F}};
    if (action == 0) return {{0.3F, 0}, true};
    state_ = 2;
    return {};
  }
};

/// The first player takes a draw, or a gain that looks larger. After that the second has many
/// harmless replies, and one that wins at once. The other games go on for ever.
class Trap final : public PlainGame<Trap, int> {
 public:
  static constexpr int kReplies = 200, kDraw = 0, kBait = 1;

  Spaces spaces() const override { return {{{"moves", DataType::uint8, {1}}}, kReplies, 2}; }
  void reset(uint64_t /*seed*/) override { state_ = 0; }
  int player() const override { return state_ % 2; }
  void observe(std::span<uint8_t> frame) const override { frame[0] = state_; }
  void mask(std::span<uint8_t> legal) const override {
    for (int action = 0; action < kReplies; ++action)
      legal[action] = state_ == 1 || action <= kBait ? 1 : 0;
  }
  Outcome step(int action) override {
    const int move = state_++;
    if (move == 0) return action == kDraw ? Outcome{.terminated = true} : Outcome{{0.5F, -0.5F}};
    return move == 1 && action == kReplies - 1 ? Outcome{{-1, 1}, true} : Outcome{};
  }
};

/// The first player ends the game with a sure 0.3, or with a toss that pays `usual` three times in
/// four, and otherwise its opposite. The toss is the top two bits of the seed.
class Gamble final : public PlainGame<Gamble, uint64_t> {
 public:
  Gamble(float usual, uint64_t unusual_quarter)
      : usual_(usual), unusual_quarter_(unusual_quarter) {}

  Spaces spaces() const override { return {{{"nothing", DataType::uint8, {1}}}, 2, 2}; }
  void reset(uint64_t seed) override { state_ = seed; }
  bool reseed(uint64_t seed) override {
    state_ = seed;
    return true;
  }
  void observe(std::span<uint8_t> frame) const override { frame[0] = 0; }
  Outcome step(int action) override {
    const uint64_t quarter = state_ >> 62;
    const float toss = quarter == unusual_quarter_ ? -usual_ : usual_;
    const float reward = action == 0 ? 0.3F : toss;
    return {{reward, -reward}, true};
  }

 private:
  float usual_;
  uint64_t unusual_quarter_;
};

struct Switches {
  uint8_t set;    // one bit for each switch
  uint8_t first;  // the one that was set first
};

/// Two players set n switches in turn, which has n! orders and only 2ⁿ positions. The first
/// player then wins, or with `order_matters` only after beginning with kWinningStart, which the
/// observation does not show.
class SwitchBoard final : public PlainGame<SwitchBoard, Switches> {
 public:
  static constexpr int kWinningStart = 3;

  SwitchBoard(int switches, bool order_matters)
      : switches_(switches), order_matters_(order_matters) {}

  Spaces spaces() const override { return {{{"set", DataType::uint8, {1}}}, switches_, 2}; }
  void reset(uint64_t /*seed*/) override { state_ = {}; }
  int player() const override { return std::popcount(state_.set) % 2; }
  void observe(std::span<uint8_t> frame) const override { frame[0] = state_.set; }
  bool set_position(std::span<const uint8_t> frame) override {
    state_.set = frame[0];
    return !order_matters_;
  }
  void mask(std::span<uint8_t> legal) const override {
    for (int action = 0; action < switches_; ++action)
      legal[action] = (state_.set & (1 << action)) == 0 ? 1 : 0;
  }
  Outcome step(int action) override {
    if (state_.set == 0) state_.first = action;
    state_.set |= 1 << action;
    if (std::popcount(state_.set) < switches_) return {};
    const float reward = !order_matters_ || state_.first == kWinningStart ? 1 : -1;
    return {{reward, -reward}, true};
  }

 private:
  int switches_;
  bool order_matters_;
};

/// Searches a game's real rules with a network that knows nothing.
struct UntrainedSearch {
  explicit UntrainedSearch(const Game& game, const char* algorithm = "gumbel")
      : settings(settings_with("cartpole", {"network.real_rules=true", "search.simulations=500",
                                            fmt::format("search.algorithm={}", algorithm)})),
        spec(settings.network, game.spaces(), 1) {
    model->load(initial_weights(spec.layout, 0));
  }
  FrameHistory history_of(const Game& game) const {
    std::vector<uint8_t> frame(spec.input.frame_bytes());
    game.observe(frame);
    FrameHistory history(spec.input);
    history.push(frame, kNoAction);
    return history;
  }
  SearchResult training_search(const Game& game) const {
    Planner planner({spec, *model, settings.search}, 1);
    planner.add(history_of(game), legal_moves(game), game.clone(), Random(0, Stream::game_copies));
    return planner.search()[0];
  }
  SearchResult long_search(const Game& game, const Budget& budget) {
    return long_planner.plan(history_of(game), legal_moves(game), game.clone(),
                             Random(0, Stream::game_copies), budget);
  }

  Settings settings;
  ModelSpec spec;
  std::unique_ptr<Model> model = make_simd_model(spec);
  ThreadPool pool{3};
  LongPlanner long_planner{{spec, *model, settings.search}, pool};
};

int total_visits(const std::vector<int>& visits) {
  return std::reduce(visits.begin(), visits.end());
}

TEST(SeveralPlayers, EachSeeksItsOwnReturn) {
  const Handover game;
  for (const SearchResult& result : {UntrainedSearch(game).training_search(game),
                                     UntrainedSearch(game, "puct").training_search(game),
                                     UntrainedSearch(game).long_search(game, {500})}) {
    EXPECT_EQ(result.action, 1);
    EXPECT_FLOAT_EQ(result.q[0], 0.3F);
    EXPECT_GT(result.q[1], 0.75F);
  }
}

TEST(SeveralPlayers, TheSearchValuesThePositionForEachPlayer) {
  const Handover game;
  const SearchResult result = UntrainedSearch(game).training_search(game);
  EXPECT_NEAR(result.player_values[1], 0, 0.15);
  EXPECT_NEAR(result.player_values[2], 0.5, 0.1);
}

TEST(LongSearch, FindsTheBestMoveWherePlayersDoNotAlternate) {
  ExtraTurns game;
  for (uint64_t seed = 0; seed < ExtraTurns::kMostStones; ++seed) {
    game.reset(seed);
    const SearchResult result = UntrainedSearch(game).long_search(game, {3000});
    EXPECT_EQ(minimax(game, result.action), minimax(game)) << seed;
    EXPECT_FLOAT_EQ(result.q[result.action], minimax(game)) << seed;
    EXPECT_FLOAT_EQ(result.root_value, minimax(game)) << seed;
    EXPECT_EQ(total_visits(result.visits), 3000);
  }
}

TEST(LongSearch, SeesAWinningReplyThatItsSimulationsWouldNeverReach) {
  const Trap game;
  const SearchResult result = UntrainedSearch(game).long_search(game, {120});
  EXPECT_EQ(result.action, Trap::kDraw);
  EXPECT_FLOAT_EQ(result.q[Trap::kBait], -0.5F);
}

TEST(LongSearch, ProvesThroughTranspositionsWhatATreeOfItsSizeCouldNot) {
  SwitchBoard game(8, false);
  UntrainedSearch search(game);
  const SearchResult first = search.long_search(game, {600});
  EXPECT_EQ(first.root_value, 1);
  EXPECT_EQ(total_visits(first.visits), 600);
  game.step(first.action);
  EXPECT_EQ(search.long_search(game, {600}).root_value, -1);
}

TEST(LongSearch, KeepsPositionsApartThatOnlyLookAlike) {
  const SwitchBoard game(5, true);
  const SearchResult result = UntrainedSearch(game).long_search(game, {3000});
  EXPECT_EQ(result.action, SwitchBoard::kWinningStart);
  for (int action = 0; action < 5; ++action)
    EXPECT_EQ(result.q[action] > 0, action == SwitchBoard::kWinningStart) << action;
}

TEST(LongSearch, IsNotMisledByItsFirstRandomOutcome) {
  // In one of these four games, the first toss that the search sees is the unusual one.
  for (uint64_t unusual_quarter = 0; unusual_quarter < 4; ++unusual_quarter) {
    for (const float usual : {1.0F, -1.0F}) {
      const Gamble game(usual, unusual_quarter);
      const SearchResult result = UntrainedSearch(game).long_search(game, {2000});
      EXPECT_EQ(result.action, usual > 0 ? 1 : 0) << unusual_quarter;
      EXPECT_NEAR(result.q[1], usual / 2, 0.2) << unusual_quarter;
    }
  }
}

TEST(LongSearch, IsUsedByEvaluationsWithOverAHundredSimulations) {
  const Trap game;
  const UntrainedSearch search(game);
  const auto first_seats_return = [&](int simulations, int threads) {
    ThreadPool pool(threads);
    const EvaluationOptions options{.episodes = 1, .max_steps = 1, .move_budget = {simulations}};
    SearchSettings settings = search.settings.search;
    settings.simulations = simulations;
    const EnvironmentSource source = source_of<Trap>();
    return evaluate({search.spec, *search.model, settings}, source, options, pool)->returns[0];
  };
  EXPECT_EQ(first_seats_return(100, 1), 0.5);
  EXPECT_EQ(first_seats_return(101, 1), 0);
  EXPECT_EQ(first_seats_return(101, 3), 0);
}

TEST(LongSearch, ReusesTheSubtreeOfTheMoveThatWasPlayed) {
  ExtraTurns game;
  game.reset(7);
  UntrainedSearch search(game);
  const SearchResult first = search.long_search(game, {1000});
  game.step(first.action);
  // The visit that made the new root went to none of its actions.
  EXPECT_EQ(total_visits(search.long_search(game, {100}).visits),
            first.visits[first.action] - 1 + 100);
  game.reset(7);
  EXPECT_EQ(total_visits(search.long_search(game, {100}).visits), 100);
}

TEST(LongSearch, StopsAtTheFirstLimitThatItReaches) {
  ExtraTurns game;
  game.reset(7);
  EXPECT_EQ(total_visits(UntrainedSearch(game).long_search(game, {50, 1000.0}).visits), 50);
  EXPECT_LT(total_visits(UntrainedSearch(game).long_search(game, {100'000'000, 0.01}).visits),
            100'000'000);
}

TEST(Session, SearchesAThreePlayerGameWithoutChangingIt) {
  const TemporaryFolder folder;
  const Agent agent =
      train([] { return std::make_unique<Handover>(); }, {.out = folder / "run",
                                                          .settings = {"network.real_rules=true"},
                                                          .env_steps = 3000,
                                                          .on_message = [](const std::string&) {}});
  Handover game;
  Session session = agent.session();
  const Plan plan = session.plan(game, 300);
  EXPECT_EQ(total_visits(plan.visits), 300);
  EXPECT_NEAR(plan.q[1], 1, 0.1);
  EXPECT_EQ(plan.action, 1);
  EXPECT_EQ(game.player(), 0);
  game.step(1);
  EXPECT_EQ(session.act(game, 0.01), 0);
  EXPECT_REFUSED(session.act(game, -1.0), "positive number of seconds");
  EXPECT_REFUSED(session.act(ExtraTurns()), "the agent was trained on");
}

}  // namespace
}  // namespace muzero
