#include "model/adaptive_support.h"

#include <array>
#include <map>

namespace muzero {
namespace {

/// The u of the last bin but one. The outermost bins get weight only from smoothing.
constexpr float kReach = 6;
constexpr float kLeastUnit = 1e-20F;

float spacing_for(int bins) { return 2 * kReach / static_cast<float>(bins - 3); }

const std::vector<float>& sinh_table(int bins) {
  thread_local std::map<int, std::vector<float>> tables;
  std::vector<float>& table = tables[bins];
  for (auto bin = static_cast<int>(table.size()); bin < bins; ++bin)
    table.push_back(std::sinh(spacing_for(bins) * static_cast<float>(2 * bin + 1 - bins) / 2));
  return table;
}

float unit_for(const TargetStatistics& targets) {
  const float furthest =
      std::max(targets.greatest - targets.centre, targets.centre - targets.least);
  return std::max({targets.deviation, furthest / std::sinh(kReach), kLeastUnit});
}

}  // namespace

TargetStatistics TargetStatistics::read(const float* floats) {
  return {floats[0], floats[1], floats[2], floats[3]};
}

void TargetStatistics::write(float* floats) const {
  std::ranges::copy(std::array{centre, deviation, least, greatest}, floats);
}

AdaptiveSupport::AdaptiveSupport(int bins, const TargetStatistics& targets)
    : sinh_by_bin_(sinh_table(bins)),
      targets_(targets),
      spacing_(spacing_for(bins)),
      unit_(unit_for(targets)) {}

Support::TwoHot AdaptiveSupport::encode(float x) const {
  const float units = (x - targets_.centre) / unit_;
  const auto above = std::upper_bound(sinh_by_bin_.begin() + 2, sinh_by_bin_.end() - 2, units);
  const float below = *(above - 1);
  return {static_cast<int>(above - sinh_by_bin_.begin()) - 1,
          std::clamp((units - below) / (*above - below), 0.0F, 1.0F)};
}

void AdaptiveSupport::write_offsets(float* offsets) const {
  // Smoothing multiplies every mean of sinh(u) by the same factor, so dividing by it leaves no
  // bias.
  const float unit = unit_ / (1 + 2 * kSmoothing * (std::cosh(spacing_) - 1));
  // Bins beyond the targets' range keep a little probability. Their offsets are clamped, since such
  // distant values would swamp the differences between actions.
  const float lowest = std::sinh(u_of(targets_.least) - 2 * spacing_);
  const float highest = std::sinh(u_of(targets_.greatest) + 2 * spacing_);
  for (const float units : sinh_by_bin_)
    *offsets++ = unit * std::min(std::max(units, lowest), highest);
}

}  // namespace muzero
