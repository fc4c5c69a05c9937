#pragma once

#include "model/learner.h"

namespace muzero {

/// What an update tells the host.
struct UpdateResult {
  Losses losses;
  /// The norm before clipping.
  double gradient_norm = 0;
  std::vector<float> root_values;
};

/// Makes a learner's whole updates on its device, while the host gathers the next batch. Each
/// update under way has a slot, with memory of its own.
class UpdateQueue {
 public:
  static constexpr int kSlots = 2;

  virtual ~UpdateQueue() = default;

  /// The memory in which a slot's batch must keep its frames. It is empty if observations go to the
  /// device as floats.
  virtual std::span<uint8_t> frame_memory(int slot) = 0;
  /// Starts an update, and does not wait for it. From `statistics` it reads only those that the
  /// host maintains, which excludes batch norm's. Gradients that are not finite corrupt the
  /// weights.
  virtual void start(int slot, const Batch& batch, double learning_rate,
                     std::span<const float> statistics) = 0;
  /// Waits for a slot's update, which frees the slot.
  virtual UpdateResult finish(int slot) = 0;
};

}  // namespace muzero
