// Matrix products. kernels.cc includes this once for each target.

// Twelve sums hide the latency of two multiply-add units, and leave AVX2 four registers.
constexpr int kTileRows = 6;

/// Cache lines to prefetch while a tile is computed: one at `next`, which moves on by `step` bytes.
struct Prefetch {
  const char* next = nullptr;
  ptrdiff_t step = 0;
};

HWY_INLINE Vector bias_of(const Epilogue& epilogue, int column) {
  return epilogue.bias != nullptr ? load(epilogue.bias + column) : all(0);
}

template <int kRows, int kVectors>
HWY_INLINE void add_addend(const Epilogue& epilogue, int row, int column,
                           Vector (&sums)[kRows][kVectors]) {
  if (epilogue.addend == nullptr) return;
  HWY_UNROLL(12)
  for (int r = 0; r < kRows; ++r) {
    const float* addend = epilogue.addend_of(row + r) + column;
    HWY_UNROLL(8)
    for (int v = 0; v < kVectors; ++v) sums[r][v] = sums[r][v] + load(addend + v * kLanes);
  }
}

/// Sets the sums to the bias and the addend.
template <int kRows, int kVectors>
HWY_INLINE void load_terms(const Epilogue& epilogue, int row, int column,
                           Vector (&sums)[kRows][kVectors]) {
  HWY_UNROLL(8)
  for (int v = 0; v < kVectors; ++v) {
    const Vector bias = bias_of(epilogue, column + v * kLanes);
    HWY_UNROLL(12)
    for (int r = 0; r < kRows; ++r) sums[r][v] = bias;
  }
  add_addend(epilogue, row, column, sums);
}

/// Stores the first `count` lanes of each vector in a row of its own.
HWY_NOINLINE void store_partial_rows(const Vector* values, int rows, int count, float* to,
                                     ptrdiff_t stride) {
  for (int r = 0; r < rows; ++r) store_first(values[r], count, to + r * stride);
}

template <int kRows, int kVectors>
HWY_INLINE void store_tile(const Vector (&sums)[kRows][kVectors], int columns, float* c,
                           ptrdiff_t c_row) {
  constexpr int kLast = (kVectors - 1) * kLanes;
  HWY_UNROLL(12)
  for (int r = 0; r < kRows; ++r) {
    HWY_UNROLL(8)
    for (int v = 0; v + 1 < kVectors; ++v) store(sums[r][v], c + r * c_row + v * kLanes);
  }
  if (HWY_LIKELY(columns >= kLast + kLanes)) {
    HWY_UNROLL(12)
    for (int r = 0; r < kRows; ++r) store(sums[r][kVectors - 1], c + r * c_row + kLast);
    return;
  }
  Vector last[kRows];
  HWY_UNROLL(12)
  for (int r = 0; r < kRows; ++r) last[r] = sums[r][kVectors - 1];
  store_partial_rows(last, kRows, columns - kLast, c + kLast, c_row);
}

/// How a product computes in float32. int16-inl.h has the other kind of arithmetic.
struct Float32Arithmetic {
  using Element = float;
  using Sums = Vector;

  static HWY_INLINE Sums load_elements(const float* from) { return load(from); }
  static HWY_INLINE Sums broadcast(const float* from) { return all(*from); }
  static HWY_INLINE Sums multiply_add(Sums a, Sums b, Sums sum) { return hn::MulAdd(a, b, sum); }
};

template <class Arithmetic>
using ProductIn = Product<typename Arithmetic::Element>;

