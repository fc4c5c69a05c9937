#pragma once

#include <vector>

#include "model/support.h"

namespace muzero {

/// Statistics of a head's recent targets. They are stored with the weights, and start at zero.
struct TargetStatistics {
  static constexpr int kFloats = 4;

  float centre;     // their median
  float deviation;  // their median distance from the centre
  float least, greatest;

  static TargetStatistics read(const float* floats);
  void write(float* floats) const;
};

/// Bins that adapt to the scale and offset of a head's targets. They lie at centre + unit × sinh(u)
/// for evenly spaced u: close together near the centre, and ever further apart away from it, so
/// that rare large numbers fit too. muzero/_torch/running_statistics.py has the PyTorch version.
class AdaptiveSupport {
 public:
  static constexpr int kFewestBins = 16;
  /// Each of a target's two bins gives this share of its weight to either neighbour, which makes
  /// the loss smoother in the target.
  static constexpr float kSmoothing = 0.2F;

  AdaptiveSupport(int bins, const TargetStatistics& targets);

  /// The two bins around `x`, with shares whose mean is exactly `x`. Both have two neighbours.
  Support::TwoHot encode(float x) const;

  /// A distribution over the bins decodes to this centre plus the expected offset of its bins.
  float centre() const { return targets_.centre; }
  void write_offsets(float* offsets) const;

 private:
  float u_of(float x) const { return std::asinh((x - targets_.centre) / unit_); }

  const std::vector<float>& sinh_by_bin_;
  TargetStatistics targets_;
  float spacing_;  // of u
  float unit_;
};

}  // namespace muzero
