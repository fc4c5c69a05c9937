#include "learn/running_statistics.h"

#include <numeric>

#include "helpers.h"
#include "model/adaptive_support.h"

namespace muzero {
namespace {

/// What a head that has learned its target exactly would predict.
double decoded_target(const AdaptiveSupport& support, int bins, float target) {
  constexpr double kSide = AdaptiveSupport::kSmoothing;
  std::vector<float> offsets(bins);
  support.write_offsets(offsets.data());
  const auto around = [&](int bin) {
    return kSide * (offsets[bin - 1] + offsets[bin + 1]) + (1 - 2 * kSide) * offsets[bin];
  };
  const auto [lower, upper_share] = support.encode(target);
  return support.centre() + std::lerp(around(lower), around(lower + 1), double{upper_share});
}

TEST(AdaptiveSupport, DecodesEveryTargetInItsRangeWithNoBias) {
  for (const TargetStatistics& targets : {TargetStatistics{0, 1, -3, 4},
                                          {1e5, 20, 99'900, 100'050},
                                          {1e-9, 2e-9, 0, 1e-4},
                                          {-2, 3, -1000, 1},
                                          {5, 0, 5, 5}}) {
    for (const int bins : {AdaptiveSupport::kFewestBins, 47}) {
      const AdaptiveSupport support(bins, targets);
      for (const float place : {0.0F, 0.01F, 0.5F, 0.999F, 1.0F}) {
        const float target = std::lerp(targets.least, targets.greatest, place);
        EXPECT_NEAR(decoded_target(support, bins, target), target,
                    1e-5 * (targets.greatest - targets.least));
      }
    }
  }
}

TEST(AdaptiveSupport, TheOutermostBinsStayCloseToTheRangeOfTheTargets) {
  std::vector<float> offsets(48);
  AdaptiveSupport(48, {0, 1, -2, 2}).write_offsets(offsets.data());
  EXPECT_GT(offsets.front(), -4);
  EXPECT_LT(offsets.back(), 4);
}

TEST(RunningStatistics, PoolTheBatchesAndIgnoreMaskedTargets) {
  const Settings settings = settings_with(
      "cartpole", {"network.standardize_inputs=true", "network.adaptive_supports=true",
                   "network.value_bins=16", "network.reward_bins=16"});
  const ModelSpec spec(settings.network, {{{"x", DataType::float32, {2}}}, 2}, 0.9);
  std::vector<float> statistics = initial_weights(spec.layout, 0).statistics;
  Batch batch(spec, 2, 1);
  const auto fill = [&](const std::string& name, const std::vector<float>& values) {
    const auto column = std::ranges::find(spec.columns, name, &Column::name) - spec.columns.begin();
    std::ranges::copy(values, batch.column(static_cast<int>(column)).begin());
  };
  fill("value weight", {1, 1, 0, 0});
  fill("value", {10, 20, 999, 999});
  fill("observation", {1000, 7, 1002, 7});
  update_running_statistics(spec, batch, 0, statistics);
  fill("value", {30, 40, 999, 999});
  fill("observation", {1004, 7, 1006, 7});
  update_running_statistics(spec, batch, 1, statistics);

  const Node& node = *std::ranges::find(spec.representation.nodes, Op::standardize, &Node::op);
  EXPECT_FLOAT_EQ(statistics[node.mean], 1003);
  EXPECT_FLOAT_EQ(statistics[node.variance], 5);
  EXPECT_EQ(statistics[node.mean + 1], 7);
  EXPECT_GT(statistics[node.variance + 1], 0);
  const TargetStatistics values =
      TargetStatistics::read(&statistics[spec.value_support.statistics]);
  EXPECT_FLOAT_EQ(values.centre, 40);
  EXPECT_FLOAT_EQ(values.least, 15);
  EXPECT_EQ(values.greatest, 40);
}

TEST(Inputs, AStackOfImagesIsJoinedAlongTheChannels) {
  const auto input_of = [](const std::vector<int>& shape, bool stacked) {
    const InputLayout layout({{{"x", DataType::uint8, shape}}, 2}, {.stacked_images = stacked});
    std::vector<uint8_t> frame(layout.frame_bytes());
    std::iota(frame.begin(), frame.end(), 0);
    FrameHistory history(layout);
    history.push(frame, kNoAction);
    std::vector<float> row(layout.size());
    history.write(row.data());
    return row;
  };
  EXPECT_EQ(input_of({2, 2, 1, 2}, true), (std::vector<float>{0, 1, 4, 5, 2, 3, 6, 7}));
  EXPECT_EQ(input_of({2, 1, 2, 2}, true), (std::vector<float>{0, 4, 1, 5, 2, 6, 3, 7}));
  EXPECT_EQ(input_of({2, 2, 1, 2}, false), (std::vector<float>{0, 1, 2, 3, 4, 5, 6, 7}));
}

TEST(Inputs, EarlierFramesCanBeDifferencesFromTheNext) {
  const InputLayout layout({{{"x", DataType::uint8, {1, 2, 2}}}, 2},
                           {.history = 3, .history_differences = true, .action_history = true});
  FrameHistory history(layout);
  history.push(std::vector<uint8_t>{1, 2, 3, 4}, kNoAction);
  history.push(std::vector<uint8_t>{1, 7, 3, 0}, 0);
  history.push(std::vector<uint8_t>{9, 7, 3, 1}, 1);
  std::vector<float> row(layout.size());
  history.write(row.data());
  EXPECT_EQ(row, (std::vector<float>{0, -5, -8, 0, 9, 7, 0, 0.5, 1, 0, 4, 0, -1, 3, 1, 0, 0.5, 1}));
}

TEST(Inputs, TheHistoryCanBePaddedWithTheFirstFrame) {
  const InputLayout layout({{{"x", DataType::uint8, {1}}}, 2},
                           {.history = 4, .history_padding = HistoryPadding::first_frame});
  FrameHistory history(layout);
  history.push(std::vector<uint8_t>{5}, kNoAction);
  history.push(std::vector<uint8_t>{6}, 0);
  std::vector<float> row(4);
  history.write(row.data());
  EXPECT_EQ(row, (std::vector<float>{5, 5, 5, 6}));
}

}  // namespace
}  // namespace muzero
