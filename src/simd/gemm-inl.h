// Matrix products. kernels.cc includes this once for each target.

// Twelve sums hide the latency of two multiply-add units, and leave AVX2 four registers.
constexpr int kTileRows = 6;

/// Cache lines to prefetch while a tile is computed: one at `next`, which moves on by `step`
/// floats.
struct Prefetch {
  const float* next = nullptr;
  ptrdiff_t step = 0;
};

template <int kRows, int kVectors>
HWY_NOINLINE void multiply_tile(const Gemm& product, int row, int column, Prefetch prefetch = {}) {
  const Epilogue& epilogue = product.epilogue;
  Vector sums[kRows][kVectors];
  HWY_UNROLL(8)
  for (int v = 0; v < kVectors; ++v) {
    const Vector bias =
        epilogue.bias != nullptr ? load(epilogue.bias + column + v * kLanes) : all(0);
    HWY_UNROLL(12)
    for (int r = 0; r < kRows; ++r) sums[r][v] = bias;
  }
  if (epilogue.addend != nullptr) {
    HWY_UNROLL(12)
    for (int r = 0; r < kRows; ++r) {
      const float* addend = epilogue.addend_of(row + r) + column;
      HWY_UNROLL(8)
      for (int v = 0; v < kVectors; ++v) sums[r][v] = sums[r][v] + load(addend + v * kLanes);
    }
  }

  const ptrdiff_t a_row = product.a_row, a_step = product.a_step, b_step = product.b_step,
                  b_panel = product.b_panel;
  const float* a = product.a + row * a_row;
  const float* b = product.b + column / kPanel * b_panel;
  const auto accumulate = [&]() HWY_ATTR __attribute__((always_inline)) {
    Vector weights[kVectors];
    HWY_UNROLL(8)
    for (int v = 0; v < kVectors; ++v) weights[v] = load(b + v / 2 * b_panel + v % 2 * kLanes);
    HWY_UNROLL(12)
    for (int r = 0; r < kRows; ++r) {
      const Vector input = all(a[r * a_row]);
      HWY_UNROLL(8)
      for (int v = 0; v < kVectors; ++v) sums[r][v] = hn::MulAdd(input, weights[v], sums[r][v]);
    }
    a += a_step;
    b += b_step;
  };
  if (prefetch.next != nullptr) {
    for (int k = product.depth; k > 0; --k, prefetch.next += prefetch.step) {
      __builtin_prefetch(prefetch.next, 0, 2);
      accumulate();
    }
  } else {
    for (int k = product.depth; k > 0; --k) accumulate();
  }

  if (epilogue.activation == Activation::relu || epilogue.activation == Activation::leaky_relu) {
    const Vector slope = all(epilogue.slope);
    HWY_UNROLL(12)
    for (int r = 0; r < kRows; ++r) {
      HWY_UNROLL(8)
      for (int v = 0; v < kVectors; ++v) sums[r][v] = rectify(sums[r][v], slope);
    }
  }
  const ptrdiff_t c_row = product.c_row;
  float* c = product.c + row * c_row + column;
  const int last_lanes = product.columns - column - (kVectors - 1) * kLanes;
  HWY_UNROLL(12)
  for (int r = 0; r < kRows; ++r, c += c_row) {
    HWY_UNROLL(8)
    for (int v = 0; v + 1 < kVectors; ++v) store(sums[r][v], c + v * kLanes);
    store_first(sums[r][kVectors - 1], last_lanes, c + (kVectors - 1) * kLanes);
  }
}

template <int kVectors>
HWY_INLINE void multiply_panel(const Gemm& product, int begin, int end, int column) {
  static constexpr std::array kTiles{multiply_tile<1, kVectors>, multiply_tile<2, kVectors>,
                                     multiply_tile<3, kVectors>, multiply_tile<4, kVectors>,
                                     multiply_tile<5, kVectors>, multiply_tile<6, kVectors>};
  Prefetch prefetch;
  if (product.b_is_cold) {
    // Each tile fetches its share of the next panel, so that memory is read at an even pace.
    const int tiles = (end - begin + kTileRows - 1) / kTileRows;
    prefetch = {product.b + (column / kPanel + 1) * product.b_panel, (kPanel + tiles - 1) / tiles};
  }
  for (int row = begin; row < end;) {
    const int left = end - row;
    // Two medium tiles keep the multiply-add units busier than a full tile and a very small one.
    const int rows = left > kTileRows + 2 ? kTileRows : left > kTileRows ? 4 : left;
    kTiles[rows - 1](product, row, column, prefetch);
    if (product.b_is_cold) prefetch.next += prefetch.step * product.depth;
    row += rows;
  }
}

void gemm(const Gemm& product) {
  // A block of a stays in the second-level cache while the panels of b pass by.
  constexpr int kBlockFloats = 48 * 1024;
  const int block = std::max(kBlockFloats / product.depth / kTileRows, 8) * kTileRows;
  for (int begin = 0; begin < product.rows; begin += block) {
    const int end = std::min(begin + block, product.rows);
    int column = 0;
    // With one or two rows, only wider tiles have enough independent sums to hide the latency.
    if (end - begin == 1) {
      for (; column + 4 * kPanel <= product.columns; column += 4 * kPanel)
        multiply_tile<1, 8>(product, begin, column);
    } else if (end - begin == 2) {
      for (; column + 2 * kPanel <= product.columns; column += 2 * kPanel)
        multiply_tile<2, 4>(product, begin, column);
    }
    for (; product.columns - column > kLanes; column += kPanel)
      multiply_panel<2>(product, begin, end, column);
    if (column < product.columns) multiply_panel<1>(product, begin, end, column);
    if (product.epilogue.activation != Activation::tanh) continue;
    for (int row = begin; row < end; ++row)
      activate(Activation::tanh, 0, product.columns, product.c + row * product.c_row);
  }
}

double run_peak_flops(int repeats) {
  constexpr int kSums = 2 * kTileRows;
  volatile float opaque = 0.5F;
  const Vector factor = all(opaque);
  Vector sums[kSums];
  HWY_UNROLL(12)
  for (Vector& sum : sums) sum = all(opaque);
  for (int i = 0; i < repeats; ++i) {
    HWY_UNROLL(12)
    for (Vector& sum : sums) sum = hn::MulAdd(sum, factor, factor);
  }
  HWY_UNROLL(12)
  for (const Vector& sum : sums) opaque = hn::ReduceSum(kTag, sum);
  return 2.0 * repeats * kSums * kLanes;
}
