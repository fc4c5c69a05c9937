// Softmax and what is built on it. kernels.cc includes this once for each target.
//
// Rows are often shorter than two vectors. So their exponentials are taken over all the rows end to
// end, and their sums four rows at a time.

/// exp(logit − the row's maximum) for some rows of logits, and each row's maximum and sum.
struct Exponentials {
  static constexpr int kMostRows = 32;
  static int rows_at_once(int size) { return std::clamp(1024 / size, 1, kMostRows / 4) * 4; }

  Exponentials(int rows, int size, const float* logits) {
    thread_local FloatBuffer scratch;
    float* out = scratch.grow_to(static_cast<size_t>(rows) * size);
    values = out;
    for (int first = 0; first < rows; first += 4) {
      const FourRows four(logits, first, rows, size);
      hn::StoreU(four.reduce(-INFINITY, kMax), kFourTag, &greatest[first]);
    }
    // What spills past a row is overwritten by the next.
    for (ptrdiff_t row = 0; row < rows; ++row) {
      for (ptrdiff_t i = row * size; i < (row + 1) * size; i += kLanes)
        store(load(logits + i) - all(greatest[row]), out + i);
    }
    for (int i = 0; i < rows * size; i += kLanes) store(clamped_exp(load(out + i)), out + i);
    for (int first = 0; first < rows; first += 4)
      hn::StoreU(FourRows(out, first, rows, size).reduce(0, kAdd), kFourTag, &sums[first]);
  }

  const float* values;
  std::array<float, kMostRows> greatest{}, sums{};
};

void softmax(int rows, int size, const float* logits, float* out, float* log_sums) {
  const int block = Exponentials::rows_at_once(size);
  for (ptrdiff_t first = 0; first < rows; first += block) {
    const int count = std::min(block, rows - static_cast<int>(first));
    Exponentials weights(count, size, logits + first * size);
    for (int row = 0; row < count; row += kLanes) {
      const Vector sums = load(&weights.sums[row]);
      // Adding sums × 0 keeps a NaN, which Log would turn into a number.
      store_first(hn::MulAdd(sums, all(0), hn::Log(kTag, sums) + load(&weights.greatest[row])),
                  count - row, log_sums + first + row);
      store(all(1) / sums, &weights.sums[row]);
    }
    const ptrdiff_t end = ptrdiff_t{count} * size;
    for (ptrdiff_t row = 0; row < count; ++row) {
      for (ptrdiff_t i = row * size; i < (row + 1) * size; i += kLanes)
        store_first(load(weights.values + i) * all(weights.sums[row]), end - i,
                    out + first * size + i);
    }
  }
}

void softmax_mean(int rows, int size, const float* logits, const float* values, float* out) {
  const int block = Exponentials::rows_at_once(size);
  for (ptrdiff_t first = 0; first < rows; first += block) {
    const int count = std::min(block, rows - static_cast<int>(first));
    Exponentials weights(count, size, logits + first * size);
    std::array<float, Exponentials::kMostRows> moments{};
    for (int row = 0; row < count; row += 4) {
      const FourRows four(weights.values, row, count, size);
      const auto times_value = [&](Vector weight, int /*row*/, int i)
                                   HWY_ATTR { return weight * load(values + i); };
      hn::StoreU(four.reduce(0, kAdd, times_value), kFourTag, &moments[row]);
    }
    for (int row = 0; row < count; row += kLanes)
      store_first(load(&moments[row]) / load(&weights.sums[row]), count - row, out + first + row);
  }
}
