// Rounding to int16, and products of such numbers. kernels.cc includes this once for each target.
//
// Each row of a and each column of b is scaled to a length of just under 2^15. Every element then
// fits 16 bits and, by the Cauchy-Schwarz inequality, every dot product fits 32, at any depth.

constexpr hn::Repartition<int16_t, decltype(kTag)> kHalves;

/// Two multiplications for each lane, and then an addition. Every processor has these.
struct Int16Arithmetic {
  using Element = Int16Pair;
  using Sums = Integers;

  static HWY_INLINE Sums load_elements(const Int16Pair* from) { return hn::LoadU(kIntegers, from); }
  static HWY_INLINE Sums broadcast(const Int16Pair* from) { return hn::Set(kIntegers, *from); }
  static HWY_INLINE Sums multiply_add(Sums a, Sums b, Sums sum) {
    sum =
        sum + hn::WidenMulPairwiseAdd(kIntegers, hn::BitCast(kHalves, a), hn::BitCast(kHalves, b));
#if HWY_ARCH_X86 && HWY_TARGET != HWY_EMU128
    asm("" : "+v"(sum.raw));  // or the compiler does all the multiplications first, and spills them
#endif
    return sum;
  }
};

#if HWY_TARGET == HWY_AVX2 || HWY_TARGET == HWY_AVX3
/// The same sums, by one instruction. Highway has it only in targets that need more features too.
struct VnniArithmetic : Int16Arithmetic {
  static HWY_INLINE Sums multiply_add(Sums a, Sums b, Sums sum) {
#if HWY_TARGET == HWY_AVX3
    asm("vpdpwssd %2, %1, %0" : "+v"(sum.raw) : "v"(a.raw), "v"(b.raw));
#else
    asm("%{vex%} vpdpwssd %2, %1, %0" : "+x"(sum.raw) : "x"(a.raw), "x"(b.raw));
#endif
    return sum;
  }
};
#endif

auto best_int16_gemm() {
#if HWY_TARGET == HWY_AVX2 || HWY_TARGET == HWY_AVX3
  if (HWY_TARGET == HWY_AVX3 ? cpu_features().avx512_vnni : cpu_features().avx_vnni)
    return multiply<VnniArithmetic>;
#endif
  return multiply<Int16Arithmetic>;
}

bool has_fast_int16() {
  const CpuFeatures& features = cpu_features();
  if (HWY_TARGET == HWY_AVX3) return features.avx512_vnni;
  return HWY_TARGET == HWY_AVX2 && (features.avx_vnni || features.vector_aes);
}

/// What one unit of the rounded numbers stands for, given their sum of squares. A NaN or an
/// infinity among them shows here, and so reaches the product.
HWY_INLINE Vector unit_for(Vector squares) {
  constexpr float kLength = 32'700;  // leaves room for the rounding of the sum
  return hn::Sqrt(squares + all(1e-32F)) * all(1 / kLength);
}

HWY_INLINE Integers round_to_pairs(Vector lower, Vector upper, Vector units_in_one) {
  // Adding 1.5 × 2^23 rounds to a whole number, and leaves it in the low bits.
  const auto rounded = [&](Vector x) HWY_ATTR {
    return hn::BitCast(kIntegers, hn::MulAdd(x, units_in_one, all(0x1.8p23F)));
  };
  return hn::OrAnd(hn::ShiftLeft<16>(rounded(upper)), rounded(lower), hn::Set(kIntegers, 0xffff));
}

void round_rows(const Rounding& work) {
  const auto [rows, size, in, in_row, pairs, pairs_row, units] = work;
  constexpr int kRowsAtOnce = 16;
  const int half = (size + 1) / 2;
  for (int first = 0; first < rows; first += kRowsAtOnce) {
    const int count = std::min(kRowsAtOnce, rows - first);
    std::array<float, kRowsAtOnce> numbers{};
    for (int group = 0; group < count; group += 4) {
      Vector squares[4];
      HWY_UNROLL(4)
      for (int r = 0; r < 4; ++r)
        squares[r] = squares_of(in + (first + std::min(group + r, count - 1)) * in_row, size);
      hn::StoreU(sum_each(squares), kFourTag, &numbers[group]);
    }
    for (int r = 0; r < count; r += kLanes) {
      const Vector unit = unit_for(load(&numbers[r]));
      store(unit, units + first + r);
      store(all(1) / unit, &numbers[r]);
    }
    for (int r = 0; r < count; ++r) {
      const float* row = in + (first + r) * in_row;
      Int16Pair* out = pairs + (first + r) * pairs_row;
      const Vector factor = all(numbers[r]);
      int k = 0;
      for (; half + k + kLanes <= size; k += kLanes)
        hn::StoreU(round_to_pairs(load(row + k), load(row + half + k), factor), kIntegers, out + k);
      if (k == half) continue;
      hn::StoreU(round_to_pairs(load_first(row + k, half - k),
                                load_first(row + half + k, size - half - k), factor),
                 kIntegers, out + k);
    }
  }
}

void round_columns(const Rounding& work, ptrdiff_t pairs_step) {
  const auto [rows, columns, in, in_row, pairs, panel_size, units] = work;
  const int half = (rows + 1) / 2;
  for (int column = 0; column < columns; column += kLanes) {
    const float* lower = in + column;
    const float* upper = lower + half * in_row;
    Vector lower_squares = all(0), upper_squares = all(0);
    const auto upper_row = [&](int k) HWY_ATTR {
      return half + k < rows ? load(upper + k * in_row) : all(0);
    };
    for (int k = 0; k < half; ++k) {
      lower_squares = hn::MulAdd(load(lower + k * in_row), load(lower + k * in_row), lower_squares);
      upper_squares = hn::MulAdd(upper_row(k), upper_row(k), upper_squares);
    }
    const Vector unit = unit_for(lower_squares + upper_squares);
    store(unit, units + column);
    const Vector factor = all(1) / unit;
    Int16Pair* out = pairs + column / kPanel * panel_size + column % kPanel;
    for (int k = 0; k < half; ++k, out += pairs_step)
      hn::StoreU(round_to_pairs(load(lower + k * in_row), upper_row(k), factor), kIntegers, out);
  }
}
