#include "simd/matrix.h"

#include <algorithm>
#include <cmath>

namespace muzero {
namespace {

ptrdiff_t round_up(ptrdiff_t count, ptrdiff_t multiple) {
  return (count + multiple - 1) / multiple * multiple;
}

int pairs_in(int depth) { return (depth + 1) / 2; }

/// How long a product with that many columns takes if it skips the zeros among `values`, as a share
/// of the dense product's time. The two give the same result, so a sample of the rows can decide.
float sparse_cost_ratio(const Kernels& kernels, Rows<const float> values, int rows, int size,
                        int columns) {
  // These costs are in vector multiply-adds. In a sparse product each of those needs its own load,
  // and with fewer than eight sums the product is bound by latency.
  constexpr float kPerVector = 1.35F, kLeastPerValue = 7, kScanning = 0.6F;
  constexpr int kLeastSize = 16;
  if (!kernels.skips_zeros || size < kLeastSize) return INFINITY;
  const int sampled = std::min(rows, 3);
  int nonzeros = 0;
  for (int i = 1; i <= sampled; ++i)
    nonzeros +=
        kernels.count_nonzeros(size, values.first + rows * i / (sampled + 1) * values.stride);
  const float share = static_cast<float>(nonzeros) / static_cast<float>(sampled * size);
  const auto vectors = static_cast<float>(std::min((columns - 1) / kernels.lanes() + 1, 8));
  return (share * std::max(kPerVector * vectors, kLeastPerValue) + kScanning) / vectors;
}

/// Scratch for one side of a product in int16.
struct RoundedMatrix {
  Buffer<Int16Pair> pairs;
  FloatBuffer units;
  ptrdiff_t stride = 0;  // between rows, or between panels

