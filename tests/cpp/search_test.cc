#include "search/search.h"

#include <atomic>
#include <nlohmann/json.hpp>
#include <numeric>

#include "env/line_game.h"
#include "helpers.h"
#include "toy_games.h"

namespace {
std::atomic<size_t> allocations = 0;
}

// A sanitizer has an allocator of its own, and calls this hook for each allocation.
extern "C" void __sanitizer_malloc_hook(const volatile void* /*memory*/, size_t /*size*/) {
  ++allocations;
}

#ifndef MUZERO_SANITIZED
void* operator new(size_t size) {
  ++allocations;
  void* memory = std::malloc(std::max<size_t>(size, 1));
  if (memory == nullptr) throw std::bad_alloc();
  return memory;
}
[[gnu::noinline]] void operator delete(void* memory) noexcept { std::free(memory); }
[[gnu::noinline]] void operator delete(void* memory, size_t /*size*/) noexcept {
  std::free(memory);
}
#endif

namespace muzero {
namespace {

using Json = nlohmann::json;
using Table = std::vector<std::vector<float>>;
using Mask = std::vector<uint8_t>;

/// A model given as tables. An input is a state's number.
struct TableModel final : Evaluator {
  std::vector<std::vector<int>> next_state;
  Table reward, discount, logits;
  std::vector<float> value;
  std::vector<int> slots = std::vector<int>(100'000);

  int actions() const { return static_cast<int>(logits[0].size()); }
  void predict(int row, int slot, int state, Predictions& out) {
    slots[slot] = state;
    out.value[row] = value[state];
    std::ranges::copy(logits[state], &out.logits[row * logits[0].size()]);
  }
  void initial(int rows, const float* inputs, Predictions& out) override {
    for (int row = 0; row < rows; ++row) predict(row, row, static_cast<int>(inputs[row]), out);
  }
  void recurrent(std::span<const int> parents, std::span<const int> taken,
                 std::span<const int> children, Predictions& out) override {
    for (int row = 0; row < std::ssize(parents); ++row) {
      const int state = slots[parents[row]];
      out.reward[row] = reward[state][taken[row]];
      out.discount[row] = discount[state][taken[row]];
      predict(row, children[row], next_state[state][taken[row]], out);
    }
  }
  std::vector<float> latent(int slot) override { return {static_cast<float>(slots[slot])}; }
};

TableModel random_model(int actions, uint64_t seed) {
  constexpr int kStates = 20;
  Random random(seed, Stream::check);
  TableModel model;
  model.next_state.resize(kStates);
  model.reward = model.discount = model.logits = Table(kStates);
  for (int state = 0; state < kStates; ++state) {
    model.value.push_back(static_cast<float>(random.normal()));
    for (int action = 0; action < actions; ++action) {
      model.next_state[state].push_back(random.below(kStates));
      model.reward[state].push_back(static_cast<float>(random.normal()));
      model.discount[state].push_back(random.below(2) == 0 ? 0.9F : -0.9F);
      model.logits[state].push_back(static_cast<float>(random.normal()));
    }
  }
  return model;
}

/// The real rules as a model, with a uniform policy and a value of zero everywhere.
struct ExactModel final : Evaluator {
  explicit ExactModel(const Game& root) : slots(100'000) { slots[0] = root.clone(); }

  void initial(int /*rows*/, const float* /*inputs*/, Predictions& out) override {
    out.value[0] = 0;
  }
  void recurrent(std::span<const int> parents, std::span<const int> taken,
                 std::span<const int> children, Predictions& out) override {
    const Game& parent = *slots[parents[0]];
    slots[children[0]] = parent.clone();
    Game& child = *slots[children[0]];
    const Outcome outcome = child.step(taken[0]);
    out.reward[0] = outcome.rewards[parent.player()];
    out.discount[0] = child.player() == parent.player() ? 1 : -1;
    out.kind = {outcome.ended() ? NodeKind::terminal : NodeKind::decision};
    out.legal = legal_moves(child);
  }
  std::vector<float> latent(int /*slot*/) override { return {}; }

  std::vector<std::unique_ptr<Game>> slots;
};

std::vector<SearchResult> search(Evaluator& model, int actions, const SearchSettings& settings,
                                 const std::vector<float>& roots, const Mask& legal = {},
                                 std::vector<Random> noise = {}) {
  const int trees = static_cast<int>(roots.size());
  Predictions predictions(trees, actions);
  model.initial(trees, roots.data(), predictions);
  const std::unique_ptr<Search> searcher = Search::create(settings, actions, trees);
  const std::span<const SearchResult> results =
      searcher->run(model, trees, predictions, legal, noise);
  return {results.begin(), results.end()};
}

SearchResult search(TableModel& model, const SearchSettings& settings, const Mask& legal = {}) {
  return search(model, model.actions(), settings, {0}, legal)[0];
}

/// Spreads a case's actions over `spread` times as many ids. The ids between get a negligible
/// prior.
void check_case(const Json& given, int spread) {
  TableModel model;
  const auto widened = [&]<class T>(const Json& row, T filler) {
    std::vector<T> wide(row.size() * spread, filler);
    for (size_t i = 0; i < row.size(); ++i) wide[i * spread] = row[i].get<T>();
    return wide;
  };
  const Json& tables = given["model"];
  tables["value"].get_to(model.value);
  for (size_t state = 0; state < model.value.size(); ++state) {
    model.next_state.push_back(widened(tables["next_state"][state], 0));
    model.reward.push_back(widened(tables["reward"][state], 0.0F));
    model.discount.push_back(widened(tables["discount"][state], 0.0F));
    model.logits.push_back(widened(tables["logits"][state], -1000.0F));
  }
  const std::vector<bool> allowed = widened(given["legal"], false);
  const SearchResult result =
      search(model,
             {.algorithm = given["policy"] == "puct" ? "puct" : "gumbel",
              .simulations = given["simulations"],
              .candidates = given.value("candidates", 16),
              .value_bounds = given.value("value_bounds", std::vector<double>())},
             Mask(allowed.begin(), allowed.end()));
  const Json& expected = given["expected"];
  EXPECT_EQ(result.visits, widened(expected["visits"], 0));
  EXPECT_NEAR(result.root_value, expected["root_value"].get<double>(), 1e-4);
  for (size_t action = 0; action < expected["q"].size(); ++action) {
    if (expected["visits"][action] > 0) {
      EXPECT_NEAR(result.q[action * spread], expected["q"][action].get<double>(), 1e-4);
    }
    if (!expected.contains("action")) continue;
    EXPECT_EQ(result.action, expected["action"].get<int>() * spread);
    EXPECT_NEAR(result.policy[action * spread], expected["improved_policy"][action].get<double>(),
                1e-4);
  }
}

TEST(Gumbel, ScalingByDeviationSeesSmallRewardsBesideAHugePenalty) {
  const auto log_odds_of_best = [](QScaling scaling, float unit) {
    TableModel model;
    model.next_state = {{0, 0, 0}};
    model.reward = {{unit, 0, -1000 * unit}};
    model.discount = {{0, 0, 0}};
    model.logits = {{0, 0, -15}};
    model.value = {0};
    const auto search =
        Search::create({.simulations = 3, .gumbel_scale = 0.01, .gumbel_scaling = scaling}, 3, 1);
    Predictions root(1, 3);
    model.initial(1, std::array{0.0F}.data(), root);
    const std::vector<float> policy = search->run(model, 1, root, {}, {})[0].policy;
    return std::log(policy[0] / policy[1]);
  };
  EXPECT_LT(log_odds_of_best(QScaling::range, 1), 0.001);
  // The two likely actions are two mean deviations apart, and the scale is (50 + 1) × 0.01.
  for (const float unit : {1e-9F, 1.0F, 1e9F})
    EXPECT_NEAR(log_odds_of_best(QScaling::deviation, unit), 2 * 0.51, 0.01);
}

TEST(Gumbel, ThePriorTakesItsShareOfTheTargetValue) {
  TableModel model;
  model.next_state = {{0, 0, 0}};
  model.reward = {{8, 0, 100}};
  model.discount = {{0, 0, 0}};
  model.logits = {{0, std::log(3.0F), 0}};
  model.value = {0};
  // The improved policy is sure of the 8, which the prior takes a quarter of the time.
  for (const auto& [share, value] : {std::pair(0.0, 8), {0.5, 5}, {1.0, 2}}) {
    const SearchSettings settings{.simulations = 2, .gumbel_scale = 1, .prior_value_share = share};
    EXPECT_NEAR(search(model, settings, {1, 1, 0}).target_value, value, 1e-4);
  }
}

TEST(Search, MatchesTheReferenceCases) {
  const Json cases = Json::parse(read_source_file("tests/data/search_cases.json"));
  ASSERT_EQ(cases.size(), 9);
  for (const Json& given : cases) check_case(given, 1);
}

TEST(Search, SparseIdsAmongThousandsOfActionsMatchTheReferenceCases) {
  int checked = 0;
  for (const Json& given : Json::parse(read_source_file("tests/data/search_cases.json"))) {
    // Extra actions would widen the range of Q values at a Gumbel node whose actions were all
    // visited. That never happens in the cases with 18 actions.
    if (given["policy"] != "puct" && given["legal"].size() != 18) continue;
    check_case(given, 667);
    ++checked;
  }
  EXPECT_GT(checked, 0);
}

class EachRule : public testing::TestWithParam<std::string> {
 protected:
  static SearchSettings with(int simulations) {
    return {.algorithm = GetParam(), .simulations = simulations};
  }

