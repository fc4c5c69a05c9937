#include <set>

#include "core/columns.h"
#include "episodes.h"
#include "helpers.h"
#include "replay/sampler.h"

namespace muzero {
namespace {

using Floats = std::vector<float>;

Floats first(int count, const Floats& numbers) {
  return {numbers.begin(), numbers.begin() + count};
}

Batch row_of(const Episode& episode, int move, int td_steps, float discount, int players = 1,
             const std::vector<std::string>& assignments = {}) {
  const ModelSpec spec(settings_with("cartpole", assignments).network,
                       {{{"x", DataType::uint8, {1}}}, 2, players, false}, discount);
  const TargetSettings settings{
      .discount = discount, .unroll_steps = 4, .td_steps = td_steps, .loss_weights = {.value = 1}};
  Batch batch(spec, 1, settings.unroll_steps);
  Random random(0, Stream::sample);
  write_row(episode, move, spec, settings, 1, random, 0, batch);
  return batch;
}

TEST(Targets, MatchAWorkedExample) {
  const Batch batch = row_of(episode_of({1, 2, 3}, Ending::terminated), 0, 2, 0.5);
  EXPECT_EQ(column_of(batch, "reward"), (Floats{1, 2, 3, 0}));
  EXPECT_EQ(column_of(batch, "reward weight"), (Floats{0.25, 0.25, 0.25, 0.25}));
  EXPECT_EQ(column_of(batch, "value"), (Floats{1 + 1 + 7.5, 2 + 1.5, 3, 0, 0}));
  EXPECT_EQ(column_of(batch, "value weight"), (Floats{1, 0.25, 0.25, 0.25, 0.25}));
  EXPECT_EQ(column_of(batch, "policy weight"), (Floats{1, 0.25, 0.25, 0, 0}));
  EXPECT_EQ(first(3, column_of(batch, "action")), (Floats{0, 1, 0}));
}

TEST(Targets, ATimeLimitBootstrapsAndMasksTheRest) {
  const Batch batch = row_of(episode_of({1, 2, 3}, Ending::truncated), 1, 2, 0.5);
  EXPECT_EQ(column_of(batch, "observation"), Floats{1});
  EXPECT_EQ(column_of(batch, "value")[0], 2 + 1.5 + 25);
  EXPECT_EQ(column_of(batch, "value")[1], 3 + 50);
  EXPECT_EQ(column_of(batch, "value weight"), (Floats{1, 0.25, 0, 0, 0}));
  EXPECT_EQ(column_of(batch, "reward weight"), (Floats{0.25, 0.25, 0, 0}));
}

TEST(Targets, TheEndHeadLearnsTrueEndsAndMasksWhatFollows) {
  const Batch ended =
      row_of(episode_of({1, 2}, Ending::terminated), 0, 2, 1, 1, {"network.end_head=true"});
  EXPECT_EQ(first(4, column_of(ended, "end")), (Floats{1, 0, 0, 1}));
  EXPECT_EQ(column_of(ended, "end weight"), (Floats{0.25, 0.25, 0, 0}));
  EXPECT_EQ(column_of(ended, "value weight"), (Floats{1, 0.25, 0, 0, 0}));
  const Batch cut =
      row_of(episode_of({1, 2}, Ending::truncated), 0, 2, 1, 1, {"network.end_head=true"});
  EXPECT_EQ(first(4, column_of(cut, "end")), (Floats{1, 0, 1, 0}));
}

TEST(Targets, ValuesAlternateInSignBetweenPlayers) {
  const Episode won = episode_of({0, 0, 0, 0, 1}, Ending::terminated, 2);
  EXPECT_EQ(column_of(row_of(won, 0, 9, 1, 2), "value"), (Floats{1, -1, 1, -1, 1}));
  EXPECT_EQ(column_of(row_of(won, 0, 1, 1, 2), "value"), (Floats{-20, -30, -40, -50, 1}));
}

TEST(Targets, AnExtraTurnKeepsItsSign) {
  Episode won = episode_of({0, 0, 1}, Ending::terminated, 2);
  won.moves[2].player = 1;
  won.rewards = {0, 0, 0, 0, -1, 1};
  const Batch batch = row_of(won, 0, 9, 1, 2);
  EXPECT_EQ(column_of(batch, "value"), (Floats{-1, 1, 1, 0, 0}));
  EXPECT_EQ(first(4, column_of(batch, "turn")), (Floats{0, 1, 1, 0}));
  EXPECT_EQ(column_of(batch, "turn weight"), (Floats{0.25, 0.25, 0, 0}));
}

TEST(Returns, EachPlayerSumsItsOwnRewards) {
  const Floats rewards{1, 10, 2, 20};
  EXPECT_EQ(discounted_return(rewards, 2, 0, 0.5, {0, 8}), 1 + 1 + 2);
  EXPECT_EQ(discounted_return(rewards, 2, 1, 0.5, {0, 8}), 10 + 10 - 2);
}

TEST(Targets, DoNotLookPastARandomMove) {
  Episode episode = episode_of({1, 2, 3}, Ending::terminated);
  episode.moves[1].explored = true;
  EXPECT_EQ(column_of(row_of(episode, 0, 9, 1), "value"), (Floats{21, 20, 3, 0, 0}));
}

std::map<int64_t, int> draw_counts(const Replay& replay, int draws) {
  Random random(0, Stream::sample);
  std::map<int64_t, int> counts;
  for (int i = 0; i < draws; ++i) ++counts[replay.draw(random).position];
  return counts;
}

TEST(Replay, EveryPositionOfShortGamesIsDrawnEqually) {
  for (const double exponent : {0.0, 1.0}) {
    Replay replay({.priority_exponent = exponent}, 15);
    for (int length = 1; length <= 3; ++length)
      replay.add(episode_of(Floats(length), Ending::terminated, 1, length));
    const auto counts = draw_counts(replay, 12'000);
    EXPECT_EQ(counts.size(), 6);
    for (const auto& [position, count] : counts) EXPECT_NEAR(count, 2000, 150);
  }
}

TEST(Replay, AnOpenEpisodesPositionsWaitForTheirTargets) {
  Replay replay({}, 5);
  EXPECT_EQ(replay.add(episode_of(Floats(5), Ending::open)), nullptr);
  EXPECT_EQ(replay.size(), 0);
  replay.add(episode_of(Floats(2), Ending::open));
  EXPECT_EQ(replay.size(), 2);
  EXPECT_EQ(replay.add(episode_of(Floats(1), Ending::terminated))->length(), 8);
  EXPECT_EQ(replay.size(), 8);
}

TEST(Replay, PrioritiesSurviveWrappingEvictionAndNaNs) {
  Replay replay({.capacity = 3, .priority_exponent = 1, .importance_exponent = 1}, 1);
  for (int number = 0; number < 5; ++number)
    replay.add(episode_of({0}, Ending::terminated, 1, number));
  replay.set_error(2, 1);
  replay.set_error(3, -3);
  replay.set_error(4, 4);
  const auto before = draw_counts(replay, 16'000);
  EXPECT_NEAR(before.at(2), 2000, 150);
  EXPECT_NEAR(before.at(3), 6000, 200);
  replay.set_error(0, 1000);  // evicted, and its slot is now position 3's
  replay.set_error(2, NAN);
  replay.set_error(4, INFINITY);
  EXPECT_EQ(draw_counts(replay, 16'000), before);
  Random random(1, Stream::sample);
  for (int i = 0; i < 20; ++i) {
    const Replay::Draw draw = replay.draw(random);
    EXPECT_EQ(draw.episode->number, draw.position);
    EXPECT_NEAR(draw.importance, (8.0 / 3 / std::array{1, 3, 4}[draw.position - 2]), 1e-3);
  }
}

TEST(Replay, MemoryStaysFlatOverTenTurnoversAndWithinItsBudget) {
  Replay by_count({.capacity = 1000}, 5);
  Replay by_bytes({.memory_mb = 0.05}, 5);
  size_t when_first_full = 0;
  for (int number = 0; number < 220; ++number) {
    for (Replay* replay : {&by_count, &by_bytes}) {
      replay->add(episode_of(Floats(50), Ending::terminated, 1, number, 6400));
      replay->trim();
    }
    if (number == 20) when_first_full = by_count.bytes();
    EXPECT_LE(by_bytes.bytes(), 50'000);
  }
  EXPECT_EQ(by_count.bytes(), when_first_full);
  EXPECT_LT(by_count.bytes(), 1000 * 6400 / 20);
  EXPECT_GT(by_bytes.bytes(), 40'000);
}

TEST(Replay, IsRestoredFromChunksThatAreEachWrittenOnce) {
  const ReplaySettings settings{.capacity = 25, .priority_exponent = 1};
  Replay replay(settings, 2);
  std::map<int64_t, std::string> chunks;
  for (int id = 0; id < 4; ++id) {
    for (int i = 0; i < 2; ++i)
      replay.add(episode_of(Floats(7), Ending::terminated, 1, 2 * id + i));
    chunks[id] = replay.next_chunk(id);
    EXPECT_EQ(chunks[id].size(), chunks[0].size());
  }
  replay.add(episode_of(Floats(6), Ending::open, 1, 99));
  replay.set_error(50, 9);
  EXPECT_EQ(replay.next_chunk(4), "");
  EXPECT_EQ(replay.save().chunks, (std::vector<int64_t>{2, 3}));

  Replay restored(settings, 2);
  for (const int64_t id : replay.save().chunks) restored.restore_chunk(id, chunks[id]);
  restored.restore(from_columns<StoredReplay>(to_columns(replay.save())));
  for (Replay* each : {&replay, &restored})
    each->add(episode_of(Floats(3), Ending::terminated, 1, 99));
  EXPECT_EQ(restored.bytes(), replay.bytes());
  EXPECT_EQ(draw_counts(restored, 2000), draw_counts(replay, 2000));
}

}  // namespace
}  // namespace muzero
