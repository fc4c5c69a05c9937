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
/// Computes the same sums with one VNNI instruction. Highway offers it only in targets that require
/// other features too.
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

/// The quantisation step for numbers with this sum of squares. A NaN or an infinity among them
/// carries into the step, and so into the product.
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

template <int kRows>
HWY_NOINLINE void round_some_rows(const Rounding& work, int first) {
  const int size = work.columns, half = (size + 1) / 2;
  const ptrdiff_t in_row = work.in_row, pairs_row = work.pairs_stride;
  const float* in = work.in + first * in_row;
  Int16Pair* pairs = work.pairs + first * pairs_row;
  Vector squares[kRows];
  HWY_UNROLL(16)
  for (Vector& sum : squares) sum = all(0);
  along_row(size, [&](int k, const auto& read) HWY_ATTR __attribute__((always_inline)) {
    HWY_UNROLL(16)
    for (int r = 0; r < kRows; ++r) {
      const Vector values = read(in + r * in_row + k);
      squares[r] = hn::MulAdd(values, values, squares[r]);
    }
  });
  const Vector units = unit_for(sum_into_lanes<kRows>(squares));
  store(units, work.scales + first);
  std::array<float, kLanes> factors;
  store(all(1) / units, factors.data());
  int k = 0;
  for (; half + k + kLanes <= size; k += kLanes) {
    HWY_UNROLL(4)
    for (int r = 0; r < kRows; ++r) {
      const float* lower = in + r * in_row + k;
      prefetch(lower, kRows * in_row);
      prefetch(lower + half, kRows * in_row);
      hn::StoreU(round_to_pairs(load(lower), load(lower + half), all(factors[r])), kIntegers,
                 pairs + r * pairs_row + k);
    }
  }
  for (int r = 0; k < half && r < kRows; ++r) {
    const float* lower = in + r * in_row + k;
    hn::StoreU(round_to_pairs(load_first(lower, half - k),
                              load_first(lower + half, size - half - k), all(factors[r])),
               kIntegers, pairs + r * pairs_row + k);
  }
}

void round_rows(const Rounding& work) {
  in_groups<kLanes>(work.rows,
                    [&](int first, auto rows) HWY_ATTR { round_some_rows<rows>(work, first); });
}

template <int kVectors>
HWY_NOINLINE void round_some_columns(const Rounding& work, int column, ptrdiff_t pairs_step) {
  const int rows = work.rows, half = (rows + 1) / 2;
  const ptrdiff_t in_row = work.in_row;
  const float* in = work.in + column;
  Vector squares[kVectors], factors[kVectors];
  Int16Pair* out[kVectors];
  HWY_UNROLL(4)
  for (Vector& sum : squares) sum = all(0);
  for (int k = 0; k < rows; ++k) {
    HWY_UNROLL(4)
    for (int v = 0; v < kVectors; ++v) {
      const Vector values = load(in + k * in_row + v * kLanes);
      squares[v] = hn::MulAdd(values, values, squares[v]);
    }
  }
  HWY_UNROLL(4)
  for (int v = 0; v < kVectors; ++v, column += kLanes) {
    const Vector units = unit_for(squares[v]);
    store(units, work.scales + column);
    factors[v] = all(1) / units;
    out[v] = work.pairs + column / kPanel * work.pairs_stride + column % kPanel;
  }
  for (int k = 0; k < half; ++k) {
    HWY_UNROLL(4)
    for (int v = 0; v < kVectors; ++v) {
      const float* lower = in + k * in_row + v * kLanes;
      const Vector upper = half + k < rows ? load(lower + half * in_row) : all(0);
      hn::StoreU(round_to_pairs(load(lower), upper, factors[v]), kIntegers,
                 out[v] + k * pairs_step);
    }
  }
}

void round_columns(const Rounding& work, ptrdiff_t pairs_step) {
  in_groups<4>((work.columns + kLanes - 1) / kLanes, [&](int first, auto vectors) HWY_ATTR {
    round_some_columns<vectors>(work, first * kLanes, pairs_step);
  });
}
