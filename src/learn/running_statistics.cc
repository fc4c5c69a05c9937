#include "learn/running_statistics.h"

#include <algorithm>

#include "model/adaptive_support.h"

namespace muzero {
namespace {

// The least weight of a new batch in a running average. Targets change faster than inputs do.
constexpr double kLeastInputShare = 0.001;
constexpr double kLeastTargetShare = 0.01;
constexpr float kRangeShrinkage = 0.25F;  // the range shrinks at this share of the centre's pace

bool standardizes(const Node& node) { return node.op == Op::standardize; }

/// The new batch's share of an average that weighs all batches alike at first, and later forgets.
double share_of_batch(int64_t earlier_batches, double least_share) {
  return std::max(1 / (1 + static_cast<double>(earlier_batches)), least_share);
}

/// `values` points to the node's input in the first row of `rows`, which lie `stride` apart.
void update_input(const Node& node, const float* values, int rows, ptrdiff_t stride, double share,
                  std::span<float> statistics) {
  const int channels = node.shape.channels;
  std::vector<double> sums(channels);
  std::vector<double> squares(channels);
  for (int row = 0; row < rows; ++row) {
    for (int at = 0; at < node.shape.size(); at += channels) {
      for (int c = 0; c < channels; ++c) {
        // Differences from the first value keep a large offset from drowning the variance.
        const double difference = double{values[row * stride + at + c]} - values[c];
        sums[c] += difference;
        squares[c] += difference * difference;
      }
    }
  }
  const double count = static_cast<double>(rows) * node.shape.pixels();
  for (int c = 0; c < channels; ++c) {
    float& mean = statistics[node.mean + c];
    float& variance = statistics[node.variance + c];
    const double batch_variance = squares[c] / count - sums[c] * sums[c] / (count * count);
    const double shift = values[c] + sums[c] / count - mean;
    const double pooled =
        std::lerp(double{variance}, batch_variance, share) + share * (1 - share) * shift * shift;
    mean = static_cast<float>(mean + share * shift);
    // A constant channel must not have its rounding errors magnified.
    const double least = std::max(1e-12 * mean * mean, 1e-36);
    variance = static_cast<float>(std::min(std::max(pooled, least), 1e38));
  }
}

/// Returns the median, and reorders the numbers.
float median_of(std::vector<float>& numbers) {
  const auto middle = numbers.begin() + std::ssize(numbers) / 2;
  std::ranges::nth_element(numbers, middle);
  return *middle;
}

void update_support(const Support& support, const std::string& head, int players,
                    const Batch& batch, int64_t earlier_batches, std::span<float> statistics) {
  if (!support.adaptive()) return;
  std::vector<float> targets;
  for (int seat = 0; seat < players; ++seat) {
    const std::span<const float> all = batch.column(player_column(head, seat));
    const std::span<const float> weights = batch.column(player_column(head, seat) + " weight");
    for (size_t i = 0; i < all.size(); ++i) {
      if (weights[i] > 0) targets.push_back(all[i]);
    }
  }
  if (targets.empty()) return;
  // The first targets are soon out of date, so they fade faster than in a plain average.
  const auto share = static_cast<float>(share_of_batch(earlier_batches / 4, kLeastTargetShare));
  TargetStatistics known = TargetStatistics::read(&statistics[support.statistics]);
  // The range grows at once and shrinks slowly, since most batches lack a rare reward.
  const float shrink = share * kRangeShrinkage;
  const auto [least, greatest] = std::ranges::minmax(targets);
  known.least =
      earlier_batches == 0 ? least : std::min(least, std::lerp(known.least, least, shrink));
  known.greatest = earlier_batches == 0
                       ? greatest
                       : std::max(greatest, std::lerp(known.greatest, greatest, shrink));
  // Medians keep the bins fine where most targets are, however large the others may be.
  known.centre = std::lerp(known.centre, median_of(targets), share);
  for (float& target : targets) target = std::abs(target - known.centre);
  known.deviation = std::lerp(known.deviation, median_of(targets), share);
  known.write(&statistics[support.statistics]);
}

}  // namespace

bool standardizes_inputs(const ModelSpec& spec) {
  return std::ranges::any_of(spec.representation.nodes, standardizes);
}

bool has_running_statistics(const ModelSpec& spec) {
  return spec.value_support.adaptive() || spec.reward_support.adaptive() ||
         standardizes_inputs(spec);
}

void update_running_statistics(const ModelSpec& spec, const Batch& batch, int64_t earlier_batches,
                               std::span<float> statistics) {
  const double input_share = share_of_batch(earlier_batches, kLeastInputShare);
  for (const Graph* graph : spec.graphs()) {
    for (const Node& node : graph->nodes) {
      if (!standardizes(node)) continue;
      const float* observations = batch.at(spec.observation_column, 0, 0);
      update_input(node, observations + graph->nodes[node.inputs[0]].row_offset, batch.rows(),
                   spec.input.size(), input_share, statistics);
    }
  }
  update_support(spec.value_support, "value", spec.value_width, batch, earlier_batches, statistics);
  update_support(spec.reward_support, "reward", spec.value_width, batch, earlier_batches,
                 statistics);
}

}  // namespace muzero
