#include "run/train.h"

#include <set>
#include <stdexcept>

#include "agent/snapshot.h"
#include "config/presets.h"
#include "helpers.h"
#include "simd/simd_model.h"
#include "toy_games.h"

namespace muzero {
namespace {

/// Gives the same reward at every step, and is truncated after ten steps. It cannot save its state.
class ConstantReward final : public Game {
 public:
  explicit ConstantReward(float reward = 1, int fails_at = 0)
      : reward_(reward), fails_at_(fails_at) {}

  Spaces spaces() const override { return {{{"nothing", DataType::uint8, {1}}}, 2}; }
  void reset(uint64_t /*seed*/) override { steps_ = 0; }
  void observe(std::span<uint8_t> frame) const override { frame[0] = 1; }
  Outcome step(int /*action*/) override {
    if (++steps_ == fails_at_) throw std::runtime_error("the simulator died");
    return {.rewards = {reward_, 0}, .truncated = steps_ == 10};
  }

 private:
  float reward_;
  int fails_at_;
  int steps_ = 0;
};

/// Searches a game's position with a stored agent.
SearchResult plan(const Path& run, const Game& game) {
  const Snapshot snapshot = load_snapshot(run);
  const ModelSpec spec = snapshot.spec();
  const std::unique_ptr<Model> model = make_simd_model(spec);
  model->load(snapshot.weights);
  std::vector<uint8_t> frame(snapshot.spaces.frame_bytes());
  game.observe(frame);
  FrameHistory history(spec.input);
  history.push(frame, kNoAction);
  Planner planner({spec, *model, snapshot.settings.search}, 1);
  planner.add(history, legal_moves(game));
  return planner.search()[0];
}

TEST(Training, ValuesBootstrapPastATimeLimit) {
  const TemporaryFolder folder;
  train(settings_with("cartpole", {"train.discount=0.9", "train.env_steps=30000",
                                   "replay.capacity=3000", "train.threads=2"}),
        source_of<ConstantReward>(), {.out = folder / "run"});
  EXPECT_NEAR(plan(folder / "run", ConstantReward()).root_value, 1 / (1 - 0.9), 0.3);
}

TEST(Training, ALearnedModelAgreesWithMinimaxWhereTurnsRepeat) {
  const TemporaryFolder folder;
  train(settings_with("tictactoe",
                      {"train.env_steps=40000", "train.threads=2", "search.gumbel_scale=0.3"}),
        source_of<ExtraTurns>(), {.out = folder / "run"});
  std::set<float> values;
  for (int seed = 0; seed < ExtraTurns::kMostStones; ++seed) {
    ExtraTurns game;
    game.reset(seed);
    const SearchResult result = plan(folder / "run", game);
    for (int action = 0; action < (seed == 0 ? 1 : 2); ++action) {
      EXPECT_GT(result.q[action] * minimax(game, action), 0.4)
          << seed + 1 << " stones, action " << action;
      values.insert(minimax(game, action));
    }
    EXPECT_EQ(minimax(game, result.action), minimax(game));
  }
  EXPECT_EQ(values.size(), 2);
}

std::string notices_of(const Settings& settings, const EnvironmentSource& source,
                       TrainOptions options) {
  std::string notices;
  options.on_notice = [&](const std::string& notice) { notices += notice + "\n"; };
  train(settings, source, options);
  return notices;
}

TEST(Training, WarnsOfValuesAndRewardsBeyondTheirSupports) {
  const TemporaryFolder folder;
  const Settings settings = settings_with("cartpole", {"train.env_steps=2000"});
  EXPECT_EQ(notices_of(settings, source_of<ConstantReward>(), {.out = folder / "fits"}), "");
  const std::string notices =
      notices_of(settings, source_of<ConstantReward>(-50.0F), {.out = folder / "clips"});
  EXPECT_PRED_FORMAT2(testing::IsSubstring, "beyond network.value_limit = 110", notices);
  EXPECT_PRED_FORMAT2(testing::IsSubstring, "beyond network.reward_limit = 1", notices);
  // Each warning is given when the clipping first happens, and again at the end.
  EXPECT_EQ(std::ranges::count(notices, '\n'), 4);
}

TEST(Training, NamesTheOptionsThatItsEnvironmentDoesNotRead) {
  const std::vector<std::string> options{"env.grid=7", "env.frame_skip=2"};
  EXPECT_EQ(join(ignored_environment_options(settings_with("maze", options).env)),
            "env.frame_skip");
  EXPECT_EQ(join(ignored_environment_options(settings_with("breakout", options).env)), "env.grid");
  for (const Preset& preset : presets())
    EXPECT_EQ(join(ignored_environment_options(load_settings(std::string(preset.name)).env)), "");
}

TEST(Training, AGameThatCannotSaveResumesWithANotice) {
  const TemporaryFolder folder;
  const Settings settings = settings_with("cartpole", {"train.env_steps=3000"});
  train(settings, source_of<ConstantReward>(), {.out = folder / "run", .env_steps = 1500});
  EXPECT_PRED_FORMAT2(
      testing::IsSubstring, "cut short",
      notices_of(settings, source_of<ConstantReward>(), {.out = folder / "run", .resume = true}));
  EXPECT_GE(load_snapshot(folder / "run").env_steps, 3000);
}

TEST(Training, ADeadWorkerFailsTheRunAndIsNamed) {
  const TemporaryFolder folder;
  const Settings settings = settings_with("cartpole", {"train.threads=1"});
  EXPECT_REFUSED(train(settings, source_of<ConstantReward>(1.0F, 3), {.out = folder / "run"}),
                 "actor of games 0 to 31, at their move 3: the simulator died");
}

/// A model that records the inputs that the actor gives it, and predicts nothing.
struct RecordingModel final : Model {
  struct RecordingEvaluator final : Evaluator {
    explicit RecordingEvaluator(const RecordingModel& recorder) : recorder(recorder) {}
    void initial(int /*rows*/, const float* inputs, Predictions& /*out*/) override {
      recorder.seen.emplace_back(inputs, inputs + recorder.size);
    }
    void recurrent(std::span<const int>, std::span<const int>, std::span<const int>,
                   Predictions&) override {}
    std::vector<float> latent(int /*slot*/) override { return {}; }
    const RecordingModel& recorder;
  };
  void load(const Weights& /*weights*/) override {}
  std::unique_ptr<Evaluator> make_evaluator(int /*rows*/, int /*slots*/,
                                            ThreadPool* /*pool*/) const override {
    return std::make_unique<RecordingEvaluator>(*this);
  }

