#pragma once

#include "model/graph.h"

namespace muzero {

/// A direct convolution as a matrix product: one patch of input for each output pixel, numbered
/// through the images of a batch.
class Patches {
 public:
  Patches(const Node& convolution, const Shape& in);

  /// Whether the patches are simply the input's pixels, so that nothing need be copied.
  bool are_the_input() const { return kernel_ == 1 && stride_ == 1 && padding_ == 0; }
  int size() const { return kernel_ * kernel_ * in_.channels; }
  /// How many patches to gather at a time, so that they stay in cache.
  int block() const;

  void gather(const float* images, int64_t first, int count, float* patches) const;
  /// Adds each patch back onto the pixels that it came from.
  void scatter(const float* patches, int64_t first, int count, float* images) const;

 private:
  template <class Visit>
  void for_each_patch(int64_t first, int count, const Visit& visit) const;

  Shape in_, out_;
  int kernel_, stride_, padding_;
};

}  // namespace muzero
