// Products that skip the zeros of their input. kernels.cc includes this once for each target.
// They add the same terms in the same order as the dense product, so the results are equal.

constexpr int kMaskBits = 64;

/// A bit mask of the nonzero values among the first `count`, up to 64. A NaN counts as nonzero.
HWY_INLINE uint64_t nonzero_bits(const float* values, int count) {
  const auto zeros_in = [](Vector x) HWY_ATTR { return hn::BitsFromMask(kTag, x == all(0)); };
  uint64_t zeros = 0;
  if (count >= kMaskBits) {
    HWY_UNROLL(16)
    for (int i = 0; i < kMaskBits; i += kLanes) zeros |= zeros_in(load(values + i)) << i;
    return ~zeros;
  }
  for (int i = 0; i < count; i += kLanes) zeros |= zeros_in(load_first(values + i, count - i)) << i;
  return ~zeros & ((uint64_t{1} << count) - 1);
}

int count_nonzeros(int count, const float* values) {
  int total = 0;
  for (int i = 0; i < count; i += kMaskBits)
    total += std::popcount(nonzero_bits(values + i, count - i));
  return total;
}

/// A part of a product: some rows, and at most 64 of the depth. That much of b stays in the
/// first-level cache while the rows pass by.
struct SparseBlock {
  static constexpr int kRows = 128;
  int first_row, rows, first_k, depth;
  std::array<uint64_t, kRows> nonzeros;  // of each row of a

  bool is_first() const { return first_k == 0; }
};

void find_nonzeros(const Gemm& product, SparseBlock& block) {
  const float* a = product.a + block.first_row * product.a_row + block.first_k * product.a_step;
  if (product.a_step == 1) {
    for (int r = 0; r < block.rows; ++r)
      block.nonzeros[r] = nonzero_bits(a + r * product.a_row, block.depth);
    return;
  }
  // The rows of a lie side by side, so each lane gathers one row's bits, 32 at a time.
  block.nonzeros = {};
  for (int r = 0; r < block.rows; r += kLanes) {
    for (int first = 0; first < block.depth; first += 32) {
      Integers bits = hn::Zero(kIntegers);
      for (int k = std::min(first + 32, block.depth) - 1; k >= first; --k) {
        const auto zero = hn::RebindMask(kIntegers, load(a + r + k * product.a_step) == all(0));
        bits = hn::Or(bits + bits, hn::IfThenZeroElse(zero, hn::Set(kIntegers, 1)));
      }
      std::array<int32_t, kLanes> by_row;
      hn::StoreU(bits, kIntegers, by_row.data());
      for (int lane = 0; lane < kLanes; ++lane)
        block.nonzeros[r + lane] |= uint64_t{static_cast<uint32_t>(by_row[lane])} << first;
    }
  }
}

template <int kVectors>
void multiply_sparse_block(const Gemm& product, const SparseBlock& block, int column) {
  const ptrdiff_t a_step = product.a_step, b_step = product.b_step, b_panel = product.b_panel;
  const float* b = product.b + column / kPanel * b_panel + block.first_k * b_step;
  const int last_lanes = product.columns - column - (kVectors - 1) * kLanes;
  const int prefetched = (block.depth + block.rows - 1) / block.rows;
  for (int r = 0; r < block.rows; ++r) {
    uint64_t nonzeros = block.nonzeros[r];
    if (nonzeros == 0 && !block.is_first()) continue;
    // Each row with enough nonzeros prefetches its share of the next columns of b.
    if (product.b_is_cold && std::popcount(nonzeros) >= 8) {
      for (int k = r * prefetched; k < std::min((r + 1) * prefetched, block.depth); ++k) {
        HWY_UNROLL(8)
        for (int v = kVectors; v < 2 * kVectors; v += kLanes == 16 ? 1 : 2)
          __builtin_prefetch(b + k * b_step + v / 2 * b_panel + v % 2 * kLanes, 0, 2);
      }
    }
    const int row = block.first_row + r;
    const float* a = product.a + row * product.a_row + block.first_k * a_step;
    float* c = product.c + row * product.c_row + column;
    Vector sums[1][kVectors];
    if (block.is_first()) {
      load_terms(product.epilogue, row, column, sums);
    } else {
      HWY_UNROLL(8)
      for (int v = 0; v + 1 < kVectors; ++v) sums[0][v] = load(c + v * kLanes);
      sums[0][kVectors - 1] = load_first(c + (kVectors - 1) * kLanes, last_lanes);
    }
    for (; nonzeros != 0; nonzeros &= nonzeros - 1) {
      const int k = std::countr_zero(nonzeros);
      const Vector input = all(a[k * a_step]);
      const float* weights = b + k * b_step;
      HWY_UNROLL(8)
      for (int v = 0; v < kVectors; ++v)
        sums[0][v] =
            hn::MulAdd(input, load(weights + v / 2 * b_panel + v % 2 * kLanes), sums[0][v]);
    }
    store_tile(sums, product.columns - column, c, 0);
  }
}

