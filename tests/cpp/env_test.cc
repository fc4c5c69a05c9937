#include <nlohmann/json.hpp>
#include <set>

#include "env/cartpole.h"
#include "env/line_game.h"
#include "env/opponents.h"
#include "helpers.h"
#include "toy_games.h"

namespace muzero {
namespace {

using Frame = std::vector<uint8_t>;

/// A batch of one game, with its current time step.
struct OneGameEnvironment {
  explicit OneGameEnvironment(const EnvSettings& settings, Purpose purpose = Purpose::training)
      : source(open_environment(settings)),
        environment(source.make(1, purpose)),
        now(source.spaces) {}

  void reset(uint64_t seed) { environment->reset(0, seed, now); }
  const Outcome& step(int action) {
    environment->step({&action, 1}, {&now, 1});
    return now.outcome;
  }
  /// Plays at random to the end of the episode or to `max_moves`, and returns a record of each
  /// step.
  std::string play(uint64_t seed, int max_moves = 100'000) {
    Random random(seed, Stream::check);
    ByteWriter record;
    for (int move = 0; move < max_moves && !now.outcome.ended(); ++move) {
      step(random_action(now, random));
      record(now.frame, now.legal, now.player, now.outcome.rewards);
    }
    return record.bytes();
  }

  EnvironmentSource source;
  std::unique_ptr<Environment> environment;
  TimeStep now;
};

class Conformance : public testing::TestWithParam<std::string> {
 protected:
  static EnvSettings settings() {
    return {.name = GetParam(), .frame_skip_max = 5, .sticky_actions = 0.25};
  }
};
INSTANTIATE_TEST_SUITE_P(Environment, Conformance, testing::ValuesIn(environment_names()),
                         [](const auto& info) { return info.param; });

TEST_P(Conformance, EpisodesEndWithAlternatingPlayersAndValidRewards) {
  OneGameEnvironment game(settings());
  const Spaces& spaces = game.source.spaces;
  Random random(0, Stream::check);
  for (int episode = 0; episode < 3; ++episode) {
    game.reset(episode);
    for (int move = 0; !game.now.outcome.ended(); ++move) {
      ASSERT_LT(move, 10'000);
      ASSERT_EQ(game.now.player, move % spaces.players);
      const auto [first, second] = game.step(random_action(game.now, random)).rewards;
      ASSERT_TRUE(std::isfinite(first));
      ASSERT_EQ(second, spaces.players == 2 ? -first : 0);
    }
  }
}

TEST_P(Conformance, AnEpisodeDependsOnItsSeedAndNotOnTheOneBefore) {
  OneGameEnvironment used(settings());
  OneGameEnvironment fresh(settings());
  used.reset(1);
  const std::string first = used.play(1);
  used.reset(2);
  fresh.reset(2);
  EXPECT_EQ(used.now.frame, fresh.now.frame);
  EXPECT_FALSE(used.now.outcome.ended());
  const std::string second = used.play(2);
  EXPECT_TRUE(second == fresh.play(2));
  EXPECT_TRUE(second != first);
}

TEST_P(Conformance, ASavedGameContinuesIdenticallyInAnotherInstance) {
  OneGameEnvironment original(settings());
  for (const int moves : {0, 3, 40}) {
    original.reset(moves);
    original.play(3, moves);
    OneGameEnvironment copy(settings());
    copy.environment->restore(0, original.environment->save(0).value_or(""));
    copy.now = original.now;
    EXPECT_TRUE(copy.play(4) == original.play(4));
  }
}

TEST_P(Conformance, AStepWithNoActionLeavesTheGameUnchanged) {
  OneGameEnvironment game(settings());
  OneGameEnvironment untouched(settings());
  game.reset(0);
  untouched.reset(0);
  const std::optional<std::string> before = game.environment->save(0);
  game.step(kNoAction);
  EXPECT_TRUE(game.environment->save(0) == before);
  EXPECT_TRUE(game.play(1, 20) == untouched.play(1, 20));
}

TEST(CartPole, FollowsGymnasiumStepForStep) {
  for (const auto& episode :
       nlohmann::json::parse(read_source_file("tests/data/cartpole_gymnasium.json"))) {
    CartPole game;
    ByteWriter start;
    start(episode["start"].get<std::array<double, 4>>(), int64_t{0});
    game.restore(start.bytes());
    const std::string actions = episode["actions"];
    Outcome outcome;
    for (size_t step = 0; step < actions.size(); ++step) {
      ASSERT_FALSE(outcome.ended());
      outcome = game.step(actions[step] - '0');
      ASSERT_EQ(outcome.rewards[0], 1);
      std::array<float, 4> seen{};
      game.observe({reinterpret_cast<uint8_t*>(seen.data()), sizeof seen});
      // A balanced pole amplifies a difference in the last bit of a sine, so each step starts from
      // Gymnasium's recorded state.
      const std::array<double, 4> expected = episode["states"][step];
      for (size_t i = 0; i < 4; ++i) ASSERT_FLOAT_EQ(seen[i], static_cast<float>(expected[i]));
      ByteWriter next;
      next(expected, static_cast<int64_t>(step + 1));
      game.restore(next.bytes());
    }
    EXPECT_EQ(outcome.terminated, episode["terminated"].get<bool>());
    EXPECT_EQ(outcome.truncated, episode["truncated"].get<bool>());
  }
}

struct GameTreeCounts {
  int first_player_wins = 0, second_player_wins = 0, draws = 0, unfinished = 0;
};

/// Counts how every sequence of up to `depth` moves ends.
template <class Board>
void count_games(const Board& game, int depth, GameTreeCounts& counts) {
  const Frame legal = legal_moves(game);
  for (int action = 0; action < std::ssize(legal); ++action) {
    if (legal[action] == 0) continue;
    Board next = game;
    const Outcome outcome = next.step(action);
    if (outcome.terminated && outcome.rewards[0] > 0) {
      ++counts.first_player_wins;
    } else if (outcome.terminated && outcome.rewards[0] < 0) {
      ++counts.second_player_wins;
    } else if (outcome.terminated) {
      ++counts.draws;
    } else if (depth == 1) {
      ++counts.unfinished;
    } else {
      count_games(next, depth - 1, counts);
    }
  }
}

TEST(LineGames, HaveTheKnownNumbersOfGames) {
  GameTreeCounts counts;
  count_games(TicTacToe(), 9, counts);
  EXPECT_EQ(counts.first_player_wins, 131'184);
  EXPECT_EQ(counts.second_player_wins, 77'904);
  EXPECT_EQ(counts.draws, 46'080);
  EXPECT_EQ(counts.unfinished, 0);
  counts = {};
  count_games(ConnectFour(), 8, counts);
  EXPECT_EQ(counts.first_player_wins, 13'032);
  EXPECT_EQ(counts.second_player_wins + counts.unfinished, 5'673'234);
}

TEST(LineGames, ConnectFourDetectsBothDiagonalsAndObservesFromTheMoversSide) {
  for (const bool mirrored : {false, true}) {
    ConnectFour game;
    Outcome outcome;
    for (const int column : {0, 1, 1, 2, 2, 3, 2, 3, 3, 6, 3}) {
      ASSERT_FALSE(outcome.ended());
      outcome = game.step(mirrored ? 6 - column : column);
    }
    EXPECT_EQ(outcome.rewards[0], 1);
  }
  ConnectFour game;
  game.step(2);
  Frame frame(126), expected(126);
  game.observe(frame);
  expected[(5 * 7 + 2) * 3 + 1] = 1;
  for (int column = 0; column < 7; ++column)
    expected[((column == 2 ? 4 : 5) * 7 + column) * 3 + 2] = 1;
  EXPECT_EQ(frame, expected);
}

struct OpponentRecord {
  int losses = 0, draws = 0, wins = 0;
};

/// Plays games in which the two take turns to start, and returns the record of `players[0]`.
OpponentRecord play_opponents(const char* name, const std::array<Opponent, 2>& players, int games) {
  OneGameEnvironment game({.name = name});
  Random random(0, Stream::check);
  OpponentRecord results;
  for (int i = 0; i < games; ++i) {
    game.reset(i);
    while (!game.now.outcome.ended()) {
      const Opponent& mover = players[(game.now.player + i) % 2];
      game.step(mover(*game.environment, 0, game.now, random));
    }
    const float reward = game.now.outcome.rewards[i % 2];
    if (reward < 0) ++results.losses;
    if (reward == 0) ++results.draws;
    if (reward > 0) ++results.wins;
  }
  return results;
}

TEST(Opponents, PerfectNeverLosesAndMoreRolloutsPlayBetter) {
  const Opponent perfect = scripted_opponent("perfect");
  EXPECT_EQ(play_opponents("tictactoe", {perfect, scripted_opponent("random")}, 300).losses, 0);
  EXPECT_EQ(play_opponents("tictactoe", {perfect, scripted_opponent("mcts:5000")}, 20).draws, 20);
  EXPECT_GE(
      play_opponents("connect4", {scripted_opponent("mcts:100"), scripted_opponent("random")}, 50)
          .wins,
      48);
  EXPECT_GE(
      play_opponents("connect4", {scripted_opponent("mcts:1000"), scripted_opponent("mcts:50")}, 20)
          .wins,
      16);
}

TEST(Opponents, PerfectVariesItsMovesAndRefusesLargeGames) {
  const Opponent perfect = scripted_opponent("perfect");
  OneGameEnvironment game({.name = "tictactoe"});
  game.reset(0);
  Random random(0, Stream::check);
  std::set<int> openings;
  for (int i = 0; i < 200; ++i) openings.insert(perfect(*game.environment, 0, game.now, random));
  EXPECT_EQ(openings.size(), 9);
  EXPECT_REFUSED(play_opponents("connect4", {perfect, perfect}, 1), "use mcts:N");
  for (const char* name : {"mcts", "mcts:", "mcts:0", "mcts:5x"})
    EXPECT_REFUSED(scripted_opponent(name), "as in mcts:100");
}

TEST(Atari, ALostLifeEndsATrainingEpisodeAndNotAnEvaluation) {
  const EnvSettings settings{.name = "atari", .noop_max = 0, .life_loss = true};
  const auto moves_until_end = [](OneGameEnvironment& game) {
    game.reset(0);
    int moves = 1;
    while (!game.step(1).terminated) ++moves;
    return moves;
  };
  OneGameEnvironment training(settings);
  OneGameEnvironment evaluation(settings, Purpose::evaluation);
  int five_lives = 0;
  for (int life = 0; life < 5; ++life) five_lives += moves_until_end(training);
  EXPECT_EQ(five_lives, moves_until_end(evaluation));
}

TEST(Atari, OnlyTrainingRewardsAreClipped) {
  for (const Purpose purpose : {Purpose::training, Purpose::evaluation}) {
    OneGameEnvironment game({.name = "atari", .game = "SpaceInvaders", .clip_rewards = true},
                            purpose);
    game.reset(0);
    float reward = 0;
    while (reward == 0) reward = game.step(1).rewards[0];
    EXPECT_EQ(reward, purpose == Purpose::training ? 1 : 5);
  }
}

TEST(Atari, AStepMaxPoolsItsLastTwoFramesAndFullyStickyActionsNeverChange) {
  const auto frames_of = [](EnvSettings settings, int action, int moves) {
    settings.name = "atari";
    settings.noop_max = 0;
    settings.screen_size = 160;
    settings.resize = Resize::nearest;
    OneGameEnvironment game(settings);
    game.reset(0);
    std::vector<Frame> frames;
    for (int i = 0; i < moves; ++i) {
      game.step(action);
      frames.push_back(game.now.frame);
    }
    return frames;
  };
  const std::vector<Frame> single = frames_of({.frame_skip = 1}, 3, 12);
  EXPECT_EQ(frames_of({.max_pool = false}, 3, 3)[2], single[11]);
  Frame brighter = single[11];
  for (size_t i = 0; i < brighter.size(); ++i) brighter[i] = std::max(brighter[i], single[10][i]);
  EXPECT_NE(brighter, single[11]);
  EXPECT_EQ(frames_of({}, 3, 3)[2], brighter);
  EXPECT_EQ(frames_of({.sticky_actions = 1}, 3, 3), frames_of({}, 0, 3));
}

TEST(Atari, TheObjectsOfASavedGameContinueIdenticallyInAnotherInstance) {
  for (const char* name : {"pong", "ms_pacman", "riverraid"}) {
    const EnvSettings settings{.name = "atari", .game = name, .sticky_actions = 0.25, .objects = 8};
    OneGameEnvironment original(settings);
    original.reset(0);
    original.play(1, 100);
    float is_first_row_used = 0;
    std::memcpy(&is_first_row_used, original.now.frame.data(), sizeof(float));
    EXPECT_EQ(is_first_row_used, 1) << name;

    OneGameEnvironment copy(settings);
    copy.environment->restore(0, original.environment->save(0).value_or(""));
    copy.now = original.now;
    EXPECT_TRUE(copy.play(2, 100) == original.play(2, 100)) << name;
  }
}

TEST(Environment, MoreThanEightPlayersAreRefused) {
  EXPECT_REFUSED(check_spaces({{{"observation", DataType::uint8, {1}}}, 2, 9}), "9 players");
}

}  // namespace
}  // namespace muzero