  static void expect_best_play(const Game& game, int simulations) {
    ExactModel model(game);
    SearchSettings settings = with(simulations);
    // With all values zero, Gumbel's usual scale would stay with the first move that ever won.
    settings.gumbel_scale = 0.01;
    const SearchResult result =
        search(model, game.spaces().actions, settings, {0}, legal_moves(game))[0];
    EXPECT_EQ(minimax(game, result.action), minimax(game));
    // A Q is a mean over exploring visits too, so it only leans to the true result.
    const float q = result.q[result.action];
    int predicted_result = 0;
    if (q > 0.35F) predicted_result = 1;
    if (q < -0.35F) predicted_result = -1;
    EXPECT_EQ(predicted_result, minimax(game)) << q;
  }
};
INSTANTIATE_TEST_SUITE_P(Search, EachRule, testing::ValuesIn(search_algorithms()),
                         [](const auto& info) { return info.param; });

TEST_P(EachRule, AgreesWithNegamaxOnAnExactModel) {
  Random random(1, Stream::check);
  for (int position = 0; position < 40; ++position) {
    TicTacToe game;
    for (int move = 0; move < 3 + position % 2; ++move)
      game.step(random_legal_action(legal_moves(game), random));
    expect_best_play(game, 3000);
  }
}

TEST_P(EachRule, FindsAWinInOneFromBothSeats) {
  for (const auto& [moves, win] : {std::pair(std::vector{0, 3, 1, 4}, 2), {{0, 3, 1, 4, 8}, 5}}) {
    TicTacToe game;
    for (const int move : moves) game.step(move);
    ExactModel model(game);
    const SearchResult result = search(model, 9, with(200), {0}, legal_moves(game))[0];
    EXPECT_EQ(result.action, win);
    EXPECT_EQ(result.q[win], 1);
  }
}

TEST_P(EachRule, AgreesWithMinimaxWhereTurnsRepeat) {
  for (int seed = 0; seed < ExtraTurns::kMostStones; ++seed) {
    ExtraTurns game;
    game.reset(seed);
    expect_best_play(game, 2000);
  }
}

TEST_P(EachRule, VisitsDoNotDependOnTheScaleOfRewards) {
  for (int seed = 0; seed < 10; ++seed) {
    TableModel model = random_model(5, seed);
    const SearchResult before = search(model, with(60));
    for (float& value : model.value) value *= 100;
    for (std::vector<float>& row : model.reward) {
      for (float& reward : row) reward *= 100;
    }
    EXPECT_EQ(search(model, with(60)).visits, before.visits);
  }
}

TEST_P(EachRule, BacksUpDiscountedReturnsAlongAChain) {
  TableModel model;
  model.next_state = {{1}, {2}, {3}, {3}};
  model.reward = {{1}, {2}, {3}, {0}};
  model.discount = Table(4, {0.5});
  model.logits = Table(4, {0});
  model.value = {0, 0, 0, 0};
  // The returns from the root are 1, then 1 + 2/2, then 1 + 2/2 + 3/4.
  for (const auto& [simulations, sum] : {std::pair(1, 1.0F), {2, 3.0F}, {3, 5.75F}}) {
    const SearchResult result = search(model, with(simulations));
    EXPECT_FLOAT_EQ(result.q[0], sum / simulations);
    EXPECT_FLOAT_EQ(result.root_value, sum / (simulations + 1));
    EXPECT_FLOAT_EQ(result.target_value, GetParam() == "gumbel" ? result.q[0] : result.root_value);
  }
  SearchSettings shallow = with(3);
  shallow.max_depth = 2;
  EXPECT_FLOAT_EQ(search(model, shallow).q[0], (1 + 2 + 2) / 3.0F);
}

TEST_P(EachRule, ARootAloneEqualsTheSameRootInAnyBatchUnderAnyMask) {
  for (const int actions : {3, 9, 50}) {
    TableModel model = random_model(actions, 3);
    Random random(2, Stream::check);
    std::vector<float> roots;
    std::vector<Random> noise;
    Mask legal;
    for (int tree = 0; tree < 30; ++tree) {
      roots.push_back(static_cast<float>(random.below(20)));
      noise.emplace_back(tree, Stream::move);
      const int surely_legal = random.below(actions);
      for (int action = 0; action < actions; ++action)
        legal.push_back(action == surely_legal || random.below(3) < tree % 3 ? 1 : 0);
    }
    const std::vector<SearchResult> together =
        search(model, actions, with(40), roots, legal, noise);
    for (size_t tree = 0; tree < roots.size(); ++tree) {
      const Mask own(&legal[tree * actions], &legal[tree * actions] + actions);
      const SearchResult alone =
          search(model, actions, with(40), {roots[tree]}, own, {noise[tree]})[0];
      EXPECT_EQ(alone.visits, together[tree].visits);
      EXPECT_EQ(alone.q, together[tree].q);
      EXPECT_EQ(alone.policy, together[tree].policy);
      EXPECT_EQ(own[alone.action], 1);
      EXPECT_TRUE(std::isfinite(alone.target_value));
      EXPECT_NEAR(std::accumulate(alone.policy.begin(), alone.policy.end(), 0.0), 1, 1e-5);
      for (int action = 0; action < actions; ++action) {
        EXPECT_TRUE(own[action] != 0 || (alone.visits[action] == 0 && alone.policy[action] == 0));
      }
    }
  }
}

TEST_P(EachRule, ReuseAllocatesNothingAndKeepsNoState) {
  for (const int actions : {4, 100}) {
    TableModel model = random_model(actions, 4);
    Predictions roots(2, actions);
    const std::unique_ptr<Search> searcher = Search::create(with(50), actions, 2);
    const std::array<float, 3> states{1, 2, 3};
    model.initial(2, states.data(), roots);
    searcher->run(model, 2, roots, {}, {});
    model.initial(2, &states[1], roots);
    const size_t before = allocations;
    const SearchResult& reused = searcher->run(model, 2, roots, {}, {})[0];
    EXPECT_EQ(allocations, before);
    EXPECT_EQ(reused.q, search(model, actions, with(50), {2})[0].q);
    EXPECT_GT(allocations, before);
  }
}

TEST_P(EachRule, WithoutSimulationsPlaysTheLikeliestLegalAction) {
  TableModel model = random_model(3, 5);
  model.logits[0] = {0, 9, std::log(3.0F)};
  const SearchResult result = search(model, with(0), {1, 0, 1});
  EXPECT_EQ(result.action, 2);
  EXPECT_NEAR(result.policy[2], 0.75, 1e-6);
  EXPECT_FLOAT_EQ(result.target_value, model.value[0]);
}

TEST_P(EachRule, RejectsNonFinitePredictionsAndRootsWithoutLegalActions) {
  TableModel model = random_model(3, 6);
  EXPECT_REFUSED(search(model, with(8), {0, 0, 0}), "no legal action");
  for (const float bad : {NAN, INFINITY}) {
    for (Table TableModel::* table :
         {&TableModel::reward, &TableModel::discount, &TableModel::logits}) {
      TableModel broken = model;
      (broken.*table)[0] = {bad, bad, bad};
      EXPECT_REFUSED(search(broken, with(8)), "NaN");
    }
  }
}

TEST(Search, MovesAreDrawnByAPowerOfTheVisits) {
  const SearchResult result{.action = 2, .visits = {1, 0, 3}};
  Random random(7, Stream::check);
  for (const auto& [temperature, share] : {std::pair(1.0, 0.25), {0.5, 0.1}, {0.0, 0.0}}) {
    std::array<int, 3> drawn{};
    for (int i = 0; i < 20'000; ++i) ++drawn[sample_action(result, temperature, random)];
    EXPECT_NEAR(drawn[0] / 20'000.0, share, 0.01);
    EXPECT_EQ(drawn[1], 0);
  }
}

TEST(Search, DirichletNoiseTakesItsShareOfThePrior) {
  TableModel model = random_model(2, 8);
  model.logits[0] = {50, 0};
  std::vector<Random> noise(2000);
  for (size_t i = 0; i < noise.size(); ++i) noise[i] = Random(i, Stream::move);
  double sum = 0, squares = 0;
  for (const SearchResult& result : search(model, 2, {.algorithm = "puct", .simulations = 0},
                                           std::vector<float>(2000), {}, noise)) {
    sum += result.policy[1] / 0.25;
    squares += std::pow(result.policy[1] / 0.25 - 0.5, 2);
  }
  // The mean and variance of Beta(1/4, 1/4).
  EXPECT_NEAR(sum / 2000, 0.5, 0.03);
  EXPECT_NEAR(squares / 2000, 1.0 / 6, 0.01);
}

}  // namespace
}  // namespace muzero
