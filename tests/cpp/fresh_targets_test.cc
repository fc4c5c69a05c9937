// λ-returns, reanalysed stretches and the replay's window.

#include <map>

#include "core/columns.h"
#include "episodes.h"
#include "helpers.h"
#include "selfplay/reanalysis.h"

namespace muzero {
namespace {

TEST(RewardOffset, SubtractsTheSameReturnFromEveryEpisode) {
  for (const RewardOffset offset : {RewardOffset{8, 0, 0.5}, {8, 3, 0.5}, {-8, 3, 1}}) {
    for (int length = 1; length <= 5; ++length) {
      double discounted = 0;
      double total = 0;
      for (int move = 0; move < length; ++move) {
        const double taken = 1 - offset.net(1, move, move + 1 == length);
        discounted += std::pow(offset.discount, move) * taken;
        total += taken;
      }
      EXPECT_DOUBLE_EQ(discounted, offset.value_from(0));
      EXPECT_DOUBLE_EQ(total, offset.taken_from(length, true));
    }
  }
  EXPECT_EQ((RewardOffset{8, 0, 0.5}.value_from(7)), 16);
  EXPECT_EQ((RewardOffset{8, 3, 0.5}.value_from(1)), 12);
  EXPECT_EQ((RewardOffset{8, 3, 0.5}.taken_from(5, false)), 24);
}

// In `episode_of`, the values of the positions are 10, 20, 30 and so on.
TEST(LambdaReturns, MixTheNStepValues) {
  const Episode episode = episode_of({1, 2, 3}, Ending::terminated);
  const auto n_step = [&](int steps) { return episode.value_target(0, steps, 0.5); };
  EXPECT_FLOAT_EQ(episode.lambda_return(0, 10, 0.5, 0.5, false),
                  0.5F * n_step(0) + 0.25F * n_step(1) + 0.125F * n_step(2) + 0.125F * n_step(3));
  EXPECT_FLOAT_EQ(episode.lambda_return(0, 1, 0.5, 0.5, false),
                  0.5F * n_step(0) + 0.5F * n_step(1));
  EXPECT_FLOAT_EQ(episode.lambda_return(0, 10, 0.5, 0, true), n_step(1));
}

TEST(LambdaReturns, WithLambdaOneAreNStepValuesForEitherPlayer) {
  for (const Ending ending : {Ending::terminated, Ending::truncated}) {
    const Episode episode = episode_of({1, 2, 3, 4}, ending, 2);
    for (int move = 0; move < 4; ++move) {
      EXPECT_FLOAT_EQ(episode.lambda_return(move, 3, 0.5, 1, false),
                      episode.value_target(move, 3, 0.5));
    }
  }
}

TEST(LambdaReturns, ContinuePastARandomMoveOnlyIfItTurnedOutWell) {
  const auto first_value = [](float reward_of_random_move) {
    Episode episode = episode_of({0, reward_of_random_move}, Ending::terminated);
    episode.moves[1].explored = true;
    return episode.lambda_return(0, 10, 1, 1, false);
  };
  EXPECT_EQ(first_value(-100), 20);
  EXPECT_EQ(first_value(100), 100);
}

TEST(LambdaReturns, SubtractTheAdvantageOfLaterMoves) {
  Episode episode = episode_of({0, 12}, Ending::terminated);
  episode.moves[1].advantage = -5;
  // The search expected 20 - 5 of the second move, which gave 3 less.
  EXPECT_EQ(episode.lambda_return(0, 10, 1, 1, false), 20 - 3);
  EXPECT_EQ(episode.lambda_return(1, 10, 1, 1, true), 12);
}

Revision revision_of(int64_t position, int moves) {
  return {position,
          7,
          std::vector<float>(moves, -1),
          std::vector<float>(size_t{2} * moves, 0.5),
          {},
          std::vector<float>(moves)};
}

TEST(LambdaReturns, StopAtAnActionThatReanalysisWouldNotTake) {
  Episode episode = episode_of({0, -1000}, Ending::terminated);
  const auto first_value_with = [&](const std::vector<float>& policy) {
    episode.revise(1, 20, policy, {});
    return episode.lambda_return(0, 10, 1, 1, false);
  };
  EXPECT_EQ(first_value_with({0.7, 0.3}), -1000);
  EXPECT_EQ(first_value_with({1, 0}), 20);

  episode.action_vectors = {0, 0.5};
  episode.samples.resize(4);
  episode.revise(1, 20, std::vector<float>{0.5, 0.5}, std::vector<float>{0.4, 0.7});
  EXPECT_EQ(episode.moves[1].off_policy, 0);
  episode.revise(1, 20, std::vector<float>{0.5, 0.5}, std::vector<float>{-0.8, -0.7});
  EXPECT_GT(episode.moves[1].off_policy, 250);
}

TEST(Window, HoldsThePositionsThatWereSearchedLastAndIsSaved) {
  const ReplaySettings settings{.capacity = 100, .window = 5};
  Replay replay(settings, 1);
  replay.add(episode_of(std::vector<float>(20, 1), Ending::terminated));
  replay.revise(revision_of(4, 3));
  Replay restored(settings, 1);
  restored.restore_chunk(0, replay.next_chunk(0));
  restored.restore(from_columns<StoredReplay>(to_columns(replay.save())));
  for (const Replay* drawn_from : {&replay, &restored}) {
    std::map<int, float> values;
    Random random(0, Stream::sample);
    for (int i = 0; i < 200; ++i) {
      const Replay::Draw draw = drawn_from->draw_to_learn(random);
      values[draw.move] = draw.episode->moves[draw.move].value;
    }
    EXPECT_EQ(values, (std::map<int, float>{{4, -1}, {5, -1}, {6, -1}, {18, 190}, {19, 200}}));
  }
}

TEST(Window, AnEntryPastItsEpisodeIsRefused) {
  Replay replay({.window = 5}, 1);
  replay.add(episode_of({1, 2}, Ending::terminated));
  Replay restored({.window = 5}, 1);
  restored.restore_chunk(0, replay.next_chunk(0));
  StoredReplay damaged = replay.save();
  damaged.window.back().moves_later = 1;
  EXPECT_REFUSED(restored.restore(damaged), "window");
}

TEST(Window, TargetsStopWhereTheReanalysedStretchEnds) {
  Replay replay({.window = 2}, 1);
  const Episode& episode = *replay.add(episode_of(std::vector<float>(8, 1), Ending::terminated));
  replay.revise(revision_of(0, 2));
  const ModelSpec spec(load_settings("cartpole").network, {{{"x", DataType::uint8, {1}}}, 2}, 1);
  const TargetSettings settings{
      .discount = 1, .unroll_steps = 2, .td_lambda = 0.5, .loss_weights = {.value = 1}};
  Batch batch(spec, 1, 2);
  Random random;
  write_row(episode, 0, spec, settings, 1, random, 0, batch);
  EXPECT_EQ(column_of(batch, "value"), (std::vector<float>{-0.5, -1, 0}));
  EXPECT_EQ(column_of(batch, "value weight"), (std::vector<float>{1, 0.5, 0}));
  EXPECT_EQ(column_of(batch, "policy weight"), (std::vector<float>{1, 0.5, 0}));
  EXPECT_EQ(column_of(batch, "reward weight"), (std::vector<float>{0.5, 0.5}));
}

TEST(Reanalysis, StretchesCoverEveryMoveEquallyOften) {
  Replay replay({}, 1);
  replay.add(episode_of(std::vector<float>(30, 1), Ending::terminated));
  const InputLayout input({{{"x", DataType::uint8, {1}}}, 2}, {});
  FrameHistory history(input);
  std::vector<uint8_t> legal(2);
  std::vector<int> counts(30);
  for (uint64_t number = 0; number < 20'000; ++number) {
    const ReanalysisRequest request = draw_request(replay, input, 0, number, 8);
    for (int move = 0; move < request.moves; ++move) {
      read_request(request, move, input, history, legal);
      ASSERT_EQ(history.latest()[0], request.position + move);
      ++counts[request.position + move];
    }
  }
  EXPECT_LT(std::ranges::max(counts), 1.1 * std::ranges::min(counts));
}

}  // namespace
}  // namespace muzero
