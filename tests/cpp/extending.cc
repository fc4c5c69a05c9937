// Trains with all the examples of docs/extending.md together. They register themselves with the
// whole process, so these tests are a program of their own.

#include "helpers.h"
#include "pytorch.h"
#include "run/train.h"

namespace muzero {
namespace {

void expect_learning_with(const std::string& backend) {
  const TemporaryFolder folder;
  const Settings settings =
      settings_with("cartpole", {"env.name=coin", "search.algorithm=uct", "search.simulations=8",
                                 "network.prediction=[{type='bottleneck', units=8}]",
                                 "train.env_steps=4000", "train.threads=1", "train.batch_size=32",
                                 "train.warmup_steps=200", "train.updates_per_step=0.05",
                                 "optimizer.name=adamw", "optimizer.learning_rate=3e-3",
                                 "metrics.every_steps=400", "train.backend=" + backend});
  const TrainResult result =
      train(settings, open_environment(settings.env), {.out = folder / "run"});
  EXPECT_EQ(result.evaluation->mean(), 4);

  // The coin does not show how many flips are left, but a guess of 2 is nearer than one of 0.
  std::vector<double> losses;
  for (const Scalars& line : read_metrics(folder / "run")) {
    if (const auto loss = find_metric(line, "moves_left_loss")) losses.push_back(*loss);
  }
  ASSERT_GT(losses.size(), 2);
  EXPECT_LT(losses.back(), 0.7 * losses.front());
}

TEST(Extending, ACustomGameLayerHeadAndSearchRuleLearnOnTheSimdBackEnd) {
  expect_learning_with("simd");
}

TEST(Extending, ACustomGameLayerHeadAndSearchRuleLearnOnPyTorch) {
  REQUIRE_PYTORCH();
  expect_learning_with("torch");
}

TEST(Extending, TheSearchDoesNotRunAHeadThatItDoesNotRead) {
  const ModelSpec spec(load_settings("cartpole").network, open_environment({"coin"}).spaces, 1);
  EXPECT_EQ(spec.prediction.outputs.size(), 3);
  EXPECT_LT(spec.search_prediction.flops(), spec.prediction.flops());
}

}  // namespace
}  // namespace muzero
