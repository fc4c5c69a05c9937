#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "model/input.h"

namespace muzero {

struct ModelSpec;

/// How many entries a column has in each row of a batch: one, or one for each of these things.
enum class Per : uint8_t {
  row,
  state,       // the first state, and the one after each step of the dynamics
  transition,  // each step of the dynamics; with chance, a move takes two
  move,
};

/// One named array of a training batch.
struct Column {
  std::string name;
  Per per;
  int width;  // the floats of an entry
};

/// The columns that hold a head's targets and their weights. The loss is the sum of weight × loss,
/// so the weights hold masks, importance, the scaling of unrolled steps and the batch's mean.
struct TargetColumns {
  int values = 0;
  int weights = 0;
};

/// How a row's images are shifted, and their brightness scaled.
struct Augmentation {
  int down = 0, across = 0;
  float brightness = 1;
};

/// A model's columns, filled for some rows. Each is laid out as [step][row][width].
class Batch {
 public:
  /// Each row unrolls `moves` moves. With `frame_memory`, observations are kept as the replay's raw
  /// bytes, and the device scales, stacks and augments them. The next observations are then not
  /// written as floats, and the first ones only if `writes_floats` is set.
  Batch(const ModelSpec& spec, int rows, int moves, std::span<uint8_t> frame_memory = {});

  /// Counts a row's first observation, and the one after each move if the model needs those.
  static int observations_per_row(const ModelSpec& spec, int moves);
  /// The size that `frame_memory` must have, in bytes.
  static size_t frame_memory_size(const ModelSpec& spec, int rows, int moves);

  bool keeps_frames() const { return !frames_.empty(); }
  /// Sets one of a row's observations, in a batch that keeps frames.
  void keep_frames(const InputLayout& layout, std::span<const InputLayout::Moment> oldest_first,
                   const Augmentation& augmentation, size_t observation, size_t row);
  /// For each observation: the action that led to each frame, and then its Augmentation.
  std::span<const float> frame_details() const { return frame_details_; }
  bool writes_floats() const { return writes_floats_; }
  void set_writes_floats(bool writes) { writes_floats_ = writes || !keeps_frames(); }

  int rows() const { return rows_; }
  int moves() const { return moves_; }
  int columns() const { return static_cast<int>(arrays_.size()); }

  float* at(int column, size_t step, size_t row) {
    return &arrays_[column].values[(step * rows_ + row) * arrays_[column].width];
  }
  const float* at(int column, size_t step, size_t row) const {
    return &arrays_[column].values[(step * rows_ + row) * arrays_[column].width];
  }
  std::span<float> column(int column) { return {at(column, 0, 0), arrays_[column].size}; }
  std::span<const float> column(int column) const {
    return {at(column, 0, 0), arrays_[column].size};
  }
  std::span<const float> column(const std::string& name) const;

 private:
  struct Array {
    std::string name;
    size_t width, size;
    std::vector<float> values;  // longer than `size`, since SIMD kernels read whole vectors
  };

  int rows_, moves_;
  std::vector<Array> arrays_;
  std::span<uint8_t> frames_;
  size_t observation_bytes_, details_size_;
  std::vector<float> frame_details_;
  bool writes_floats_;
};

/// One row of a batch, for a head to write its targets into.
struct BatchRow {
  Batch& batch;
  int row;

  /// Sets the weight of a step's target, and returns where its values go.
  float* target(TargetColumns columns, size_t step, float weight) const {
    *batch.at(columns.weights, step, row) = weight;
    return batch.at(columns.values, step, row);
  }
  /// For a head with two logits, of which the first means no.
  void write_yes_or_no(TargetColumns columns, size_t step, bool yes, float weight) const {
    float* values = target(columns, step, weight);
    values[0] = yes ? 0 : 1;
    values[1] = yes ? 1 : 0;
  }
};

}  // namespace muzero
