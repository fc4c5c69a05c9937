#include <nlohmann/json.hpp>
#include <set>

#include "agent/agreement.h"
#include "agent/gradient_agreement.h"
#include "agent/planner.h"
#include "bench/measuring.h"
#include "env/pendulum.h"
#include "env/probe.h"
#include "env/twenty_forty_eight.h"
#include "helpers.h"
#include "pytorch.h"
#include "replay/targets.h"
#include "simd/simd_model.h"
#include "toy_games.h"

namespace muzero {
namespace {

using Floats = std::vector<float>;

template <class State>
std::string saved(const State& state) {
  ByteWriter writer;
  writer(state);
  return writer.bytes();
}

struct Variant {
  explicit Variant(const char* preset, const std::vector<std::string>& assignments = {})
      : settings(settings_with(preset, assignments)),
        source(open_environment(settings.env)),
        spec(settings.network, source.spaces, settings.targets.discount),
        model(make_simd_model(spec)) {
    model->load(random_weights(spec.layout, 0));
  }

  Settings settings;
  EnvironmentSource source;
  ModelSpec spec;
  std::unique_ptr<Model> model;
};

TEST(Pendulum, FollowsGymnasiumStepForStep) {
  const auto recording =
      nlohmann::json::parse(read_source_file("tests/data/pendulum_gymnasium.json"));
  Pendulum game;
  for (int64_t step = 0; step < 200; ++step) {
    // A swing amplifies a difference in the last bit of a sine, so each step starts from
    // Gymnasium's recorded state.
    const auto& states = recording["states"];
    game.restore(saved(PendulumState{states[step][0], states[step][1], step}));
    const Outcome outcome = game.steer(Floats{recording["torques"][step]});
    const auto state = ByteReader(game.save().value_or("")).next<PendulumState>();
    EXPECT_NEAR(state.angle, states[step + 1][0], 1e-12);
    EXPECT_NEAR(state.angular_velocity, states[step + 1][1], 1e-12);
    EXPECT_FLOAT_EQ(outcome.rewards[0], recording["rewards"][step]);
    EXPECT_EQ(outcome.truncated, step == 199);
  }
}

TEST(TwentyFortyEight, ATileMergesOnceAndTheChanceOutcomeIdentifiesTheNewTile) {
  TwentyFortyEight game;
  game.restore(saved(Tiles2048{{1, 1, 2, 0, 1, 1, 1, 1, 3, 0, 3, 3, 1, 2, 1, 2}}));
  const Outcome outcome = game.step(2);
  std::array<uint8_t, 16> expected{2, 2, 0, 0, 2, 2, 0, 0, 4, 3, 0, 0, 1, 2, 1, 2};
  ASSERT_EQ(expected[outcome.chance / 2], 0);
  expected[outcome.chance / 2] = 1 + outcome.chance % 2;
  EXPECT_EQ(ByteReader(game.save().value_or("")).next<Tiles2048>().powers, expected);
  EXPECT_EQ(outcome.rewards[0], 4 + 8 + 16);
  game.restore(saved(Tiles2048{{1, 2, 3, 4}}));
  EXPECT_EQ(legal_moves(game), (std::vector<uint8_t>{0, 1, 0, 0}));
}

TEST(TwentyFortyEight, AnEvaluationReportsTheRealScoreWhileItsSearchSeesClippedRewards) {
  const std::unique_ptr<Environment> environment =
      open_environment({.name = "2048", .clip_rewards = true}).make(1, Purpose::evaluation);
  std::vector steps(1, TimeStep(TwentyFortyEight().spaces()));
  environment->reset(0, 0, steps[0]);
  ASSERT_TRUE(environment->restore(0, saved(Tiles2048{{3, 3, 5, 5}})));
  EXPECT_EQ(environment->clone(0)->step(2).rewards[0], 2);
  environment->step(std::vector{2}, steps);
  EXPECT_EQ(steps[0].outcome.rewards[0], 16 + 64);
}

TEST(TwentyFortyEight, APositionCanBeSetFromItsObservation) {
  const Tiles2048 tiles{{0, 1, 2, 15, 7, 0, 0, 3, 11, 11, 0, 4, 1, 0, 9, 0}};
  TwentyFortyEight game, other;
  game.restore(saved(tiles));
  std::vector<uint8_t> frame(game.spaces().frame_bytes());
  game.observe(frame);
  ASSERT_TRUE(other.set_position(frame));
  EXPECT_EQ(ByteReader(other.save().value_or("")).next<Tiles2048>().powers, tiles.powers);
}

TEST(TwentyFortyEight, ItsSymmetriesCommuteWithItsMoves) {
  const Tiles2048 start{{1, 1, 2, 0, 0, 1, 5, 0, 3, 0, 5, 3, 0, 0, 1, 3}};
  const auto mapped = [](const Tiles2048& tiles, const Symmetry& symmetry) {
    Tiles2048 result{};
    for (int cell = 0; cell < 16; ++cell)
      result.powers[symmetry.outcomes[2 * cell] / 2] = tiles.powers[cell];
    return result;
  };
  const auto afterstate = [](const Tiles2048& tiles, int action) {
    TwentyFortyEight game;
    game.restore(saved(tiles));
    const int chance = game.step(action).chance;
    auto after = ByteReader(game.save().value_or("")).next<Tiles2048>();
    after.powers[chance / 2] = 0;
    return after;
  };
  const std::vector<Symmetry> symmetries = TwentyFortyEight().spaces().symmetries;
  ASSERT_EQ(symmetries.size(), 7);
  for (const Symmetry& symmetry : symmetries) {
    for (int action = 0; action < 4; ++action) {
      EXPECT_EQ(afterstate(mapped(start, symmetry), symmetry.actions[action]).powers,
                mapped(afterstate(start, action), symmetry).powers);
    }
  }
}

TEST(Variants, ARootAloneEqualsTheSameRootInABatch) {
  for (const auto& [preset, assignment] : {std::pair("pendulum", "search.algorithm=gumbel"),
                                           {"pendulum", "search.algorithm=puct"},
                                           {"2048", "search.simulations=50"},
                                           {"2048-stochastic", "search.simulations=50"},
                                           {"2048-stochastic", "search.algorithm=puct"},
                                           {"connect4-alphazero", "network.history=2"},
                                           {"connect4", "search.samples=3"},
                                           {"cartpole", "network.prefix_units=8"}}) {
    const Variant variant(preset, {assignment});
    constexpr int kGames = 5;
    const std::unique_ptr<Environment> environment = variant.source.make(kGames, Purpose::training);
    Planner planner({variant.spec, *variant.model, variant.settings.search}, kGames);
    const auto search = [&](const std::vector<int>& games) {
      std::vector<Random> noise;
      for (const int game : games) {
        TimeStep step(variant.source.spaces);
        environment->reset(game, game, step);
        FrameHistory history(variant.spec.input);
        history.push(step.frame, kNoAction);
        planner.add(history, step, *environment, game, Random());
        noise.emplace_back(0, Stream::move, game);
      }
      const SearchResult result =
          planner.search(noise)[std::ranges::find(games, 2) - games.begin()];
      EXPECT_EQ(result.policy.size(), variant.settings.search.samples > 0
                                          ? variant.settings.search.samples
                                          : variant.spec.actions.count);
      return std::tuple(result.visits, result.q, result.policy, result.samples);
    };
    EXPECT_EQ(search({4, 0, 2, 1, 3}), search({2})) << preset << " " << assignment;
  }
}

/// A planner that has been given the first position of one game of Pendulum.
Planner pendulum_planner(const Variant& variant) {
  Planner planner({variant.spec, *variant.model, variant.settings.search}, 1);
  const ProbeGame game(variant.source);
  FrameHistory history(variant.spec.input);
  history.push(game.now.frame, kNoAction);
  planner.add(history, game.now.legal);
  return planner;
}

TEST(Variants, AGivenContinuousActionGetsTheSameAdvantageAsAnEqualSample) {
  const Variant variant("pendulum", {"search.max_depth=1"});
  Planner planner = pendulum_planner(variant);
  const SearchResult found = planner.search()[0];
  ASSERT_NE(found.advantage(0), found.advantage(1));
  for (size_t edge = 0; edge < found.samples.size(); ++edge)
    EXPECT_NEAR(planner.advantages_of({&found.samples[edge], 1})[0][0], found.advantage(edge),
                1e-4);
}

TEST(Variants, ABlendMovesTheModeTowardsTheBetterSampleOnlyWithoutNoise) {
  const Variant variant("pendulum", {"search.samples=2"});
  const SearchResult found = pendulum_planner(variant).search()[0];
  const float mode = found.samples[0];
  ASSERT_GT(std::abs(found.policy[1] - 0.5), 0.01);
  float action = 0;
  chosen_action(found, {&action, 1});
  EXPECT_NEAR(action, mode + (found.policy[1] - 0.5) * (found.samples[1] - mode), 1e-6);

  Random noise;
  const SearchResult noisy = pendulum_planner(variant).search({&noise, 1})[0];
  chosen_action(noisy, {&action, 1});
  EXPECT_EQ(action, noisy.samples[noisy.action]);
}

TEST(Variants, ASearchThatPrefersNoSampleBlendsThemIntoTheMode) {
  const Variant variant("pendulum", {"search.gumbel_scale=0"});
  const SearchResult found = pendulum_planner(variant).search()[0];
  ASSERT_EQ(found.blend.size(), 1);
  EXPECT_NEAR(found.blend[0], found.samples[0], 1e-6);
}

TEST(Variants, ChanceNodesAverageMoreOutcomesThanThereAreActions) {
  /// After action a, outcome c pays a × c, and is the likelier the higher it is.
  struct Lottery final : Evaluator {
    void initial(int /*rows*/, const float* /*inputs*/, Predictions& /*out*/) override {}
    void recurrent(std::span<const int> parents, std::span<const int> taken,
                   std::span<const int> children, Predictions& out) override {
      last[children[0]] = taken[0];
      out.reward[0] = taken[0] < 4 ? 99 : static_cast<float>(last[parents[0]] * (taken[0] - 4));
      out.discount[0] = 0;
      for (int i = 0; i < 36; ++i) out.logits[i] = i < 4 ? 0 : std::log(static_cast<float>(i - 3));
    }
    std::vector<float> latent(int /*slot*/) override { return {}; }
    std::vector<int> last = std::vector<int>(5000);
  };
  const Variant variant("2048-stochastic");
  ChanceEvaluator evaluator(variant.spec, std::make_unique<Lottery>());
  std::vector<uint8_t> legal(36);
  std::fill_n(legal.begin(), 4, 1);
  const std::unique_ptr<Search> search = Search::create({.simulations = 4000}, 36, 1);
  const SearchResult& result = search->run(evaluator, 1, Predictions(1, 36), legal, {})[0];
  EXPECT_EQ(result.action, 3);
  for (int action = 0; action < 4; ++action) EXPECT_NEAR(result.q[action], action * 62.0 / 3, 0.6);
}

TEST(Variants, BackEndsAgreeOnValuePrefixesAndContinuousActions) {
  REQUIRE_PYTORCH();
  for (const auto& [preset, assignment] :
       {std::pair("cartpole", "network.prefix_units=8"), {"pendulum", "network.prefix_units=8"}}) {
    const Variant variant(preset, {assignment, "network.prefix_horizon=2"});
    for (const bool fixed_shape : {false, true}) {
      const std::unique_ptr<Model> reference =
          torch_backend().make_model(variant.spec, {.cuda_graph = fixed_shape});
      reference->load(random_weights(variant.spec.layout, 0));
      const auto inputs = random_numbers(size_t{7} * variant.spec.input.size(), 0);
      for (const auto& [tensor, error] :
           compare_outputs(variant.spec, unrolled_outputs(variant.spec, *variant.model, inputs),
                           unrolled_outputs(variant.spec, *reference, inputs))) {
        EXPECT_LT(error, kAgreementTolerance) << preset << " " << tensor;
      }
    }
  }
}

/// An episode whose rewards are 1, 2, 3, … and whose search values are 10, 20, 30, …
Episode counting_episode(const Variant& variant, int length) {
  Episode episode{.ending = Ending::terminated};
  const int actions = variant.spec.actions.count;
  for (int i = 0; i < length; ++i) {
    std::vector<uint8_t> frame(variant.spec.input.frame_bytes());
    frame[0] = 1;
    Floats policy(actions);
    policy[0] = 1;
    episode.add({.value = static_cast<float>(10 * i + 10), .chance = static_cast<uint16_t>(20 + i)},
                frame, policy, std::vector<uint8_t>(actions, 1));
    episode.add_rewards(variant.spec.players, static_cast<float>(i + 1));
  }
  return episode;
}

Batch row_of(const Variant& variant, const Episode& episode, int64_t updates = 0,
             uint64_t seed = 0) {
  Batch batch(variant.spec, 1, variant.settings.targets.unroll_steps);
  Random random(seed, Stream::sample);
  write_row(episode, 0, variant.spec, variant.settings.targets, 1, random, 0, batch, updates);
  return batch;
}

TEST(VariantTargets, AnAfterstateHasTheActionsValueAndTheOutcomeHasTheReward) {
  const Variant variant("2048-stochastic", {"train.discount=1", "train.td_steps=1",
                                            "train.unroll_steps=2", "train.symmetries=false"});
  Episode episode = counting_episode(variant, 5);
  episode.moves[0].explored = true;
  const Batch batch = row_of(variant, episode);
  EXPECT_EQ(column_of(batch, "action"), (Floats{0, 24, 0, 25}));
  EXPECT_EQ(column_of(batch, "value"), (Floats{10, 21, 32, 32, 43}));
  EXPECT_EQ(column_of(batch, "reward"), (Floats{0, 1, 0, 2}));
  EXPECT_EQ(column_of(batch, "reward weight")[0], 0);
  EXPECT_EQ(column_of(batch, "policy")[36 + 24], 1);
}

TEST(VariantTargets, ValuePrefixesSumRewardsAndOldEpisodesGetShorterTdSteps) {
  const Variant variant("cartpole", {"train.discount=1", "train.td_steps=3", "train.unroll_steps=5",
                                     "network.prefix_units=4", "network.prefix_horizon=3",
                                     "train.td_shrink_updates=10", "train.search_value_after=50",
                                     "train.search_value_age=60"});
  const Episode episode = counting_episode(variant, 9);
  EXPECT_EQ(column_of(row_of(variant, episode), "reward"), (Floats{1, 3, 6, 4, 9}));
  for (const auto& [updates, target] : {std::pair(9, 46), {10, 33}, {59, 21}, {60, 10}})
    EXPECT_EQ(column_of(row_of(variant, episode, updates), "value")[0], target);
}

TEST(VariantTargets, ASymmetryMovesTheBoardThePolicyAndTheActionTogether) {
  const Variant variant("tictactoe", {"train.symmetries=true"});
  std::set<int> corners;
  for (int seed = 0; seed < 50; ++seed) {
    const Batch batch = row_of(variant, counting_episode(variant, 3), 0, seed);
    const auto corner = static_cast<size_t>(column_of(batch, "action")[0]);
    EXPECT_EQ(column_of(batch, "observation")[3 * corner], 1);
    EXPECT_EQ(column_of(batch, "policy")[corner], 1);
    corners.insert(static_cast<int>(corner));
  }
  EXPECT_EQ(corners, (std::set{0, 2, 6, 8}));
}

TEST(VariantTargets, AugmentationShiftsWithEdgePaddingAndScalesIntensity) {
  const Variant variant("tictactoe", {"train.augment_shift=1", "train.augment_intensity=0.1"});
  std::set<int64_t> lit_counts;
  for (int seed = 0; seed < 50; ++seed) {
    const Floats inputs =
        column_of(row_of(variant, counting_episode(variant, 3), 0, seed), "observation");
    lit_counts.insert(std::ranges::count_if(
        inputs, [](float value) { return value > 0.79 && value < 1.21 && value != 1; }));
  }
  EXPECT_EQ(lit_counts, (std::set<int64_t>{0, 1, 2, 4}));
}

}  // namespace
}  // namespace muzero