void sparse_gemm(const Gemm& product) {
  static constexpr std::array kByVectors{multiply_sparse_block<1>, multiply_sparse_block<2>,
                                         multiply_sparse_block<3>, multiply_sparse_block<4>,
                                         multiply_sparse_block<5>, multiply_sparse_block<6>,
                                         multiply_sparse_block<7>, multiply_sparse_block<8>};
  constexpr int kWidest = kByVectors.size() * kLanes;
  SparseBlock block;
  for (block.first_row = 0; block.first_row < product.rows; block.first_row += SparseBlock::kRows) {
    block.rows = std::min(SparseBlock::kRows, product.rows - block.first_row);
    for (block.first_k = 0; block.first_k < product.depth; block.first_k += kMaskBits) {
      block.depth = std::min(kMaskBits, product.depth - block.first_k);
      find_nonzeros(product, block);
      for (int column = 0; column < product.columns; column += kWidest)
        kByVectors[(std::min(kWidest, product.columns - column) - 1) / kLanes](product, block,
                                                                               column);
    }
    activate_rows(product, block.first_row, block.first_row + block.rows);
  }
}

/// Calls visit(value, its row of the weights, output pixel) for each use of each nonzero value.
template <class Visit>
HWY_INLINE void for_each_use(const PixelUses& uses, const float* image, const Visit& visit) {
  const int size = uses.pixels * uses.in_channels;
  for (int first = 0; first < size; first += kMaskBits) {
    for (uint64_t bits = nonzero_bits(image + first, size - first); bits != 0; bits &= bits - 1) {
      const int at = first + std::countr_zero(bits);
      const int pixel = at / uses.in_channels;
      const int channel = at % uses.in_channels;
      const Vector value = all(image[at]);
      for (const PixelUse& use :
           std::span(uses.list + uses.starts[pixel], uses.list + uses.starts[pixel + 1]))
        visit(value, ptrdiff_t{use.tap} * uses.in_channels + channel, ptrdiff_t{use.output_pixel});
    }
  }
}

HWY_INLINE void add_multiple(Vector factor, const float* from, int size, float* sum) {
  write_vectors(size, sum, [&](size_t i) HWY_ATTR {
    return hn::MulAdd(factor, load(from + i), load(sum + i));
  });
}

void sparse_convolution(const PixelUses& given, const float* image, const float* weights,
                        float* out) {
  const PixelUses uses = given;
  const int size = uses.out_channels;
  for_each_use(uses, image, [&](Vector value, ptrdiff_t weight_row, ptrdiff_t pixel) HWY_ATTR {
    add_multiple(value, weights + weight_row * size, size, out + pixel * size);
  });
}

void sparse_convolution_gradient(const PixelUses& given, const float* image,
                                 const float* out_gradient, float* weight_gradients) {
  const PixelUses uses = given;
  const int size = uses.out_channels;
  for_each_use(uses, image, [&](Vector value, ptrdiff_t weight_row, ptrdiff_t pixel) HWY_ATTR {
    add_multiple(value, out_gradient + pixel * size, size, weight_gradients + weight_row * size);
  });
}