  void set_rows(const Kernels& kernels, Rows<const float> in, int rows, int size) {
    stride = round_up(pairs_in(size), kernels.lanes());
    kernels.round_rows({rows, size, in.first, in.stride, pairs.grow_to(rows * stride), stride,
                        units.grow_to(rows)});
  }
  void set_columns(const Kernels& kernels, Rows<const float> in, int rows, int columns) {
    stride = ptrdiff_t{pairs_in(rows)} * kernels.panel;
    kernels.round_columns({rows, columns, in.first, in.stride,
                           pairs.grow_to(pairs_in(rows) * round_up(columns, kernels.panel)), stride,
                           units.grow_to(columns)},
                          kernels.panel);
  }
};

Epilogue adding_to(Rows<float> sum, bool accumulate) {
  return {.addend = accumulate ? sum.first : nullptr, .addend_stride = sum.stride};
}

void add_outer_products_in_int16(const Kernels& kernels, const OuterProducts& work) {
  thread_local RoundedMatrix a, b;
  // The kernel reads a through two strides alone, so its panels are rounded side by side.
  const int depth = pairs_in(work.rows);
  const ptrdiff_t a_step = round_up(work.a_size, kernels.panel) + kernels.panel;
  kernels.round_columns(
      {work.rows, work.a_size, work.a.first, work.a.stride, a.pairs.grow_to(depth * a_step),
       kernels.panel, a.units.grow_to(work.a_size)},
      a_step);
  b.set_columns(kernels, work.b, work.rows, work.b_size);
  kernels.int16_gemm({.rows = work.a_size,
                      .columns = work.b_size,
                      .depth = depth,
                      .a = a.pairs.data(),
                      .a_row = 1,
                      .a_step = a_step,
                      .b = b.pairs.data(),
                      .b_step = kernels.panel,
                      .b_panel = b.stride,
                      .c = work.sum.first,
                      .c_row = work.sum.stride,
                      .epilogue = adding_to(work.sum, work.accumulate),
                      .a_scales = a.units.data(),
                      .b_scales = b.units.data()});
}

Gemm as_gemm(const Kernels& kernels, const OuterProducts& work) {
  return {.rows = work.a_size,
          .columns = work.b_size,
          .depth = work.rows,
          .a = work.a.first,
          .a_row = 1,
          .a_step = work.a.stride,
          .b = work.b.first,
          .b_step = work.b.stride,
          .b_panel = kernels.panel,
          .c = work.sum.first,
          .c_row = work.sum.stride,
          .epilogue = adding_to(work.sum, work.accumulate)};
}

}  // namespace

bool multiplies_in_int16(const Kernels& kernels, int depth, int columns) {
  return kernels.uses_int16 && depth >= 32 && columns >= 16;
}

PackedMatrices::PackedMatrices(const Kernels& kernels, int depth, int columns,
                               const Options& options)
    : kernels_(&kernels),
      depth_(depth),
      columns_(columns),
      count_(options.count),
      cold_(options.cold),
      padded_columns_(round_up(columns, kernels.panel)) {
  constexpr int kCostOfAddingLanes = 8;
  if (options.allows_int16 && multiplies_in_int16(kernels, depth, columns)) {
    layout_ = Layout::int16_panels;
    part_size_ = ptrdiff_t{pairs_in(depth)} * kernels.panel;
    matrix_size_ = pairs_in(depth) * padded_columns_;
    pairs_.grow_to(count_ * matrix_size_);
    units_.grow_to(count_ * padded_columns_);
    return;
  }
  if (count_ == 1 && columns < kernels.lanes() &&
      columns * (depth / kernels.lanes() + kCostOfAddingLanes) <= depth) {
    layout_ = Layout::columns;
    part_size_ = round_up(depth, kernels.lanes());
    matrix_size_ = columns * part_size_;
  } else {
    part_size_ = ptrdiff_t{depth} * kernels.panel;
    matrix_size_ = depth * padded_columns_;
  }
  floats_.grow_to(count_ * matrix_size_);
}

void PackedMatrices::load_rows(Rows<const float> rows) {
  if (layout_ == Layout::columns) {
    kernels_->transpose({depth_, columns_, rows.first, rows.stride, floats_.data(), part_size_});
  } else if (layout_ == Layout::int16_panels) {
    kernels_->round_columns(
        {depth_, columns_, rows.first, rows.stride, pairs_.data(), part_size_, units_.data()},
        kernels_->panel);
  } else {
    load_panels([&](int first, Rows<float> panel) {
      const int width = std::min(kernels_->panel, columns_ - first);
      kernels_->copy_rows(depth_, width, rows.first + first, rows.stride, panel.first,
                          kernels_->panel);
    });
  }
}

void PackedMatrices::load_columns(Rows<const float> columns) {
  if (layout_ == Layout::columns) {
    kernels_->copy_rows(columns_, depth_, columns.first, columns.stride, floats_.data(),
                        part_size_);
    return;
  }
  load_panels([&](int first, Rows<float> panel) {
    kernels_->transpose({std::min(kernels_->panel, columns_ - first), depth_,
                         columns.first + first * columns.stride, columns.stride, panel.first,
                         kernels_->panel});
  });
}

void PackedMatrices::load_panels(const PanelWriter& write) {
  constexpr int kLine = 16;
  const int panel = kernels_->panel;
  thread_local FloatBuffer scratch;
  // The extra cache line keeps the matrices from all competing for the same sets.
  const ptrdiff_t scratch_size = round_up(ptrdiff_t{depth_} * panel, ptrdiff_t{2} * kLine) + kLine;
  for (int first = 0; first < columns_; first += panel) {
    const ptrdiff_t offset = first / panel * part_size_;
    if (layout_ == Layout::float_panels) {
      write(first, {floats_.data() + offset, matrix_size_});
      continue;
    }
    write(first, {scratch.grow_to(count_ * scratch_size), scratch_size});
    for (int i = 0; i < count_; ++i) {
      kernels_->round_columns(
          {depth_, std::min(panel, columns_ - first), scratch.data() + i * scratch_size, panel,
           pairs_.data() + i * matrix_size_ + offset, part_size_,
           units_.data() + i * padded_columns_ + first},
          panel);
    }
  }
}

void PackedMatrices::multiply(int rows, Rows<const float> in, Rows<float> out,
                              const Epilogue& epilogue, int matrix) const {
  if (layout_ == Layout::int16_panels) {
    multiply_in_int16(rows, in, out, epilogue, matrix);
    return;
  }
  const Gemm product{rows,
                     columns_,
                     depth_,
                     in.first,
                     in.stride,
                     1,
                     floats_.data() + matrix * matrix_size_,
                     kernels_->panel,
                     part_size_,
                     out.first,
                     out.stride,
                     epilogue,
                     cold_};
  if (layout_ == Layout::columns) {
    kernels_->dot_products(product);
  } else if (count_ == 1 && sparse_cost_ratio(*kernels_, in, rows, depth_, columns_) < 1) {
    kernels_->sparse_gemm(product);
  } else {
    kernels_->gemm(product);
  }
}

void PackedMatrices::multiply_in_int16(int rows, Rows<const float> in, Rows<float> out,
                                       const Epilogue& epilogue, int matrix) const {
  thread_local RoundedMatrix rounded;
  rounded.set_rows(*kernels_, in, rows, depth_);
  kernels_->int16_gemm({rows, columns_, pairs_in(depth_), rounded.pairs.data(), rounded.stride, 1,
                        pairs_.data() + matrix * matrix_size_, kernels_->panel, part_size_,
                        out.first, out.stride, epilogue, cold_, rounded.units.data(),
                        units_.data() + matrix * padded_columns_});
}

void add_outer_products(const Kernels& kernels, const OuterProducts& work) {
  if (work.in_int16) {
    add_outer_products_in_int16(kernels, work);
    return;
  }
  // What transposing a sum costs, in rows of the product.
  constexpr float kTransposingCost = 8;
  const float skipping_a = sparse_cost_ratio(kernels, work.a, work.rows, work.a_size, work.b_size);
  const float skipping_b = sparse_cost_ratio(kernels, work.b, work.rows, work.b_size, work.a_size) +
                           kTransposingCost / static_cast<float>(work.rows);
  if (skipping_b >= std::min(skipping_a, 1.0F)) {
    (skipping_a < 1 ? kernels.sparse_gemm : kernels.gemm)(as_gemm(kernels, work));
    return;
  }
  // Only zeros on the left can be skipped, so the two sides change places.
  thread_local FloatBuffer scratch;
  const ptrdiff_t stride = round_up(work.a_size, kernels.lanes());
  float* transposed = scratch.grow_to(work.b_size * stride);
  kernels.sparse_gemm(as_gemm(
      kernels, {work.rows, work.b_size, work.a_size, work.b, work.a, {transposed, stride}, false}));
  kernels.transpose({work.b_size, work.a_size, transposed, stride, work.sum.first, work.sum.stride,
                     work.accumulate});
}

}  // namespace muzero
