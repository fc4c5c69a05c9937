#pragma once

#include "core/buffer.h"
#include "simd/kernels.h"

namespace muzero {

/// Right-hand matrices laid out panel by panel, as the product reads them.
class PackedMatrices {
 public:
  PackedMatrices() = default;
  /// `cold` says that they will have left the cache between uses.
  PackedMatrices(const Kernels& kernels, int depth, int columns, int count = 1, bool cold = false)
      : kernels_(&kernels),
        depth_(depth),
        columns_(columns),
        size_(static_cast<ptrdiff_t>((columns + kernels.panel - 1) / kernels.panel) *
              kernels.panel * depth),
        cold_(cold),
        values_(size_ * count) {}

  /// Sets element (k, column) of the first matrix to value_of(k, column).
  template <class ValueOf>
  void fill(const ValueOf& value_of) {
    for (int first = 0; first < columns_; first += kernels_->panel) {
      const int width = std::min(kernels_->panel, columns_ - first);
      for (int k = 0; k < depth_; ++k) {
        float* row = panel_row(0, k, first);
        for (int j = 0; j < width; ++j) row[j] = value_of(k, first + j);
      }
    }
  }

  /// Row k of the panel that starts at `first_column`.
  float* panel_row(int matrix, ptrdiff_t k, ptrdiff_t first_column) {
    return values_.data() + matrix * size_ + first_column * depth_ + k * kernels_->panel;
  }

  /// out = epilogue(in × matrix), all rows dense.
  void multiply(int rows, const float* in, float* out, const Epilogue& epilogue = {},
                int matrix = 0) const {
    const ptrdiff_t panel = kernels_->panel;
    kernels_->gemm({rows, columns_, depth_, in, depth_, 1, values_.data() + matrix * size_, panel,
                    panel * depth_, out, columns_, epilogue, cold_});
  }

 private:
  const Kernels* kernels_ = nullptr;
  int depth_ = 0;
  int columns_ = 0;
  ptrdiff_t size_ = 0;
  bool cold_ = false;
  FloatBuffer values_;
};

}  // namespace muzero