  int size = 0;
  mutable std::vector<std::vector<float>> seen;
};

TEST(Actor, TheReplayRebuildsWhatTheActorSawAcrossResets) {
  for (const char* preset : {"cartpole", "breakout"}) {
    const Settings settings = settings_with(
        preset, {"network.history=3", "network.action_history=true", "actor.moves_per_round=200"});
    const EnvironmentSource source = open_environment(settings.env);
    const ModelSpec spec(settings.network, source.spaces, 1);
    RecordingModel recorder;
    recorder.size = spec.input.size();
    Actor actor(settings.self_play(), source.spaces, {spec, recorder, settings.search}, 0, 1);
    actor.start(source);
    actor.play_round(1, 0);
    EXPECT_GT(actor.pieces()[0].size(), 2);
    Batch batch(spec, 1, settings.targets.unroll_steps);
    Random random;
    auto seen = recorder.seen.begin();
    for (const Episode& episode : actor.pieces()[0]) {
      for (int move = 0; move < episode.length(); ++move) {
        write_row(episode, move, spec, settings.targets, 1, random, 0, batch);
        ASSERT_TRUE(column_of(batch, "observation") == *seen++)
            << preset << ", episode " << episode.number << ", move " << move;
      }
    }
  }
}

TEST(Actor, GamesDifferFromEachOtherAndDoNotDependOnTheNumberOfActors) {
  const Settings settings = settings_with("cartpole", {"actor.games=12"});
  const EnvironmentSource source = open_environment(settings.env);
  const ModelSpec spec(settings.network, source.spaces, 1);
  const std::unique_ptr<Model> model = make_simd_model(spec);
  model->load(random_weights(spec.layout, 0));
  const auto games_with = [&](int count) {
    ThreadPool pool(count);
    Actors actors(settings.self_play(), source, {spec, *model, settings.search}, {0, 12}, count,
                  pool);
    pool.for_each(count, [&](int i) { actors[i].play_round(1, 0); });
    std::vector<std::string> games;
    for (const Actor& actor : actors) {
      for (const std::vector<Episode>& pieces : actor.pieces())
        games.push_back(pieces[0].frames + std::string(bytes_of(pieces[0].policies)));
    }
    return games;
  };
  const std::vector<std::string> games = games_with(1);
  EXPECT_EQ(std::set(games.begin(), games.end()).size(), 12);
  EXPECT_TRUE(games == games_with(5));
}

}  // namespace
}  // namespace muzero
