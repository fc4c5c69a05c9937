#pragma once

#include <vector>

namespace muzero {

/// Turns a value prefix, the sum of the rewards since the LSTM last started afresh, back into
/// each step's reward. It keeps what that takes for each of an evaluator's slots.
class Prefixes {
 public:
  Prefixes(int horizon, int slots) : horizon_(horizon), slots_(horizon > 0 ? slots : 0) {}

  void plant(int roots) { std::fill_n(slots_.begin(), horizon_ > 0 ? roots : 0, Slot()); }
  /// Whether the step after this slot starts with an empty memory.
  bool starts_afresh(int slot) const { return slots_[slot].steps == 0; }
  float reward(int parent, int child, float prefix) {
    const Slot before = slots_[parent];
    slots_[child] = before.steps + 1 == horizon_ ? Slot() : Slot{before.steps + 1, prefix};
    return prefix - before.prefix;
  }

 private:
  struct Slot {
    int steps = 0;
    float prefix = 0;
  };

  int horizon_;
  std::vector<Slot> slots_;
};

}  // namespace muzero
