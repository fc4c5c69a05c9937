// Matrix products. kernels.cc includes this once for each target.

// Twelve sums hide the latency of two multiply-add units, and leave AVX2 four registers.
constexpr int kTileRows = 6;

/// Lines to fetch ahead while a tile is computed: one at `next`, which moves on by `step` floats.
struct Ahead {
  const float* next = nullptr;
  ptrdiff_t step = 0;
};

template <int kRows, int kVectors>
HWY_NOINLINE void multiply_tile(const Gemm& g, int row, int column, Ahead ahead = {}) {
  const Finish& finish = g.finish;
  Vector sums[kRows][kVectors];
  HWY_UNROLL(8)
  for (int v = 0; v < kVectors; ++v) {
    const Vector bias = finish.bias != nullptr ? load(finish.bias + column + v * kLanes) : all(0);
    HWY_UNROLL(12)
    for (int r = 0; r < kRows; ++r) sums[r][v] = bias;
  }
  if (finish.addend != nullptr) {
    HWY_UNROLL(12)
    for (int r = 0; r < kRows; ++r) {
      const float* addend = finish.addend_of(row + r) + column;
      HWY_UNROLL(8)
      for (int v = 0; v < kVectors; ++v) sums[r][v] = sums[r][v] + load(addend + v * kLanes);
    }
  }

  const ptrdiff_t a_row = g.a_row, a_step = g.a_step, b_step = g.b_step, b_panel = g.b_panel;
  const float* a = g.a + row * a_row;
  const float* b = g.b + column / kPanel * b_panel;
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
  if (ahead.next != nullptr) {
    for (int k = g.depth; k > 0; --k, ahead.next += ahead.step) {
      __builtin_prefetch(ahead.next, 0, 2);
      accumulate();
    }
  } else {
    for (int k = g.depth; k > 0; --k) accumulate();
  }

  if (finish.activation == Activation::relu || finish.activation == Activation::leaky_relu) {
    const Vector slope = all(finish.slope);
    HWY_UNROLL(12)
    for (int r = 0; r < kRows; ++r) {
      HWY_UNROLL(8)
      for (int v = 0; v < kVectors; ++v) sums[r][v] = rectify(sums[r][v], slope);
    }
  }
  const ptrdiff_t c_row = g.c_row;
  float* c = g.c + row * c_row + column;
  const int last_lanes = g.columns - column - (kVectors - 1) * kLanes;
  HWY_UNROLL(12)
  for (int r = 0; r < kRows; ++r, c += c_row) {
    HWY_UNROLL(8)
    for (int v = 0; v + 1 < kVectors; ++v) store(sums[r][v], c + v * kLanes);
    store_first(sums[r][kVectors - 1], last_lanes, c + (kVectors - 1) * kLanes);
  }
}

template <int kVectors>
HWY_INLINE void multiply_panel(const Gemm& g, int begin, int end, int column) {
  static constexpr std::array kTiles{multiply_tile<1, kVectors>, multiply_tile<2, kVectors>,
                                     multiply_tile<3, kVectors>, multiply_tile<4, kVectors>,
                                     multiply_tile<5, kVectors>, multiply_tile<6, kVectors>};
  Ahead ahead;
  if (g.b_is_cold) {
    // Each tile fetches its share of the next panel, so that memory is read at an even pace.
    const int tiles = (end - begin + kTileRows - 1) / kTileRows;
    ahead = {g.b + (column / kPanel + 1) * g.b_panel, (kPanel + tiles - 1) / tiles};
  }
  for (int row = begin; row < end;) {
    const int left = end - row;
    // Two middling tiles keep the units busier than a full one and a sliver.
    const int rows = left > kTileRows + 2 ? kTileRows : left > kTileRows ? 4 : left;
    kTiles[rows - 1](g, row, column, ahead);
    if (g.b_is_cold) ahead.next += ahead.step * g.depth;
    row += rows;
  }
}

void gemm(const Gemm& g) {
  // A block of a stays in the second-level cache while the panels of b pass by.
  constexpr int kBlockFloats = 48 * 1024;
  const int block = std::max(kBlockFloats / g.depth / kTileRows, 8) * kTileRows;
  for (int begin = 0; begin < g.rows; begin += block) {
    const int end = std::min(begin + block, g.rows);
    int column = 0;
    // With one or two rows, only wider tiles have enough sums under way.
    if (end - begin == 1) {
      for (; column + 4 * kPanel <= g.columns; column += 4 * kPanel)
        multiply_tile<1, 8>(g, begin, column);
    } else if (end - begin == 2) {
      for (; column + 2 * kPanel <= g.columns; column += 2 * kPanel)
        multiply_tile<2, 4>(g, begin, column);
    }
    for (; g.columns - column > kLanes; column += kPanel) multiply_panel<2>(g, begin, end, column);
    if (column < g.columns) multiply_panel<1>(g, begin, end, column);
    if (g.finish.activation != Activation::tanh) continue;
    for (int row = begin; row < end; ++row)
      activate(Activation::tanh, 0, g.columns, g.c + row * g.c_row);
  }
}

double exercise(int repeats) {
  constexpr int kSums = 2 * kTileRows;
  volatile float unknown = 0.5F;
  const Vector factor = all(unknown);
  Vector sums[kSums];
  HWY_UNROLL(12)
  for (Vector& sum : sums) sum = all(unknown);
  for (int i = 0; i < repeats; ++i) {
    HWY_UNROLL(12)
    for (Vector& sum : sums) sum = hn::MulAdd(sum, factor, factor);
  }
  HWY_UNROLL(12)
  for (const Vector& sum : sums) unknown = hn::ReduceSum(kTag, sum);
  return 2.0 * repeats * kSums * kLanes;
}
