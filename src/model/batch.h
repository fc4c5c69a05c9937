#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

namespace muzero {

struct ModelSpec;

/// What a column has an entry for, in each row of a batch.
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

/// A model's columns, filled for some rows. Each is laid out as [step][row][width].
class Batch {
 public:
  /// Each row unrolls that many moves.
  Batch(const ModelSpec& spec, int rows, int moves);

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