template <class Arithmetic, int kRows, int kVectors>
HWY_INLINE void accumulate_tile(const ProductIn<Arithmetic>& product, int row, int column,
                                Prefetch prefetch,
                                typename Arithmetic::Sums (&sums)[kRows][kVectors]) {
  const ptrdiff_t a_row = product.a_row, a_step = product.a_step, b_step = product.b_step,
                  b_panel = product.b_panel;
  const auto* a = product.a + row * a_row;
  const auto* b = product.b + column / kPanel * b_panel;
  const auto accumulate = [&]() HWY_ATTR __attribute__((always_inline)) {
    typename Arithmetic::Sums weights[kVectors];
    HWY_UNROLL(8)
    for (int v = 0; v < kVectors; ++v)
      weights[v] = Arithmetic::load_elements(b + v / 2 * b_panel + v % 2 * kLanes);
    HWY_UNROLL(12)
    for (int r = 0; r < kRows; ++r) {
      const auto input = Arithmetic::broadcast(a + r * a_row);
      HWY_UNROLL(8)
      for (int v = 0; v < kVectors; ++v)
        sums[r][v] = Arithmetic::multiply_add(input, weights[v], sums[r][v]);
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
}

template <class Arithmetic, int kRows, int kVectors>
HWY_NOINLINE void multiply_tile(const ProductIn<Arithmetic>& product, int row, int column,
                                Prefetch prefetch = {}) {
  const Epilogue& epilogue = product.epilogue;
  Vector sums[kRows][kVectors];
  if constexpr (std::is_same_v<Arithmetic, Float32Arithmetic>) {
    load_terms(epilogue, row, column, sums);
    accumulate_tile<Arithmetic>(product, row, column, prefetch, sums);
  } else {
    Integers whole_sums[kRows][kVectors];
    HWY_UNROLL(12)
    for (int i = 0; i < kRows * kVectors; ++i)
      whole_sums[i / kVectors][i % kVectors] = hn::Zero(kIntegers);
    accumulate_tile<Arithmetic>(product, row, column, prefetch, whole_sums);
    HWY_UNROLL(8)
    for (int v = 0; v < kVectors; ++v) {
      const Vector unit = load(product.b_scales + column + v * kLanes);
      const Vector bias = bias_of(epilogue, column + v * kLanes);
      HWY_UNROLL(12)
      for (int r = 0; r < kRows; ++r) {
        sums[r][v] = hn::MulAdd(hn::ConvertTo(kTag, whole_sums[r][v]) * unit,
                                all(product.a_scales[row + r]), bias);
      }
    }
    add_addend(epilogue, row, column, sums);
  }

  if (epilogue.activation == Activation::relu || epilogue.activation == Activation::leaky_relu) {
    const Vector slope = all(epilogue.slope);
    HWY_UNROLL(12)
    for (int r = 0; r < kRows; ++r) {
      HWY_UNROLL(8)
      for (int v = 0; v < kVectors; ++v) sums[r][v] = rectify(sums[r][v], slope);
    }
  }
  store_tile(sums, product.columns - column, product.c + row * product.c_row + column,
             product.c_row);
}

template <class Arithmetic, int kVectors>
HWY_INLINE void multiply_panel(const ProductIn<Arithmetic>& product, int begin, int end,
                               int column) {
  static constexpr std::array kTiles{
      multiply_tile<Arithmetic, 1, kVectors>, multiply_tile<Arithmetic, 2, kVectors>,
      multiply_tile<Arithmetic, 3, kVectors>, multiply_tile<Arithmetic, 4, kVectors>,
      multiply_tile<Arithmetic, 5, kVectors>, multiply_tile<Arithmetic, 6, kVectors>};
  Prefetch prefetch;
  if (product.b_is_cold) {
    // Each tile fetches its share of the next panel, so that memory is read at an even pace.
    const int tiles = (end - begin + kTileRows - 1) / kTileRows;
    prefetch = {reinterpret_cast<const char*>(product.b + (column / kPanel + 1) * product.b_panel),
                (kPanel + tiles - 1) / tiles * ptrdiff_t{sizeof *product.b}};
  }
  for (int row = begin; row < end;) {
    const int left = end - row;
    // Two medium tiles keep the multiply-add units busier than a full tile and a very small one.
    const bool splits = left > kTileRows && left <= kTileRows + 4;
    const int rows = splits ? (left + 1) / 2 : std::min(left, kTileRows);
    kTiles[rows - 1](product, row, column, prefetch);
    if (product.b_is_cold) prefetch.next += prefetch.step * product.depth;
    row += rows;
  }
}

/// Applies an activation to some rows of a product's result.
template <class Element>
void activate_rows(const Product<Element>& product, int begin, int end) {
  const Epilogue& epilogue = product.epilogue;
  const int together = product.c_row == product.columns ? end - begin : 1;
  for (int row = begin; row < end; row += together) {
    activate(epilogue.activation, epilogue.slope, static_cast<size_t>(together) * product.columns,
             product.c + row * product.c_row);
  }
}

template <class Arithmetic>
void multiply(const ProductIn<Arithmetic>& product) {
  // A block of a stays in the second-level cache while the panels of b pass by.
  constexpr int kBlockElements = 48 * 1024;
  const int block = std::max(kBlockElements / product.depth / kTileRows, 8) * kTileRows;
  for (int begin = 0; begin < product.rows; begin += block) {
    const int end = std::min(begin + block, product.rows);
    int column = 0;
    // With one or two rows, only wider tiles have enough independent sums to hide the latency.
    if (end - begin == 1) {
      for (; column + 4 * kPanel <= product.columns; column += 4 * kPanel)
        multiply_tile<Arithmetic, 1, 8>(product, begin, column);
    }
    if (end - begin <= 2) {
      const auto tile =
          end - begin == 1 ? multiply_tile<Arithmetic, 1, 4> : multiply_tile<Arithmetic, 2, 4>;
      for (; column + 2 * kPanel <= product.columns; column += 2 * kPanel)
        tile(product, begin, column, {});
    }
    for (; product.columns - column > kLanes; column += kPanel)
      multiply_panel<Arithmetic, 2>(product, begin, end, column);
    if (column < product.columns) multiply_panel<Arithmetic, 1>(product, begin, end, column);
    if (product.epilogue.activation == Activation::tanh) activate_rows(product, begin, end);
  }
}

template <int kRows>
HWY_NOINLINE void dot_products_of_rows(const Gemm& product, int first) {
  const Epilogue& epilogue = product.epilogue;
  const ptrdiff_t a_row = product.a_row, c_row = product.c_row;
  const float* a = product.a + first * a_row;
  for (int column = 0; column < product.columns; ++column) {
    const float* b = product.b + column * product.b_panel;
    Vector sums[kRows];
    HWY_UNROLL(16)
    for (Vector& sum : sums) sum = all(0);
    along_row(product.depth, [&](int k, const auto& read) HWY_ATTR __attribute__((always_inline)) {
      const Vector weights = load(b + k);
      HWY_UNROLL(16)
      for (int r = 0; r < kRows; ++r)
        sums[r] = hn::MulAdd(read(a + r * a_row + k), weights, sums[r]);
    });
    const float bias = epilogue.bias != nullptr ? epilogue.bias[column] : 0;
    std::array<float, kLanes> totals;
    store(sum_into_lanes<kRows>(sums) + all(bias), totals.data());
    for (int r = 0; epilogue.addend != nullptr && r < kRows; ++r)
      totals[r] += epilogue.addend_of(first + r)[column];
    float* c = product.c + first * c_row + column;
    HWY_UNROLL(16)
    for (int r = 0; r < kRows; ++r) c[r * c_row] = totals[r];
  }
}

void dot_products(const Gemm& product) {
  in_groups<kLanes>(product.rows, [&](int first, auto rows)
                                      HWY_ATTR { dot_products_of_rows<rows>(product, first); });
  activate_rows(product, 0, product.rows);
}

void transpose(const Transposition& work) {
  const auto [rows, columns, in, in_row, out, out_row, accumulate] = work;
  constexpr int kStrip = 16;  // of columns, so that each line that is read is used whole
  const int whole_rows = rows / 4 * 4;
  const int whole_columns = columns / 4 * 4;
  for (int strip = 0; strip < whole_columns; strip += kStrip) {
    for (int row = 0; row < whole_rows; row += 4) {
      for (int column = strip; column < std::min(strip + kStrip, whole_columns); column += 4) {
        Four block[4];
        HWY_UNROLL(4)
        for (int i = 0; i < 4; ++i)
          block[i] = hn::LoadU(kFourTag, in + (row + i) * in_row + column);
        transpose_block(block);
        HWY_UNROLL(4)
        for (int i = 0; i < 4; ++i) {
          float* to = out + (column + i) * out_row + row;
          hn::StoreU(accumulate ? block[i] + hn::LoadU(kFourTag, to) : block[i], kFourTag, to);
        }
      }
    }
  }
  for (int row = 0; row < rows; ++row) {
    for (int column = row < whole_rows ? whole_columns : 0; column < columns; ++column) {
      float& to = out[column * out_row + row];
      to = in[row * in_row + column] + (accumulate ? to : 0);
    }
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
